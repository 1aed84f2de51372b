from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block

cdef enum:
    TICK_SHIFT = 14      # a tick is 16.384 ms
    WAYS = 8
    KEYS_AT_ONCE = 48    # keys that are prefetched together

ctypedef uint32_t Places[<int>KEYS_AT_ONCE]

cdef struct Decay:       # the share of a count that is left after some time, by time constant
    float now            # 2 s
    float recent         # 15 s
    float lasting        # 240 s

cdef struct Activity:    # one key's counts, in one cache line
    uint32_t tick
    float flows_now
    float packets_now    # loose ones
    float bytes_now      # of protocols other than TCP
    float flows_recent
    float failed_recent
    float novel_recent
    float alike_recent
    float unserved_recent
    float flows_long
    float failed_long
    float novel_long
    float novel_failed_long
    float alike_long
    int32_t held         # connections open now
    uint16_t first_size  # of the latest flow, when first seen and when ended
    uint16_t final_size

cdef struct Bucket:      # the keys of one hash bucket, in one cache line
    uint32_t tags[<int>WAYS]
    uint32_t keep_until[<int>WAYS]


cdef class History:
    cdef readonly list blocks
    cdef Bucket* buckets
    cdef Activity* activities
    cdef Decay* by_low_byte
    cdef Decay* by_high_bytes
    cdef uint64_t mask
    cdef uint32_t tick      # of the latest new key
    cdef uint32_t crowded   # the places in use, of the later ways

    cdef Activity* find(self, uint64_t key, uint32_t tick) noexcept nogil
    cdef Activity* find_or_add(self, uint64_t key, uint32_t tick, uint32_t keep) noexcept nogil
    cdef uint32_t place_of(self, uint64_t key, int way) noexcept nogil
    cdef void prefetch_buckets(self, uint64_t* keys) noexcept nogil
    cdef void prefetch_activities(self, uint64_t* keys) noexcept nogil
    cdef void decay(self, Activity* activity, uint32_t tick) noexcept nogil


cdef inline uint32_t tick_of(int64_t time) noexcept nogil:
    return time >> TICK_SHIFT
