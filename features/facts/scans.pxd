from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

from nidsd.features.facts.structs cimport Facts, Subject
from nidsd.features.facts.trackers cimport Trackers
from nidsd.features.flows.structs cimport Flow

cdef enum:
    WORDS = 12
    BITS = 768

cdef struct Sweep:          # two cache lines
    int64_t time            # of the latest new failure
    int64_t since           # of the first, since the score was last 0
    float score
    float served            # new places that held a conversation
    float failed
    uint16_t bits_set
    uint8_t hops            # the latest probe's hop limit
    uint8_t at_these_hops
    uint64_t tried[<int>WORDS]


cdef class Scans:
    cdef readonly Trackers trackers
    # Of the observation in hand.
    cdef float ports, hosts, subnet, scatter
    cdef bint is_new, is_tracing

    cdef void prefetch(self, Subject* subject) noexcept nogil
    cdef void prefetch_sweeps(self, Subject* subject) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef void count(self, Flow* flow, Subject* subject, Facts* facts) noexcept nogil
    cdef void count_arp(self, Flow* flow, Subject* subject, Facts* facts) noexcept nogil
    cdef Sweep* sweep(self, uint64_t key, int64_t now, bint create, float needed) noexcept nogil
    cdef void add(self, Sweep* sweep, int64_t now, float weight, float memory) noexcept nogil
    cdef float count_scatter(self, Subject* subject, bint scatters) noexcept nogil
