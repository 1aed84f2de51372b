# cython: legacy_implicit_noexcept=True
"""A fixed number of flow records, found by tuple through a linearly probed index."""

import cython
from cython.cimports.libc.stdint import uint8_t, uint32_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.flows.queues import Link, join, leave
from cython.cimports.nidsd.features.flows.store import (
    CONFIRMED,
    LOW_SLOTS,
    ROWLESS,
    UNCONFIRMED,
    Entry,
)
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import prefetch
from cython.cimports.nidsd.features.packets.batches import Packet

from nidsd.features.native.memory import power_of_two_above

FIRST_ENTRIES = 1024
DETAILED_SLOTS = LOW_SLOTS  # for Python


def slots_for(capacity: int) -> int:
    """With the spare ones, and slot 0, which means none."""
    return capacity + max(capacity // 8, 16) + 1


@cython.final
@cython.cclass
class FlowStore:
    """The records of open flows, in pools that decide which is evicted first.

    Rowless flows have `spare` slots of their own, so they never change which rows there are.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.spare = slots_for(capacity) - capacity - 1
        entries = power_of_two_above(2 * capacity + self.spare)
        flows: Block = Block(slots_for(capacity) * cython.sizeof(Flow))
        links: Block = Block(slots_for(capacity) * cython.sizeof(Link))
        index: Block = Block(entries * cython.sizeof(Entry))
        is_idle: Block = Block(slots_for(capacity))
        self.blocks = [flows, links, index, is_idle]
        self.is_idle = cython.cast(cython.pointer[uint8_t], is_idle.start)
        self.flows = cython.cast(cython.pointer[Flow], flows.start)
        self.links = cython.cast(cython.pointer[Link], links.start)
        self.index = cython.cast(cython.pointer[Entry], index.start)
        self.mask, self.widest_mask = min(entries, FIRST_ENTRIES) - 1, entries - 1
        self.first_free = [0, 0]
        self.highest_slot = self.serial = 0

    @property
    def count(self) -> int:
        return self.pools[0].length + self.pools[1].length

    def add(self, packet: cython.pointer[Packet], pool: cython.int) -> cython.pointer[Flow]:
        """An empty record for the packet's tuple. The pool must have room: see `next_to_evict`."""
        slot: uint32_t = self.first_free[0] or self.first_free[1]
        if slot:  # the slot freed last is the likeliest to be in cache
            self.first_free[slot >= LOW_SLOTS] = self.links[slot].after
            prefetch(self.links + self.links[slot].after)
        else:
            self.highest_slot += 1
            slot = self.highest_slot
            if slot > self.mask // 4 and self.mask < self.widest_mask:
                self.grow_index()
        self.enter(packet.hash, slot)
        self.is_idle[slot] = False
        join(cython.address(self.pools[pool]), self.links, slot)
        self.serial += 1

        flow: cython.pointer[Flow] = self.flows + slot
        memset(flow, 0, cython.sizeof(Flow))
        flow.tuple = packet.tuple
        flow.hash = packet.hash
        flow.direction = packet.direction
        flow.slot = slot
        flow.pool = pool
        flow.serial = self.serial
        return flow

    def enter(self, hash: uint32_t, slot: uint32_t) -> cython.void:
        at: uint32_t = hash & self.mask
        while self.index[at].slot:
            at = (at + 1) & self.mask
        self.index[at] = Entry(hash, slot)

    def grow_index(self) -> cython.void:
        """It uses no more of its block than the flows need, so that it stays in the cache."""
        memset(self.index, 0, (self.mask + 1) * cython.sizeof(Entry))
        self.mask = 2 * self.mask + 1
        slot: uint32_t
        for slot in range(1, self.highest_slot):  # none is free, or no new one would be taken
            self.enter(self.flows[slot].hash, slot)

    def move(self, flow: cython.pointer[Flow], pool: cython.int) -> cython.void:
        leave(cython.address(self.pools[flow.pool]), self.links, flow.slot)
        join(cython.address(self.pools[pool]), self.links, flow.slot)
        flow.pool = pool

    def next_to_evict(self, pool: cython.int) -> cython.pointer[Flow]:
        """The flow to evict before another joins this pool, if any.

        A spoofed flood pushes out its own flows, not real conversations. But unconfirmed flows
        keep a quarter of the store, or a new flow could never be confirmed.
        """
        if pool == ROWLESS:
            full: cython.bint = self.pools[pool].length == self.spare
        else:
            unconfirmed: uint32_t = self.pools[cython.cast(cython.int, UNCONFIRMED)].length
            confirmed: uint32_t = self.pools[cython.cast(cython.int, CONFIRMED)].length
            full = unconfirmed + confirmed == self.capacity
            pool = UNCONFIRMED if unconfirmed > self.capacity // 4 else CONFIRMED
        return self.flows + self.pools[pool].first if full else cython.NULL

    def remove(self, flow: cython.pointer[Flow]) -> cython.void:
        hole: uint32_t = flow.hash & self.mask
        while self.index[hole].slot != flow.slot:
            hole = (hole + 1) & self.mask
        # Move up each entry that probed past the hole, so that no tombstone is needed.
        at: uint32_t = (hole + 1) & self.mask
        while self.index[at].slot:
            if (at - self.index[at].hash) & self.mask >= (at - hole) & self.mask:
                self.index[hole] = self.index[at]
                hole = at
            at = (at + 1) & self.mask
        self.index[hole].slot = 0

        leave(cython.address(self.pools[flow.pool]), self.links, flow.slot)
        self.links[flow.slot].after = self.first_free[flow.slot >= LOW_SLOTS]
        self.first_free[flow.slot >= LOW_SLOTS] = flow.slot
