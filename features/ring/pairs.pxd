from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block

cdef enum:
    FANS = 4096

cdef struct Pair:
    uint32_t tag
    uint32_t minute     # of its latest packet
    uint32_t bytes      # in that minute
    uint16_t packets
    uint16_t hub        # a hash of the host whose share it uses


cdef class Pairs:
    cdef Block block
    cdef Pair* pairs
    cdef uint32_t fans[<int>FANS]
    cdef uint32_t arrivals

    cdef int lane_of(
        self, uint64_t key, uint64_t sender, uint64_t receiver, int64_t time, uint32_t size
    ) noexcept nogil
    cdef bint is_brief(self, uint64_t key) noexcept nogil
    cdef Pair* find(self, uint64_t key) noexcept nogil
    cdef Pair* admit(self, uint64_t key, uint32_t minute) noexcept nogil
    cdef uint16_t hub_of(self, uint64_t sender, uint64_t receiver) noexcept nogil
