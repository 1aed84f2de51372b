"""Copies of flows at one moment, which outlive the table's records."""

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.nidsd.features.flows.exchanges import Exchanges, keeps_exchanges
from cython.cimports.nidsd.features.flows.snapshots import Snapshot
from cython.cimports.nidsd.features.flows.structs import (
    WHOLE_ROW,
    Details,
    Extension,
    Flow,
    head_size,
)
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND, prefetch_all
from cython.cimports.nidsd.features.packets.batches import Packets, is_arp

STRAYS_PER_ROW = 4  # a close leaves two or three, so the rows usually fill a batch first
ROUND_TRIP = cython.declare(int64_t, SECOND // 2)  # in which nearly any server answers


@cython.final
@cython.cclass
class Snapshots:
    """A batch of snapshots of flows. `described` counts those that get a row of features."""

    def __init__(self, capacity: int) -> None:
        items: Block = Block(capacity * cython.sizeof(Snapshot))
        details: Block = Block(capacity * cython.sizeof(Details))
        extensions: Block = Block(capacity * cython.sizeof(Extension))
        exchanges: Block = Block(capacity * cython.sizeof(Exchanges))
        self.blocks = [items, details, extensions, exchanges]
        self.own_exchanges = cython.cast(cython.pointer[Exchanges], exchanges.start)
        self.items = cython.cast(cython.pointer[Snapshot], items.start)
        self.own_details = cython.cast(cython.pointer[Details], details.start)
        self.own_extensions = cython.cast(cython.pointer[Extension], extensions.start)
        self.items.details, self.items.extension = self.own_details, self.own_extensions  # a blank
        self.extensions, self.details = cython.NULL, cython.NULL
        self.capacity = capacity
        self.strays = Packets(capacity * STRAYS_PER_ROW)
        self.clear()

    def clear(self) -> None:
        self.count = self.described = self.strays.count = 0

    def add(
        self,
        flow: cython.pointer[Flow],
        now: int64_t,
        final: cython.bint,
        describe: cython.bint,
        hold: cython.int,
    ) -> cython.void:
        snapshot: cython.pointer[Snapshot] = self.items + self.count
        prefetch_all(snapshot + 2, cython.sizeof(Snapshot))
        snapshot.time = now
        snapshot.row = self.described if describe else -1
        snapshot.final = final
        snapshot.hold = hold
        snapshot.solicited = False
        snapshot.in_flight = self.ended_at - ROUND_TRIP < flow.start <= self.ended_at < now
        memset(cython.address(snapshot.facts), 0, cython.sizeof(snapshot.facts))
        memset(cython.address(snapshot.tries), 0, cython.sizeof(snapshot.tries))
        is_whole: cython.bint = describe or hold != 0 or is_arp(cython.address(flow.tuple))
        size: cython.size_t = cython.sizeof(Flow) if is_whole else head_size(flow)
        memcpy(cython.address(snapshot.flow), flow, size)
        snapshot.details = self.own_details + self.count
        snapshot.extension = self.own_extensions + self.count
        if self.details and flow.row == WHOLE_ROW:
            snapshot.details[0] = self.details[flow.slot]
        if flow.has_extension:
            snapshot.extension[0] = self.extensions[flow.slot]
        if describe and self.exchanges and keeps_exchanges(flow):
            kept: cython.pointer[Exchanges] = self.exchanges + flow.slot
            snapshot.exchanges = self.own_exchanges + self.count
            snapshot.exchanges[0] = kept[0]
            memset(kept.statuses, 0, cython.sizeof(kept.statuses))
        self.count += 1
        self.described += describe
