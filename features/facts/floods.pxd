from libc.stdint cimport int64_t, uint64_t

from nidsd.features.facts.structs cimport ContextCounts, Endpoints, Facts, Thresholds
from nidsd.features.facts.trackers cimport Trackers
from nidsd.features.flows.structs cimport Flow

cdef enum:
    LEVELS = 3              # a source, the crowd on its target, and the prefix; each the next one's child

cdef struct Load:           # half a cache line; the four that decay are one aligned vector
    float load              # 1 is a flood
    float from_home         # the part that sources at home make
    float from_afar         # the part that has come through a router, from outside
    float passed_up         # the part that the parent has counted too
    int64_t time
    bint is_own             # the load is an incident of its own, and no part of its parent

cdef struct Harm:           # what one observation adds
    float weight            # to its source's load on the target
    float shared            # to a crowd's alone
    int pattern
    bint is_volume          # the harm is the same when spread over many hosts


cdef class Floods:
    cdef readonly Trackers trackers
    cdef Thresholds needs
    cdef Load copies[<int>LEVELS]  # of the latest loads, since one claim may displace another
    cdef uint64_t own_keys[<int>LEVELS]
    cdef uint64_t* keys            # of the copies
    cdef (Load*) pair, crowd, prefix

    cdef void count(self, Flow* flow, Endpoints* ends, ContextCounts* context, Facts* facts) noexcept nogil
    cdef void count_fragments(self, Flow* flow, Endpoints* ends, Facts* facts) noexcept nogil
    cdef void add(self, Harm harm, Flow* flow, Endpoints* ends, Facts* facts) noexcept nogil
    cdef void count_probe(self, Endpoints* ends, Facts* facts) noexcept nogil
    cdef void add_to_crowd(self, Harm harm, Endpoints* ends) noexcept nogil
    cdef void add_to_prefix(self, Harm harm, Endpoints* ends, bint is_proven) noexcept nogil
    cdef Load* culprit(self, bint is_proven) noexcept nogil
    cdef bint stands_out(self, Load* child, float parent) noexcept nogil
    cdef void blame(self, Load* load, Harm harm, Facts* facts) noexcept nogil
    cdef void read(self, Load* copy, uint64_t key, int64_t now) noexcept nogil
    cdef void write_back(self) noexcept nogil


cdef inline void pass_up(Load* child, Load* parent, float weight, Endpoints* ends) noexcept nogil:
    child.passed_up += weight
    parent.load += weight
    parent.from_home += weight * ends.is_home
    parent.from_afar += weight * (not ends.is_from_link)


cdef inline void split_off(Load* child, Load* parent, Endpoints* ends) noexcept nogil:
    parent.load = max(parent.load - child.passed_up, 0)
    parent.from_home = max(parent.from_home - child.passed_up * ends.is_home, 0)
    parent.from_afar = max(parent.from_afar - child.passed_up * (not ends.is_from_link), 0)
    child.passed_up, child.is_own = 0, True


cdef inline Harm plain(float weight, int pattern) noexcept nogil:
    return Harm(weight, weight, pattern, True)
