# A vote is a flow's verdict of attack, with what an incident needs to know of the flow.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.packets.batches cimport Host, Outer

ctypedef int Families[256]      # one for each class of a model
ctypedef uint64_t Counts[256]

cdef struct Vote:
    Host client
    Host server
    Outer outer             # as the client sends
    int64_t start           # of the flow
    int64_t last            # its latest packet
    uint64_t bytes          # of payload from the client, since the flow's last report
    uint32_t packets
    float score
    uint16_t client_port
    uint16_t server_port
    uint16_t interface
    uint8_t protocol
    uint8_t icmp_type
    uint8_t icmp_code
    uint8_t attack          # the class
    uint8_t accepted
    uint8_t first           # false for later reports of a flow that has voted

cdef struct VoteRule:           # a family of the model file
    float threshold
    float votes
    float window
    uint64_t lone_packets
    bint by_target

cdef struct FlowVoteState:       # what has been counted of the flow in a slot
    uint64_t serial
    uint64_t bytes
    uint32_t packets
    float score             # the highest so far
    uint8_t attack          # 0 until it votes
