from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

from nidsd.features.memory cimport Block
from nidsd.features.packets.batches cimport Packet

cdef struct Datagram:
    uint64_t hash
    int64_t until
    uint16_t port[2]


cdef class Fragments:
    cdef Block block
    cdef Datagram* datagrams
    cdef uint64_t seed

    cdef void remember(self, Packet* first, uint32_t identifier) noexcept nogil
    cdef void restore_ports(self, Packet* later, uint32_t identifier) noexcept nogil
