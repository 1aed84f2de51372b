# cython: legacy_implicit_noexcept=True
"""Chooses each packet's lane, by its pair of hosts.

A pair uses the group of its hub: the end that has lately met more hosts, such as a scanner, a
flood's victim, or a device among its servers. Two kinds of packet are set apart:

- A pair's first few go to its hub's lane among the groups for openings. That is all that a flood
  from forged addresses sends, so it displaces none of its victim's conversations.
- Those past a pair's allowance for the minute go to a lane for bulk. So a download or a flood
  displaces neither its own start nor the host's quiet check-ins.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint16_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.ring.lanes import GROUPS, LANES
from cython.cimports.nidsd.features.ring.pairs import FANS, Pair

SETS = cython.declare(cython.int, 16384)  # the table takes 1 MiB
WAYS = cython.declare(cython.int, 4)
OPENING = cython.declare(cython.int, 8)  # packets; more than a SYN and all its repeated answers
OPENING_GROUPS = cython.declare(cython.int, 16)
ALLOWANCE = cython.declare(uint32_t, 64 * 1024)
BULK_LANES = cython.declare(cython.int, 8)  # of each group
IDLE_MINUTES = cython.declare(uint32_t, 10)  # after which a pair gives way to any other
HALF_LIFE = cython.declare(uint32_t, 1 << 16)  # of the counts of hosts met, in new pairs


@cython.final
@cython.cclass
class Pairs:
    """The table of recent pairs. Keys and hosts are given as seeded hashes."""

    def __init__(self) -> None:
        self.block = Block(SETS * WAYS * cython.sizeof(Pair))
        self.pairs = cython.cast(cython.pointer[Pair], self.block.start)

    def lane_of(
        self, key: uint64_t, sender: uint64_t, receiver: uint64_t, time: int64_t, size: uint32_t
    ) -> cython.int:
        minute: uint32_t = time // SECOND // 60
        pair: cython.pointer[Pair] = self.find(key)
        if not pair:
            pair = self.admit(key, minute)
            pair.hub = self.hub_of(sender, receiver)
        pair.bytes = min(pair.bytes * (pair.minute == minute) + size, ALLOWANCE)
        pair.minute, pair.packets = minute, min(pair.packets + 1, 255)
        if pair.packets <= OPENING:
            return pair.hub % (OPENING_GROUPS * LANES)
        first: cython.int = (OPENING_GROUPS + pair.hub % (GROUPS - OPENING_GROUPS)) * LANES
        if pair.bytes == ALLOWANCE:
            return first + pair.tag % BULK_LANES
        return first + BULK_LANES + pair.tag % (LANES - BULK_LANES)

    def is_brief(self, key: uint64_t) -> cython.bint:
        """Whether the pair has got no further than an opening."""
        pair: cython.pointer[Pair] = self.find(key)
        return not pair or pair.packets <= OPENING

    def find(self, key: uint64_t) -> cython.pointer[Pair]:
        ways: cython.pointer[Pair] = self.pairs + key % SETS * WAYS
        way: cython.int
        for way in range(WAYS):
            if ways[way].tag == key >> 32:
                return ways + way
        return cython.NULL

    def admit(self, key: uint64_t, minute: uint32_t) -> cython.pointer[Pair]:
        """In place of an idle pair, or else of the one with the fewest packets."""
        ways: cython.pointer[Pair] = self.pairs + key % SETS * WAYS
        least: cython.pointer[Pair] = ways + self.arrivals % WAYS
        way: cython.int
        for way in range(WAYS):
            if minute - ways[way].minute > IDLE_MINUTES:
                least = ways + way
                break
            if ways[way].packets < least.packets:
                least = ways + way
        least[0] = Pair(key >> 32, minute, 0, 0, 0)
        return least

    def hub_of(self, sender: uint64_t, receiver: uint64_t) -> uint16_t:
        self.arrivals += 1
        at: cython.int
        if not self.arrivals % HALF_LIFE:
            for at in range(FANS):
                self.fans[at] //= 2
        self.fans[sender % FANS] += 1
        self.fans[receiver % FANS] += 1
        is_receiver: cython.bint = self.fans[receiver % FANS] > self.fans[sender % FANS]
        return (receiver if is_receiver else sender) >> 48
