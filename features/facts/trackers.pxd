from libc.math cimport expf
from libc.stdint cimport UINT64_MAX, int64_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.native.primitives cimport SECOND, prefetch, prefetch_all
from nidsd.features.native.tags cimport way_of

cdef enum:
    WAYS = 8
    SHORTEST_QUIET = 300    # seconds
    LONGEST_QUIET = 6 * 3600

cdef struct Bucket:         # one cache line
    uint32_t tags[<int>WAYS]
    uint32_t keep_until[<int>WAYS]  # seconds of steady time


cdef class Trackers:
    cdef readonly list blocks
    cdef Bucket* buckets
    cdef char* items
    cdef size_t size
    cdef uint64_t mask

    cdef void* find(self, uint64_t key) noexcept nogil
    cdef void* claim(self, uint64_t key, int64_t now) noexcept nogil
    cdef void keep(self, void* item, int64_t now, float seconds) noexcept nogil


cdef inline void prefetch_bucket(Trackers trackers, uint64_t key) noexcept nogil:
    prefetch(trackers.buckets + (key & trackers.mask))


cdef inline void prefetch_item(Trackers trackers, uint64_t key, bint may_claim) noexcept nogil:
    # Some time after prefetch_bucket.
    cdef Bucket* bucket = trackers.buckets + (key & trackers.mask)
    cdef int way = way_of(bucket.tags, key)
    if way >= 0 or may_claim:
        way = way if way >= 0 else way_to_evict(bucket)
        prefetch_all(trackers.items + ((key & trackers.mask) * WAYS + way) * trackers.size, trackers.size)


cdef inline int way_to_evict(const Bucket* bucket) noexcept nogil:
    cdef uint64_t least = UINT64_MAX
    cdef int way
    for way in range(WAYS):
        least = min(least, <uint64_t>bucket.keep_until[way] * WAYS + way)
    return least % WAYS


cdef inline float fading(int64_t elapsed, float memory) noexcept nogil:
    # What is left of a count after `elapsed`; it falls by a factor of e in `memory` seconds.
    cdef float memories = elapsed / (memory * SECOND)
    return 1 - memories if memories < 0.001 else expf(-memories) if memories < 20 else 0


cdef inline int64_t quiet_time(int64_t lasted, float count) noexcept nogil:
    # The silence after which a scan or a run of guesses is over. A slow one may pause for long.
    cdef float pause = max(10 * lasted / max(count, 1), lasted / 2.0) / SECOND
    return <int64_t>min(max(pause, SHORTEST_QUIET), LONGEST_QUIET) * SECOND
