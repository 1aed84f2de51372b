from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.detection.classifier.votes cimport Vote
from nidsd.features.facts.trackers cimport Trackers

cdef struct Suspicion:      # of one source at one service; half a cache line
    int64_t guessed_until   # an alert has said that it guesses there
    int64_t time
    float shares[2]         # of its latest tries that the model found LOGINS, and WEB_PROBES
    int64_t padding


cdef class Suspicions:
    cdef Trackers trackers

    cdef float weigh(self, Vote* vote, int found, int64_t now) noexcept nogil
    cdef void note_guessing(self, Vote* vote, int64_t now) noexcept nogil
    cdef bint take_guessing(self, Vote* vote, int64_t now) noexcept nogil
    cdef Suspicion* claim(self, Vote* vote, int64_t now) noexcept nogil
