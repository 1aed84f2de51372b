from libc.stdint cimport int64_t, uint32_t, uint64_t

from nidsd.daemon.detection.classifier.votes cimport ACCEPTED, Vote
from nidsd.features.facts.structs cimport HALF_OPEN, PORTS, WEB_PROBES
from nidsd.features.native.primitives cimport scramble

cdef enum:
    FILTER_BITS = 32768
    FILTER_WORDS = 512
    GROUPS = 8

cdef enum Decision:
    LEFT_OUT
    JOINS
    WAITS                   # in the journal, until enough others show that the attack goes on
    RESUMES                 # it joins, and so do those that wait

cdef struct Group:          # some of a flood's senders
    int64_t time
    float load              # at `time`; 1 is a flood
    float burst             # the same, with a far shorter decay

cdef struct Membership:
    uint64_t seed
    # Of a scan or of guessing.
    int64_t first, latest   # the times of its progress: a new place, or a try
    float progress
    float waiting           # the progress of the votes that wait
    bint is_paused          # `waiting` and the filter are of the time since the progress
    # Of a flood.
    int64_t onset
    float background        # the greatest load before the onset
    float peak              # the greatest load of a group
    Group groups[<int>GROUPS]
    # A Bloom filter: of the places of a scan's latest run, or of the senders before a flood.
    uint32_t entries
    uint64_t seen[<int>FILTER_WORDS]


cdef Decision decide(Membership* members, Vote* vote, int64_t now) noexcept nogil
cdef bint recall_probe(Membership* members, Vote* vote) noexcept nogil
cdef void add_bystander(Membership* members, Vote* vote) noexcept nogil
cdef Group* add_load(Membership* members, Vote* vote, int64_t time, int64_t now) noexcept nogil
cdef bint is_flooding(Membership* members, Vote* vote) noexcept nogil


cdef inline bint is_of_flood(const Vote* vote) noexcept nogil:
    return vote.facts.pattern >= HALF_OPEN


cdef inline bint is_probe_or_try(const Vote* vote) noexcept nogil:
    return PORTS <= vote.facts.pattern <= WEB_PROBES


cdef inline uint64_t place_of(const Vote* vote) noexcept nogil:
    cdef uint64_t host = scramble(vote.server.address.high) + vote.server.address.low
    return scramble(scramble(host) + (vote.protocol << 16 | vote.server_port))


cdef inline float gain_of(const Vote* vote, uint64_t* retried) noexcept nogil:
    # A failure at a known place counts half, once for each bit of `retried`. So a rescan adds up,
    # and the retries of a few places do not.
    if vote.facts.gain or not is_probe_or_try(vote) or vote.outcome == ACCEPTED:
        return vote.facts.gain
    cdef uint64_t bit = (<uint64_t>1 << place_of(vote) % 64) & ~retried[0]
    retried[0] |= bit
    return 0.5 if bit else 0
