from libc.math cimport expf
from libc.stdint cimport UINT64_MAX, int64_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.native.primitives cimport SECOND

cdef enum:
    WAYS = 8
    SHORTEST_QUIET = 300        # seconds; a fast attack that pauses for longer has ended
    LONGEST_QUIET = 6 * 3600    # seconds; even a slow scan sends a probe in that time
    QUIET_GAPS = 10             # mean gaps between its tries, for which a slow attack may pause
    FORGOTTEN = 20              # time constants, after which nothing is left of a count

cdef extern from *:             # an enum cannot hold a fraction
    double QUIET_SHARE "0.5"    # of its duration so far, for which a long attack may pause
    double LINEAR "0.001"       # time constants, within which decay needs no exponential

cdef struct Bucket:         # one cache line
    uint32_t tags[<int>WAYS]
    uint32_t keep_until[<int>WAYS]  # seconds of steady time


cdef class Trackers:
    cdef list blocks
    cdef Bucket* buckets
    cdef char* items
    cdef size_t size
    cdef uint64_t mask, filled

    cdef void* find(self, uint64_t key) noexcept nogil
    cdef void* claim(self, uint64_t key, int64_t now) noexcept nogil
    cdef void keep(self, void* item, int64_t now, float seconds) noexcept nogil


cdef inline char* record_at(Trackers trackers, uint64_t key, int way) noexcept nogil:
    return trackers.items + (way * (trackers.mask + 1) + (key & trackers.mask)) * trackers.size


cdef inline int way_to_evict(const Bucket* bucket) noexcept nogil:
    cdef uint64_t least = UINT64_MAX
    cdef int way
    for way in range(WAYS):
        least = min(least, <uint64_t>bucket.keep_until[way] * WAYS + way)
    return least % WAYS


cdef inline float decay(int64_t elapsed, float memory) noexcept nogil:
    # What is left of a count after `elapsed`; it falls by a factor of e in `memory` seconds.
    cdef float memories = elapsed / (memory * SECOND)
    return 1 - memories if memories < LINEAR else expf(-memories) if memories < FORGOTTEN else 0


cdef inline int64_t quiet_time(int64_t lasted, float count) noexcept nogil:
    # The silence after which a scan or a run of guesses is over. A slow one may pause for long.
    cdef float pause = max(QUIET_GAPS * lasted / max(count, 1), QUIET_SHARE * lasted) / SECOND
    return <int64_t>min(max(pause, SHORTEST_QUIET), LONGEST_QUIET) * SECOND
