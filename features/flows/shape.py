# cython: legacy_implicit_noexcept=True
"""Follows a conversation's course: its handshake, who speaks in turn, and who closes.

TCP is measured in new bytes and in turns, never in packets, so offloads change nothing. A FIN
or RST is taken back when its sender talks on, so a forged one hides nothing.
"""

import cython
from cython.cimports.libc.stdint import int32_t, uint32_t
from cython.cimports.nidsd.features.flows import record
from cython.cimports.nidsd.features.flows.record import Flow, Shape, Voice
from cython.cimports.nidsd.features.native import SECOND
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet

MAX_STEP = cython.declare(int32_t, 1 << 24)  # numbers that move further are not a real stream's
SLOW_ANSWER = cython.declare(uint32_t, SECOND * 3 // 4)  # a wrong password is made to wait longer
MAX_TALLY = cython.declare(cython.int, 0xFFFF)


def add_to_shape(flow: cython.pointer[Flow], packet: cython.pointer[Packet]) -> cython.void:
    """Call it after `add_packet`."""
    shape: cython.pointer[Shape] = cython.address(flow.shape)
    party: cython.int = packet.direction ^ flow.direction ^ flow.client
    voice: cython.pointer[Voice] = cython.address(shape.voice[party])
    fresh: uint32_t = packet.payload
    if packet.tuple.protocol == wire.IP_TCP and packet.header:
        fresh = follow_stream(voice, packet)
        follow_flags(shape, party, packet, fresh)
    else:
        voice.loose += 1
    voice.heard = True
    if fresh:
        add_to_turn(shape, party, fresh, flow.last)


@cython.cfunc
@cython.nogil
def follow_stream(voice: cython.pointer[Voice], packet: cython.pointer[Packet]) -> uint32_t:
    """Returns how many of the packet's bytes are new."""
    end: uint32_t = packet.sequence + packet.payload + (packet.flags & wire.TCP_SYN != 0)
    sent: int32_t = end - voice.sequence if voice.heard else packet.payload
    taken: int32_t = packet.acknowledged - voice.acknowledged
    if packet.flags & wire.TCP_RST:
        voice.loose += 1
        return 0
    if sent > 0 or sent < -MAX_STEP or not voice.heard:
        voice.sequence = end
    if taken > 0 or taken < -MAX_STEP or not voice.acknowledged:
        taken = taken if voice.acknowledged else packet.acknowledged != 0
        voice.acknowledged = packet.acknowledged
    if packet.flags & wire.TCP_SYN or not (0 < sent <= MAX_STEP or 0 < taken <= MAX_STEP):
        voice.loose += 1
    if not 0 < sent <= MAX_STEP or packet.flags & wire.TCP_SYN:
        return 0
    return sent if packet.payload else 0


@cython.cfunc
@cython.nogil
def follow_flags(
    shape: cython.pointer[Shape], party: cython.int, packet: cython.pointer[Packet], fresh: uint32_t
) -> cython.void:
    flags: cython.int = packet.flags & (wire.TCP_SYN | wire.TCP_ACK | wire.TCP_RST | wire.TCP_FIN)
    if not shape.voice[0].heard and not shape.voice[1].heard:
        shape.first_flags = packet.flags
        shape.bare_syn = flags == wire.TCP_SYN and packet.header == 20
    if flags == wire.TCP_SYN and not party:
        shape.handshake = max(shape.handshake, record.REQUESTED)
    elif flags == wire.TCP_SYN | wire.TCP_ACK and party:
        shape.handshake = max(shape.handshake, record.OFFERED)
    elif not party and flags & ~wire.TCP_FIN == wire.TCP_ACK:
        # Where one direction alone is seen, the client's ACK is all there is of the answer.
        shape.handshake = record.ESTABLISHED if shape.handshake else record.NO_HANDSHAKE
        shape.window_shut |= not packet.window

    if fresh and shape.voice[party].closed:
        shape.voice[party].closed = 0
        shape.closer = 2 - party if shape.voice[1 - party].closed else 0
    if flags & (wire.TCP_FIN | wire.TCP_RST):
        shape.voice[party].closed |= flags & (wire.TCP_FIN | wire.TCP_RST)
        shape.closer = shape.closer or 1 + party


@cython.cfunc
@cython.nogil
def add_to_turn(
    shape: cython.pointer[Shape], party: cython.int, size: uint32_t, now: uint32_t
) -> cython.void:
    if not shape.turns:
        shape.turns = 1
        shape.speaker = shape.first_speaker = party
    elif party != shape.speaker:
        end_turn(shape, now)
    shape.turn_bytes += min(size, ~shape.turn_bytes)
    shape.last_payload = now
    shape.voice[party].bytes += size
    if shape.turns <= 2:
        shape.voice[party].first_turn = shape.turn_bytes


@cython.cfunc
@cython.nogil
def end_turn(shape: cython.pointer[Shape], now: uint32_t) -> cython.void:
    voice: cython.pointer[Voice] = cython.address(shape.voice[shape.speaker])
    voice.same_turns += voice.last_turn == shape.turn_bytes and voice.same_turns < MAX_TALLY
    voice.last_turn = shape.turn_bytes
    if not shape.speaker:
        wait: uint32_t = now - shape.last_payload
        shape.longest_wait = max(shape.longest_wait, wait)
        shape.slow_answers += wait > SLOW_ANSWER
    shape.turns += 1
    shape.turn_bytes = 0
    shape.speaker = 1 - shape.speaker
