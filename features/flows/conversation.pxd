# Tracks a flow's conversation: its handshake, the turns of client and server, and who closes.
#
# TCP is measured in new bytes and in turns, never in packets, so offloads change nothing. A FIN
# or RST is taken back when its sender sends more data, so a forged one hides nothing.
#
# A `party` is 0 for the client and 1 for the server.
from libc.stdint cimport int32_t, uint32_t

from nidsd.features.flows.structs cimport OFFERED, REQUESTED, Conversation, Flow, Peer
from nidsd.features.native.primitives cimport choose
from nidsd.features.packets.batches cimport Packet
from nidsd.features.packets.wire cimport IP_TCP, TCP_FIN, TCP_RST, TCP_SYN

cdef enum:
    MAX_STEP = 1 << 24  # TCP's numbers that move further are not a real stream's

cdef void follow_flags(Conversation* conversation, int party, Packet* packet, uint32_t fresh) noexcept nogil
cdef void end_turn(Conversation* conversation, uint32_t now) noexcept nogil


cdef inline void add_to_conversation(Flow* flow, Packet* packet) noexcept nogil:
    # Call it after `add_packet`.
    cdef Conversation* conversation = &flow.conversation
    cdef size_t party = packet.direction ^ flow.direction ^ flow.client
    cdef Peer* peer = &conversation.peer[party]
    cdef uint32_t fresh = packet.payload
    cdef bint is_plain = not packet.flags & (TCP_SYN | TCP_RST | TCP_FIN)
    if packet.tuple.protocol == IP_TCP and packet.header:
        fresh = follow_stream(peer, packet)
        if conversation.handshake in (REQUESTED, OFFERED) or not (
            is_plain and packet.window and peer.heard and not peer.closed
        ):
            follow_flags(conversation, party, packet, fresh)
    else:
        peer.loose += 1
    peer.heard = True
    if fresh:
        add_to_turn(conversation, party, fresh, flow.last)


cdef inline uint32_t follow_stream(Peer* peer, const Packet* packet) noexcept nogil:
    # Returns how many of the packet's bytes are new.
    if packet.flags & TCP_RST:
        peer.loose += 1
        return 0
    cdef bint is_syn = packet.flags & TCP_SYN != 0
    cdef uint32_t end = packet.sequence + packet.payload + is_syn
    if not peer.heard:
        peer.sequence = end - packet.payload
    if not peer.acknowledged:
        peer.acknowledged = packet.acknowledged - (packet.acknowledged != 0)
    cdef uint32_t sent = move_on(&peer.sequence, end)
    cdef uint32_t taken = move_on(&peer.acknowledged, packet.acknowledged)
    if is_syn:
        peer.loose += 1
        return 0
    peer.loose += not sent | taken
    return choose(packet.payload > 0, sent, 0)


cdef inline uint32_t move_on(uint32_t* highest, uint32_t number) noexcept nogil:
    # Returns the step forward. A step back is a retransmission, and a leap is a new start.
    cdef int32_t step = number - highest[0]
    if <uint32_t>(step + MAX_STEP) > 2 * MAX_STEP:
        highest[0] = number
        return 0
    step = max(step, 0)
    highest[0] += step
    return step


cdef inline void add_to_turn(
    Conversation* conversation, size_t party, uint32_t size, uint32_t now
) noexcept nogil:
    if not conversation.turns:
        conversation.turns = 1
        conversation.speaker = conversation.first_speaker = party
    elif party != conversation.speaker:
        end_turn(conversation, now)
    conversation.turn_bytes += min(size, ~conversation.turn_bytes)
    conversation.last_payload = now
    conversation.burst_speaker = conversation.burst_speaker or 1 + party
    conversation.peer[party].bytes += size
    if conversation.turns <= 2:
        conversation.peer[party].first_turn = conversation.turn_bytes
