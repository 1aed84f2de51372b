# A vote is what one observation adds to an incident: the flow, the model's verdict and the facts.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.facts.structs cimport Facts
from nidsd.features.flows.snapshots cimport Snapshot
from nidsd.features.flows.structs cimport Flow
from nidsd.features.packets.batches cimport Host, Outer

ctypedef int Families[256]      # one for each class of a model, or each pattern
ctypedef uint64_t Counts[256]
ctypedef int64_t Times[5]       # one for each rank

cdef enum Outcome:
    SILENT
    REFUSED
    ACCEPTED                    # the server answered, and with more than a reset

cdef enum Level:
    NOTHING
    LEAD
    ALERT

cdef enum:
    LEAD_RANK = 4               # an alert's rank is its severity
    ORIGINS = 4096

ctypedef int Held[<int>ORIGINS] # open incidents, by the hash of their sender

cdef struct Vote:
    Host client
    Host server
    Outer outer                 # as the client sends
    Facts facts
    uint64_t hash               # of the flow's tuple
    uint64_t mac                # the client's; see senders.pxd
    int64_t start               # of the flow
    int64_t last                # its latest packet
    uint64_t bytes              # of payload from the client, since the flow's last vote
    uint64_t received           # of payload from the server, in all
    uint32_t packets
    float score
    uint16_t client_port
    uint16_t server_port
    uint16_t interface
    uint8_t protocol
    uint8_t icmp_type
    uint8_t icmp_code
    uint8_t attack              # the likeliest class
    uint8_t outcome
    uint8_t verified
    uint8_t first               # false for later votes of a flow toward the same incident

cdef struct VoteRule:           # a family of the model file
    float threshold
    float votes
    float window
    float facts_window          # in which votes decay where there are facts
    uint64_t lone_packets
    int severity
    bint by_target
    bint has_facts
    bint trusts_counts

cdef struct Voted:              # what a flow has added to one incident
    uint64_t bytes
    uint32_t packets
    uint32_t tag                # of the incident's key

cdef struct FlowVoteState:      # of the flow in a slot
    uint64_t serial
    Voted voted[2]              # by the model alone; with facts
    float score                 # the highest so far
    uint8_t attack              # 0 until the model finds it one


cdef void describe(Snapshot* snapshot, Vote* vote) noexcept nogil
cdef void measure(Flow* flow, Voted* voted, uint64_t key, Vote* vote) noexcept nogil
