from libc.stdint cimport uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.packets.batches cimport Address, Host

cdef struct Network:
    Address address
    Address mask
    int version     # 0 matches every host


cdef class NetworkSet:
    cdef Block block
    cdef Network* items
    cdef int count

    cdef bint covers(self, Host* host) noexcept nogil


cdef Network network_of(object network) except *


cdef inline bint contains(const Network* network, const Host* host) noexcept nogil:
    cdef uint64_t differing = host.address.high & network.mask.high ^ network.address.high
    differing |= host.address.low & network.mask.low ^ network.address.low
    return (not network.version) | ((network.version == host.version) & (not differing))
