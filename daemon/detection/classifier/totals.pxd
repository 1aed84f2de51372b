from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

from nidsd.daemon.detection.classifier.membership cimport Membership
from nidsd.daemon.detection.classifier.sketches cimport DistinctSketch, TopK
from nidsd.daemon.detection.classifier.votes cimport Vote
from nidsd.features.facts.structs cimport PATTERNS
from nidsd.features.native.memory cimport Block
from nidsd.features.packets.batches cimport Address, Host

cdef enum:
    MAX_OPEN_PORTS = 32

cdef struct Example:
    Vote vote
    uint64_t weight         # of its source
    uint64_t votes          # that it stands for

cdef struct Senders:        # those at home, or those outside
    uint64_t packets
    Example heaviest[2]     # without ports, and with
    Example newest          # from a source not seen before

cdef struct Span:           # the least network that holds some hosts
    Host first
    Address differing       # the bits in which others differ from it
    bint is_mixed           # of IPv4 and IPv6

cdef struct Totals:
    int64_t start
    int64_t last            # the latest packet
    int64_t voted           # the time of the latest vote
    uint64_t flows
    uint64_t outcomes[3]
    uint64_t verified
    uint64_t tries
    uint64_t packets
    uint64_t bytes
    uint64_t received       # by the flow that has had most
    uint64_t patterns[<int>PATTERNS]
    uint64_t votes
    double scores
    float strength          # the greatest so far
    Membership members
    Senders senders[3]          # outside; inside; inside, and devices with their own addresses
    Span source_span, target_span
    int open_count
    uint16_t open_ports[<int>MAX_OPEN_PORTS]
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
