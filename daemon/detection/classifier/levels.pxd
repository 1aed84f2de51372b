from libc.stdint cimport uint64_t

from nidsd.daemon.detection.classifier.decaying cimport DecayingCounter
from nidsd.daemon.detection.classifier.votes cimport Vote, VoteRule

cdef int level_of(DecayingCounter* counter, Vote* vote, VoteRule* rule, uint64_t packets, bint hears_model) noexcept nogil
