# cython: legacy_implicit_noexcept=True
"""Adds a packet to the running sums from which the Lycos features are computed."""

import cython
from cython.cimports.libc.stdint import uint32_t, uint64_t
from cython.cimports.nidsd.features.flows.counters import ends_idle_spell, time_in
from cython.cimports.nidsd.features.flows.structs import (
    Bulk,
    Details,
    Extension,
    Flow,
    Framing,
    RunningStats,
    Side,
)
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet

BULK_PACKETS = cython.declare(uint32_t, 4)


def add_details(
    details: cython.pointer[Details], flow: cython.pointer[Flow], packet: cython.pointer[Packet]
) -> cython.void:
    """Call it before `add_packet`."""
    sender: cython.int = packet.direction ^ flow.direction
    side: cython.pointer[Side] = cython.address(details.side[sender])
    now: uint32_t = time_in(flow, packet)
    if flow.packets:
        add_value(cython.address(details.gaps), now - flow.last)
    if ends_idle_spell(now - flow.last, packet):
        add_value(cython.address(details.idle), now - flow.last)
        if flow.last > flow.active_start:
            add_value(cython.address(details.active), flow.last - flow.active_start)
    if side.lengths.count:
        add_value(cython.address(side.gaps), now - side.last)
        side.least_header = min(side.least_header, packet.header)
    else:
        side.first_window = packet.window
        side.least_header = packet.header
    add_value(cython.address(side.lengths), packet.payload)
    side.last = now
    side.header_bytes += packet.header
    if packet.payload:
        side.non_empty += 1
        other_last: uint32_t = details.side[1 - sender].bulk.run_last
        add_to_run(cython.address(side.bulk), now, packet.payload, other_last)
    if packet.flags:
        add_flags(details, side, packet.flags)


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
    details: cython.pointer[Details], side: cython.pointer[Side], flags: cython.int
) -> cython.void:
    details.fin += flags & wire.TCP_FIN != 0
    details.rst += flags & wire.TCP_RST != 0
    side.psh += flags & wire.TCP_PSH != 0
    details.ack += flags & wire.TCP_ACK != 0
    side.urg += flags & wire.TCP_URG != 0
    details.ece += flags & wire.TCP_ECE != 0
    details.cwr += flags & wire.TCP_CWR != 0
