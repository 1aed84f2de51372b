# cython: legacy_implicit_noexcept=True
"""Adds a packet to the running sums from which the Lycos features are computed."""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.flows.structs import (
    Bulk,
    Extension,
    Flow,
    Framing,
    RunningStats,
    Side,
)
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet

IDLE_GAP = cython.declare(uint32_t, 5 * SECOND)
BULK_PACKETS = cython.declare(uint32_t, 4)


def add_packet(
    flow: cython.pointer[Flow], packet: cython.pointer[Packet], with_details: cython.bint
) -> cython.void:
    sender: cython.int = packet.direction ^ flow.direction
    side: cython.pointer[Side] = cython.address(flow.side[sender])
    # Time may step back; within a flow it then stands still.
    now: uint32_t = max(packet.time - flow.start, cython.cast(int64_t, flow.last))
    if with_details:
        add_details(flow, sender, packet, now)
    if flow.packets:
        add_gap(flow, now, packet.flags & (wire.TCP_FIN | wire.TCP_RST))
    flow.packets += 1
    flow.last = now
    flow.syn += packet.flags & wire.TCP_SYN != 0
    add_value(cython.address(side.lengths), packet.payload)
    side.spoke |= not packet.flags & wire.TCP_RST


@cython.cfunc
@cython.nogil
def add_details(
    flow: cython.pointer[Flow], sender: cython.int, packet: cython.pointer[Packet], now: uint32_t
) -> cython.void:
    side: cython.pointer[Side] = cython.address(flow.side[sender])
    if flow.packets:
        add_value(cython.address(flow.gaps), now - flow.last)
    if side.lengths.count:
        add_value(cython.address(side.gaps), now - side.last)
        side.least_header = min(side.least_header, packet.header)
    else:
        side.first_window = packet.window
        side.least_header = packet.header
    side.last = now
    side.header_bytes += packet.header
    if packet.payload:
        side.non_empty += 1
        other_last: uint32_t = flow.side[1 - sender].bulk.run_last
        add_to_run(cython.address(side.bulk), now, packet.payload, other_last)
    if packet.flags:
        add_flags(flow, side, packet.flags)


def add_framing(
    extension: cython.pointer[Extension], sender: cython.int, packet: cython.pointer[Packet]
) -> cython.void:
    side: cython.pointer[Framing] = cython.address(extension.side[sender])
    if not side.frames.count or packet.ip_header < side.least_ip_header:
        side.least_ip_header = packet.ip_header
    side.ip_header_bytes += packet.ip_header
    add_value(cython.address(side.frames), packet.frame)


@cython.cfunc
@cython.inline
@cython.nogil
def add_value(stats: cython.pointer[RunningStats], value: uint32_t) -> cython.void:
    stats.least = min(stats.least, value) if stats.count else value
    stats.most = max(stats.most, value)
    stats.count += 1
    stats.sum += value
    stats.squares += cython.cast(uint64_t, value) * value


@cython.cfunc
@cython.nogil
def add_gap(flow: cython.pointer[Flow], now: uint32_t, closing: cython.bint) -> cython.void:
    gap: uint32_t = now - flow.last
    flow.longest_gap = max(flow.longest_gap, gap)
    flow.long_gaps += gap > SECOND
    if gap > IDLE_GAP and not closing:
        add_value(cython.address(flow.idle), gap)
        if flow.last > flow.burst_start:
            add_value(cython.address(flow.active), flow.last - flow.burst_start)
        flow.burst_start = now


@cython.cfunc
@cython.nogil
def add_to_run(
    bulk: cython.pointer[Bulk], now: uint32_t, payload: uint32_t, other_last: uint32_t
) -> cython.void:
    if not bulk.run_packets or now - bulk.run_last > SECOND or other_last > bulk.run_start:
        bulk.run_start = now
        bulk.run_packets = bulk.run_bytes = 0
    bulk.run_packets += 1
    bulk.run_bytes += payload
    if bulk.run_packets == BULK_PACKETS:
        bulk.count += 1
        bulk.packets += bulk.run_packets
        bulk.bytes += bulk.run_bytes
        bulk.duration += now - bulk.run_start
    elif bulk.run_packets > BULK_PACKETS:
        bulk.packets += 1
        bulk.bytes += payload
        bulk.duration += now - bulk.run_last
    bulk.run_last = now


@cython.cfunc
@cython.nogil
def add_flags(
    flow: cython.pointer[Flow], side: cython.pointer[Side], flags: cython.int
) -> cython.void:
    flow.fin += flags & wire.TCP_FIN != 0
    flow.rst += flags & wire.TCP_RST != 0
    side.psh += flags & wire.TCP_PSH != 0
    flow.ack += flags & wire.TCP_ACK != 0
    side.urg += flags & wire.TCP_URG != 0
    flow.ece += flags & wire.TCP_ECE != 0
    flow.cwr += flags & wire.TCP_CWR != 0
