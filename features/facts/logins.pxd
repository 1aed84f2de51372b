from libc.stdint cimport int64_t, uint32_t

from nidsd.features.facts.services cimport Service
from nidsd.features.facts.structs cimport Endpoints, Facts, Thresholds
from nidsd.features.facts.trackers cimport Trackers
from nidsd.features.flows.structs cimport Flow

cdef struct Logins:         # one cache line
    int64_t time
    int64_t since
    int64_t last_start      # of the latest session that has ended
    float tries
    float sessions          # small and alike, with or without a sign of guessing
    float gap               # the mean time between their starts, in seconds
    float varied            # the share in which the client's size alone differed a little
    uint32_t latest[2]      # bytes of the client and of the server
    uint32_t other[2]       # in the latest session that was unlike that one
    int64_t padding


cdef class Guessing:
    cdef readonly Trackers trackers
    cdef Thresholds needs, frozen
    cdef Logins seen        # the counts of the latest observation

    cdef void count(self, Flow* flow, bint final, Endpoints* ends, Facts* facts) noexcept nogil
