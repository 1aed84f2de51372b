# What is kept of a flow. Side 0 sent its first packet. Times are from that packet, unless int64.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.packets.batches cimport Tuple

cdef struct Series:         # whole numbers, so that the sums are exact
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

cdef struct Side:
    Series lengths
    Series gaps
    uint64_t header_bytes
    uint32_t last
    uint32_t non_empty
    uint32_t psh
    uint32_t urg
    uint16_t first_window
    uint8_t least_header
    Bulk bulk

cdef struct Flow:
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
    uint8_t has_row         # false for packets that the row rules leave out
    uint8_t closed          # by a FIN or RST: the row is done, and only the detector reads on
    uint8_t confirmed       # the client has spoken after an answer, which a spoofer cannot
    uint32_t long_gaps      # above 1 s
    uint32_t burst_start
    uint32_t syn
    uint32_t fin
    uint32_t rst
    uint32_t ack
    uint32_t cwr
    uint32_t ece
    Series gaps
    Side side[2]
    Series active
    Series idle


cdef inline bint accepted(const Flow* flow) noexcept nogil:
    # The server agreed to talk: it answered, and with more than a reset.
    return flow.side[1 - flow.client].lengths.count > flow.rst
