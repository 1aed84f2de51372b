# cython: legacy_implicit_noexcept=True
"""Tracks a flow's conversation: its handshake, the turns of client and server, and who closes.

TCP is measured in new bytes and in turns, never in packets, so offloads change nothing. A FIN
or RST is taken back when its sender sends more data, so a forged one hides nothing.

A `party` is 0 for the client and 1 for the server.
"""

import cython
from cython.cimports.libc.stdint import int32_t, uint32_t
from cython.cimports.nidsd.features.flows import structs
from cython.cimports.nidsd.features.flows.conversation import MAX_STEP
from cython.cimports.nidsd.features.flows.structs import Conversation, Flow, Peer
from cython.cimports.nidsd.features.native.primitives import SECOND, choose
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet

SLOW_ANSWER = cython.declare(uint32_t, SECOND * 3 // 4)  # a wrong password is made to wait longer
MAX_SAME_TURNS = cython.declare(cython.int, 0xFFFF)


def add_to_conversation(flow: cython.pointer[Flow], packet: cython.pointer[Packet]) -> cython.void:
    """Call it after `add_packet`."""
    conversation: cython.pointer[Conversation] = cython.address(flow.conversation)
    party: cython.int = packet.direction ^ flow.direction ^ flow.client
    peer: cython.pointer[Peer] = cython.address(conversation.peer[party])
    fresh: uint32_t = packet.payload
    if packet.tuple.protocol == wire.IP_TCP and packet.header:
        fresh = follow_stream(peer, packet)
        is_opening: cython.bint = conversation.handshake in (structs.REQUESTED, structs.OFFERED)
        is_plain: cython.bint = not packet.flags & (wire.TCP_SYN | wire.TCP_RST | wire.TCP_FIN)
        if is_opening or not (is_plain and packet.window and peer.heard and not peer.closed):
            follow_flags(conversation, party, packet, fresh)
    else:
        peer.loose += 1
    peer.heard = True
    if fresh:
        add_to_turn(conversation, party, fresh, flow.last)


@cython.cfunc
@cython.nogil
def follow_stream(peer: cython.pointer[Peer], packet: cython.pointer[Packet]) -> uint32_t:
    """Returns how many of the packet's bytes are new."""
    if packet.flags & wire.TCP_RST:
        peer.loose += 1
        return 0
    is_syn: cython.bint = packet.flags & wire.TCP_SYN != 0
    end: uint32_t = packet.sequence + packet.payload + is_syn
    if not peer.heard:
        peer.sequence = end - packet.payload
    if not peer.acknowledged:
        peer.acknowledged = packet.acknowledged - (packet.acknowledged != 0)
    sent: uint32_t = advance(cython.address(peer.sequence), end)
    taken: uint32_t = advance(cython.address(peer.acknowledged), packet.acknowledged)
    if is_syn:
        peer.loose += 1
        return 0
    peer.loose += not sent | taken
    return choose(packet.payload > 0, sent, 0)


@cython.cfunc
@cython.inline
@cython.nogil
def advance(highest: cython.pointer[uint32_t], number: uint32_t) -> uint32_t:
    """Returns the step forward. A step back is a retransmission, and a leap is a new start."""
    step: int32_t = number - highest[0]
    if not -MAX_STEP <= step <= MAX_STEP:
        highest[0] = number
        return 0
    step = max(step, 0)
    highest[0] += step
    return step


@cython.cfunc
@cython.nogil
def follow_flags(
    conversation: cython.pointer[Conversation],
    party: cython.int,
    packet: cython.pointer[Packet],
    fresh: uint32_t,
) -> cython.void:
    flags: cython.int = packet.flags & (wire.TCP_SYN | wire.TCP_ACK | wire.TCP_RST | wire.TCP_FIN)
    if not conversation.peer[0].heard and not conversation.peer[1].heard:
        conversation.first_flags = packet.flags
        conversation.bare_syn = flags == wire.TCP_SYN and packet.header == 20
    if flags == wire.TCP_SYN and not party:
        conversation.handshake = max(conversation.handshake, structs.REQUESTED)
    elif flags == wire.TCP_SYN | wire.TCP_ACK and party:
        conversation.handshake = max(conversation.handshake, structs.OFFERED)
    elif not party and flags & ~wire.TCP_FIN == wire.TCP_ACK:
        if conversation.handshake == structs.OFFERED:
            conversation.verified = packet.acknowledged == conversation.peer[1].sequence
        # Where one direction alone is seen, the client's ACK is all there is of the answer.
        conversation.handshake = (
            structs.ESTABLISHED if conversation.handshake else structs.NO_HANDSHAKE
        )
        conversation.window_shut |= not packet.window

    if fresh and conversation.peer[party].closed:
        conversation.peer[party].closed = 0
        conversation.closer = 2 - party if conversation.peer[1 - party].closed else 0
    if flags & (wire.TCP_FIN | wire.TCP_RST):
        conversation.peer[party].closed |= flags & (wire.TCP_FIN | wire.TCP_RST)
        conversation.closer = conversation.closer or 1 + party


@cython.cfunc
@cython.nogil
def add_to_turn(
    conversation: cython.pointer[Conversation], party: cython.int, size: uint32_t, now: uint32_t
) -> cython.void:
    if not conversation.turns:
        conversation.turns = 1
        conversation.speaker = conversation.first_speaker = party
    elif party != conversation.speaker:
        end_turn(conversation, now)
    conversation.turn_bytes += min(size, ~conversation.turn_bytes)
    conversation.last_payload = now
    conversation.peer[party].bytes += size
    if conversation.turns <= 2:
        conversation.peer[party].first_turn = conversation.turn_bytes


@cython.cfunc
@cython.nogil
def end_turn(conversation: cython.pointer[Conversation], now: uint32_t) -> cython.void:
    peer: cython.pointer[Peer] = cython.address(conversation.peer[conversation.speaker])
    peer.same_turns += (
        peer.last_turn == conversation.turn_bytes and peer.same_turns < MAX_SAME_TURNS
    )
    peer.last_turn = conversation.turn_bytes
    if not conversation.speaker:
        wait: uint32_t = now - conversation.last_payload
        conversation.longest_wait = max(conversation.longest_wait, wait)
        if wait > SLOW_ANSWER:
            conversation.slow_answers += 1
            conversation.slow_turn = min(conversation.turns + 1, 255)
    conversation.turns += 1
    conversation.turn_bytes = 0
    conversation.speaker = 1 - conversation.speaker
