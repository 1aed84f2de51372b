from libc.stdint cimport int16_t, int64_t, uint8_t, uint64_t

from nidsd.daemon.detection.classifier.journal cimport Journal
from nidsd.daemon.detection.classifier.totals cimport IncidentTotals
from nidsd.daemon.detection.classifier.votes cimport Vote
from nidsd.features.native.memory cimport Block

cdef struct DecayingCounter:
    uint64_t key
    int64_t time
    uint64_t newest     # the serial of its latest vote in the journal
    uint64_t retried    # a bit for each known place that it has failed at again
    float weight        # of its flows, at `time`
    float votes         # of those that the model found an attack
    float share         # theirs, of the latest
    float window
    uint8_t level
    int16_t incident    # 1 more than the number of its open incident, or 0
    int16_t origin      # of that; see Held


cdef class DecayingCounters:
    cdef Block block
    cdef DecayingCounter* counters
    cdef Journal journal

    cdef DecayingCounter* find(self, uint64_t key) noexcept nogil
    cdef DecayingCounter* add(self, uint64_t key, float window, int64_t now) noexcept nogil
    cdef void cast(self, DecayingCounter* counter, Vote* vote, bint agrees, int64_t now) noexcept nogil
    cdef void record(self, DecayingCounter* counter, Vote* vote, IncidentTotals incidents, int64_t now) noexcept nogil
    cdef void escalate(self, DecayingCounter* counter, IncidentTotals incidents) noexcept nogil
    cdef void promote(self, DecayingCounter* counter, IncidentTotals incidents, int number) noexcept nogil
