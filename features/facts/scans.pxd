from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

from nidsd.features.facts.structs cimport Endpoints, Facts, Thresholds
from nidsd.features.facts.trackers cimport Trackers
from nidsd.features.flows.structs cimport Flow
from nidsd.features.native.primitives cimport scramble

cdef enum:
    WORDS = 12
    BITS = 768
    FULL_BITS = 672         # set after some 1,600 places, when too many would collide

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
    cdef Thresholds needs, frozen
    cdef float ports, hosts, subnet, scatter  # the scores of the latest observation
    cdef bint is_new, is_tracing

    cdef void clear(self) noexcept nogil
    cdef void count(self, Flow* flow, Endpoints* ends, Facts* facts) noexcept nogil
    cdef void count_arp(self, Flow* flow, Endpoints* ends, Facts* facts) noexcept nogil
    cdef Sweep* sweep(self, uint64_t key, int64_t now, bint create, float whole) noexcept nogil
    cdef void add(self, Sweep* sweep, int64_t now, float weight, float memory) noexcept nogil
    cdef float count_scatter(self, Endpoints* ends, bint scatters) noexcept nogil


cdef inline uint64_t sweep_key(const Endpoints* ends, uint64_t part) noexcept nogil:
    return scramble(ends.source + part)


cdef inline float hosts_of(const Thresholds* thresholds, bint is_named, bint is_tcp) noexcept nogil:
    return thresholds.NAMED_HOSTS if is_named else thresholds.TCP_HOSTS if is_tcp else thresholds.OTHER_HOSTS
