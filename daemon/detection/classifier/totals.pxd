from libc.stdint cimport int64_t, uint32_t, uint64_t

from nidsd.daemon.detection.classifier.sketches cimport DistinctSketch, TopK
from nidsd.daemon.detection.classifier.votes cimport Vote
from nidsd.features.native.memory cimport Block

cdef struct Example:
    Vote vote               # from the heaviest source
    uint64_t weight
    uint64_t votes          # that it stands for

cdef struct Totals:
    int64_t start
    int64_t last            # the latest packet
    int64_t voted           # the time of the latest vote
    uint64_t flows
    uint64_t accepted
    uint64_t packets
    uint64_t bytes
    double scores
    Example examples[2]     # without ports, and with
    TopK top_sources, top_targets, top_ports, top_classes
    DistinctSketch sources, targets
    uint32_t port_count
    uint64_t ports[1024]    # a bit for each


cdef class IncidentTotals:
    cdef Block block
    cdef Totals* items
    cdef uint64_t seed
    cdef readonly int capacity

    cdef void clear(self, int number) noexcept nogil
    cdef void add(self, int number, Vote* vote, int64_t now) noexcept nogil
    cdef Totals* slot(self, int number) except NULL
