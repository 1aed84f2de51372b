# What is kept of a flow. Side 0 sent its first packet. Times are from that packet, unless int64.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.packets.batches cimport Outer, Tuple

cdef packed struct RunningStats:    # whole numbers, so that the sums are exact
    uint64_t sum
    uint64_t squares
    uint32_t count
    uint32_t least
    uint32_t most

cdef struct Bulk:
    uint64_t run_bytes
    uint64_t bytes
    uint32_t run_start
    uint32_t run_last
    uint32_t run_packets
    uint32_t count
    uint32_t packets
    uint32_t duration

cdef struct Sent:           # by one side
    uint64_t bytes          # of payload
    uint32_t packets
    uint32_t largest

cdef struct Side:           # its part of the details
    RunningStats lengths
    uint8_t least_header
    uint16_t first_window
    uint32_t last
    RunningStats gaps
    uint64_t header_bytes
    uint32_t non_empty
    uint32_t psh
    uint32_t urg
    Bulk bulk

cdef enum Handshake:
    NO_HANDSHAKE
    REQUESTED
    OFFERED
    ESTABLISHED

cdef enum Claim:            # what a hello or a request calls its server
    NO_CLAIM
    AN_ADDRESS
    A_NAME
    CUT_OFF                 # the capture lacks that part

cdef struct Peer:           # the client or the server of a conversation
    uint64_t bytes          # by sequence numbers: without retransmissions, but with any gaps
    uint32_t sequence       # the highest so far
    uint32_t acknowledged
    uint32_t loose          # packets that carry no TCP stream forward: all, in other protocols
    uint32_t first_turn     # bytes
    uint32_t last_turn
    uint16_t same_turns     # turns of the same size as its turn before
    uint8_t heard           # it has sent a packet
    uint8_t closed          # its FIN and RST flags, unless it has sent new data since

cdef struct Conversation:   # handshake, turns and close: the same however segments are merged
    Peer peer[2]            # 0 is the client, 1 the server
    uint32_t turns          # a turn is all that one peer sends before the other answers
    uint32_t turn_bytes
    uint32_t last_payload
    uint32_t longest_wait   # for the server's turn
    uint16_t slow_answers
    uint8_t slow_turn       # the number of the latest slow answer, up to 255
    uint8_t speaker
    uint8_t first_speaker
    uint8_t closer          # who closed first: 1 the client, 2 the server, 0 neither
    uint8_t handshake
    uint8_t verified        # the client acknowledged the very SYN that the server sent
    uint8_t first_flags
    uint8_t bare_syn        # without options, which no TCP stack sends
    uint8_t window_shut     # by the client
    uint8_t burst_speaker   # 1 + who began the bytes that no contact has covered; 0 if none
    uint8_t opening         # the Opening of its first hello or request
    uint8_t claim           # and the Claim in that

cdef struct Observed:       # the flow as it was when last observed
    uint64_t bytes          # the client's
    uint32_t loose
    uint32_t packets        # both sides'; 0 before the first observation
    uint32_t time
    uint16_t turns          # at most 65,535
    uint8_t slow_answers    # at most 255
    uint8_t holding         # it counts as an open connection

cdef struct Burst:          # what the last contact of a flow has covered
    uint32_t start          # of the next one
    uint32_t bytes[2]       # the client's and the server's
    uint32_t packets[2]

cdef enum Row:
    NO_ROW                  # the flow began with a packet that the row rules leave out
    BARE_ROW                # its details are not kept, so it is given out only for Needs.BARE_ROWS
    WHOLE_ROW

cdef struct Flow:           # five cache lines
    Tuple tuple
    int64_t start           # steady time
    int64_t quiet_until     # once closed: until then, only a SYN starts the tuple's next row
    int64_t skew
    uint64_t hash
    uint64_t serial         # counts flows from 1
    uint32_t slot
    uint32_t last
    uint16_t interface
    uint8_t direction       # of side 0's packets
    uint8_t forward         # the side that rows call forward
    uint8_t client          # the side that began the conversation, as far as is known
    uint8_t icmp_type       # of the first packet
    uint8_t icmp_code
    uint8_t hops            # its hop limit
    uint8_t row             # a Row
    uint8_t has_extension
    uint8_t row_waits       # for its last observation
    uint8_t pool            # a store.Pool
    uint32_t packets
    Observed observed       # the head ends here
    uint32_t long_gaps      # above 1 s
    uint32_t longest_gap
    uint32_t syn
    uint32_t active_start   # the end of the latest idle spell
    uint32_t active_time    # of the spells that have ended
    uint32_t idle_time
    uint8_t active_spells   # few, since an idle one is long and a flow is short
    uint8_t idle_spells
    uint8_t spoke[2]        # the side has sent more than resets
    Burst burst
    uint64_t mac[2]         # of each side; see senders.pxd
    Conversation conversation
    Sent sent[2]

# What follows is kept apart from the flow, so that it costs nothing unless it is used.
cdef enum:
    FIRST_TURNS = 8

cdef struct Details:        # of its row
    uint16_t turns[<int>FIRST_TURNS]    # the bytes in each, at most 65,535
    Side side[2]
    RunningStats gaps
    uint32_t fin
    uint32_t rst
    uint32_t ack
    uint32_t cwr
    uint32_t ece
    RunningStats active
    RunningStats idle

cdef struct Ending:         # a flow that has given a contact, as it ends
    Flow flow
    Details details
    bint has_details

cdef struct Framing:        # of one side, for the cicflowmeter layout
    RunningStats frames
    uint64_t ip_header_bytes
    uint16_t least_ip_header

cdef struct Extension:
    Outer outer             # as side 0 sends
    Framing side[2]


cdef inline bint accepted(const Flow* flow) noexcept nogil:
    # The server answered, and with more than a reset.
    return flow.spoke[1 - flow.client]


cdef inline size_t head_size(const Flow* flow) noexcept nogil:
    return <const char*>&flow.long_gaps - <const char*>flow
