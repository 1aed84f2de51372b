from libc.stdint cimport int64_t, uint64_t

from nidsd.features.facts.structs cimport Facts, Recent, Subject
from nidsd.features.facts.trackers cimport Trackers
from nidsd.features.flows.structs cimport Flow

cdef struct Load:
    int64_t time
    float load              # 1 is a flood
    float from_home         # the part of it
    float passed_up         # the part of it that its parent has counted too
    bint is_own             # it is an incident of its own, and no part of its parent's
    int64_t padding

cdef struct Harm:           # what one observation adds
    float weight            # to its source's load on the target
    float shared            # to a crowd's alone
    int pattern
    bint is_volume          # it would weigh as much spread over many hosts


cdef class Floods:
    cdef readonly Trackers trackers
    cdef float pair, crowd, prefix  # the loads of the observation in hand

    cdef void prefetch(self, Subject* subject) noexcept nogil
    cdef void prefetch_loads(self, Subject* subject) noexcept nogil
    cdef void count(self, Flow* flow, Subject* subject, Recent* recent, Facts* facts) noexcept nogil
    cdef void count_probe(self, Subject* subject, Facts* facts) noexcept nogil
    cdef Load* load(self, uint64_t key, int64_t now) noexcept nogil
