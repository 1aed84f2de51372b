"""Copies of flows at one moment, which outlive the table's records."""

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.nidsd.features.flows.snapshots import Snapshot
from cython.cimports.nidsd.features.flows.structs import Flow, head_size
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets.batches import Packets, is_arp

STRAYS_PER_ROW = 4  # a close leaves two or three, so the rows usually fill a batch first


@cython.final
@cython.cclass
class Snapshots:
    """A batch of snapshots of flows. `described` counts those that get a row of features."""

    def __init__(self, capacity: int) -> None:
        self.block = Block(capacity * cython.sizeof(Snapshot))
        self.items = cython.cast(cython.pointer[Snapshot], self.block.start)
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
        snapshot.time = now
        snapshot.row = self.described if describe else -1
        snapshot.final = final
        snapshot.hold = hold
        snapshot.solicited = False
        memset(cython.address(snapshot.facts), 0, cython.sizeof(snapshot.facts))
        is_whole: cython.bint = describe or hold != 0 or is_arp(cython.address(flow.tuple))
        if is_whole:
            snapshot.flow = flow[0]
        else:
            memcpy(cython.address(snapshot.flow), flow, head_size(flow))
        if self.details:
            snapshot.details = self.details[flow.slot]
        if flow.has_extension:
            snapshot.extension = self.extensions[flow.slot]
        self.count += 1
        self.described += describe
