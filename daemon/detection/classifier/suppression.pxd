from nidsd.daemon.detection.classifier.votes cimport Vote
from nidsd.features.native.memory cimport Block
from nidsd.features.packets.batches cimport Address

cdef struct Network:
    Address address
    Address mask
    int version     # 0 matches every host

cdef struct Exemption:
    Network source
    Network target
    int port        # -1 matches every port
    int family      # and every family


cdef class Suppression:
    cdef Block block
    cdef Exemption* rules
    cdef int count

    cdef bint covers(self, Vote* vote, int family) noexcept nogil
