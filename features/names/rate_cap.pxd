from libc.stdint cimport uint32_t, uint64_t

from nidsd.features.packets.batches cimport Packet

cdef enum:
    SENDERS = 4096      # counters for MACs, and as many for addresses

cdef struct Tally:
    uint32_t second     # of capture time
    uint32_t count      # in that second


cdef class RateCap:
    cdef uint64_t seed
    cdef Tally total
    cdef Tally by_mac[<int>SENDERS]
    cdef Tally by_address[<int>SENDERS]

    cdef bint allows(self, Packet* packet) noexcept nogil
