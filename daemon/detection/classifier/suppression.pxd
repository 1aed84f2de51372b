from nidsd.daemon.detection.classifier.votes cimport Vote
from nidsd.features.packets.networks cimport Network
from nidsd.features.native.memory cimport Block

cdef struct Exemption:
    Network source
    Network target
    int low_port
    int high_port
    int protocol    # -1 matches every protocol
    int family      # and every family
    float up_to     # the strength of the facts


cdef class Exemptions:
    cdef Block block
    cdef Exemption* rules
    cdef int count

    cdef bint covers(self, Vote* vote, int family) noexcept nogil
