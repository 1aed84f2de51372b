# cython: legacy_implicit_noexcept=True
"""The rarer steps of a conversation: its flags, and the end of a turn. See conversation.pxd."""

import cython
from cython.cimports.libc.stdint import uint32_t
from cython.cimports.nidsd.features.flows import structs
from cython.cimports.nidsd.features.flows.structs import Conversation, Peer
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet

SLOW_ANSWER = cython.declare(uint32_t, SECOND * 3 // 4)  # a wrong password is made to wait longer
MAX_SAME_TURNS = cython.declare(cython.int, 0xFFFF)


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
