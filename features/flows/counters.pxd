# Adds a packet to the counts that every flow has.
from libc.stdint cimport int64_t, uint32_t

from nidsd.features.flows.structs cimport Flow, Sent
from nidsd.features.native.primitives cimport SECOND
from nidsd.features.packets.batches cimport Packet
from nidsd.features.packets.wire cimport TCP_FIN, TCP_RST, TCP_SYN

cdef enum:
    IDLE_GAP = 5 * SECOND


cdef inline uint32_t time_in(const Flow* flow, const Packet* packet) noexcept nogil:
    # Time may step back; within a flow it then stands still.
    return max(packet.time - flow.start, <int64_t>flow.last)


cdef inline bint ends_idle_spell(uint32_t gap, const Packet* packet) noexcept nogil:
    return gap > IDLE_GAP and not packet.flags & (TCP_FIN | TCP_RST)


cdef inline void add_packet(Flow* flow, const Packet* packet) noexcept nogil:
    cdef size_t sender = packet.direction ^ flow.direction
    cdef Sent* sent = &flow.sent[sender]
    cdef uint32_t now = time_in(flow, packet)
    cdef uint32_t gap = now - flow.last  # 0 at the first packet
    flow.longest_gap = max(flow.longest_gap, gap)
    flow.long_gaps += gap > SECOND
    if ends_idle_spell(gap, packet):
        flow.idle_time += gap
        flow.idle_spells += 1
        flow.active_time += flow.last - flow.active_start
        flow.active_spells += flow.last > flow.active_start
        flow.active_start = now
    flow.packets += 1
    flow.last = now
    flow.syn += packet.flags & TCP_SYN != 0
    flow.spoke[sender] |= not packet.flags & TCP_RST
    sent.bytes += packet.payload
    sent.packets += 1
    sent.largest = max(sent.largest, packet.payload)
