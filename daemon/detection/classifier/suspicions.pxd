from libc.stdint cimport int64_t

from nidsd.daemon.detection.classifier.votes cimport Vote
from nidsd.features.facts.trackers cimport Trackers
from nidsd.features.flows.snapshots cimport Snapshot

cdef struct Suspicion:      # of one source at one service; half a cache line
    int64_t guessed_until   # an alert has said that it guesses there
    int64_t time
    float tries             # so far, up to a pause
    float share             # of the latest, that the model found an attack
    float web_share         # of those, that it found web probes and not guesses
    int alerted             # the pattern of its alert, if it has one


cdef class Suspicions:
    cdef Trackers trackers
    cdef float probes_factor

    cdef bint weigh(self, Vote* vote, int verdict, float web_share, int64_t now) noexcept nogil
    cdef float add(self, Vote* vote, int verdict, float web_share, int64_t now) noexcept nogil
    cdef void note_alert(self, Vote* vote, int64_t now) noexcept nogil
    cdef bint take_guessing(self, Vote* vote, int64_t now) noexcept nogil
    cdef Suspicion* claim(self, Vote* vote, int64_t now) noexcept nogil


cdef int verdict_on(Snapshot* snapshot, float chance, float threshold) noexcept nogil
