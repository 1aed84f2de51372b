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
    return not network.version or (
        network.version == host.version
        and host.address.high & network.mask.high == network.address.high
        and host.address.low & network.mask.low == network.address.low
    )
