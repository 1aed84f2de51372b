# Finds a key among the eight tags of a bucket, all at once: the CPU could not predict a loop.
from libc.stdint cimport uint32_t, uint64_t

cdef extern from *:
    """
    #ifdef __SSE2__
    #include <emmintrin.h>
    #endif

    typedef uint32_t nidsd_tags __attribute__((vector_size(16), aligned(4), may_alias));

    static inline int nidsd_way_of(const uint32_t *tags, uint64_t key) {
        const nidsd_tags *halves = (const nidsd_tags *)tags;
        uint32_t tag = key >> 32 | 1;
    #ifdef __SSE2__
        __m128i found = _mm_packs_epi32((__m128i)(halves[0] == tag), (__m128i)(halves[1] == tag));
        int bits = _mm_movemask_epi8(found);
        return bits ? __builtin_ctz(bits) >> 1 : -1;
    #else
        const nidsd_tags low = {1, 2, 3, 4}, high = low + 4;
        nidsd_tags found = ((nidsd_tags)(halves[0] == tag) & low) | ((nidsd_tags)(halves[1] == tag) & high);
        return (int)(found[0] | found[1] | found[2] | found[3]) - 1;
    #endif
    }
    """
    # -1 if it is not there. A tag is never 0, which marks an empty way, and never stands twice.
    int way_of "nidsd_way_of"(const uint32_t* tags, uint64_t key) noexcept nogil
