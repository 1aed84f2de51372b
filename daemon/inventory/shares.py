"""How the sources share each table, so that a noisy host displaces only itself.

A full table takes room from the shares that hold the most, until they hold as much. So a source
always keeps a 321st of the table, and it may use all that the others leave.

Anyone can make up MACs, so there are only so many shares. The hosts that came first have one each.
Later ones, and senders that do not own their addresses, are spread over a few pools.
"""

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.shares import OWN_SHARES, POOLS, SHARES
from cython.cimports.nidsd.features.flows.senders import OWNER, has, mac_of
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.native.primitives import SECOND, Int64s, scramble
from cython.cimports.nidsd.features.native.tags import way_of
from cython.cimports.nidsd.features.packets.batches import Host, hash_host

WAYS = cython.declare(cython.int, 8)
# A host's silence, after which its share may pass to another.
SILENCE = cython.declare(int64_t, 86_400 * cython.cast(int64_t, SECOND))
TURN = cython.declare(
    int64_t, 10 * SECOND
)  # between the findings that a share opens in a full table
DETECTORS_TABLES = "channels_full", "pings_full", "missing_full", "findings_full"


@cython.final
@cython.cclass
class Shares:
    """The share of each source. `discards` counts what the detectors' tables have forgotten."""

    def __init__(self, seed: int) -> None:
        self.seed, self.discards = seed, dict.fromkeys(DETECTORS_TABLES, 0)

    def origin_of(self, sender: uint64_t, host: cython.pointer[Host]) -> uint64_t:
        """A hash of `FlowKey.origin`. With a MAC, `host` may be NULL."""
        if mac_of(sender):
            return scramble(self.seed + mac_of(sender))
        if host.address.high:
            return scramble(~self.seed + host.address.high)
        return hash_host(self.seed, host)

    def of_sender(self, one: cython.pointer[Sighting]) -> cython.int:
        origin: uint64_t = self.origin_of(one.mac[0], one.host)
        is_owner: cython.bint = has(one.mac[0], OWNER)
        return self.claim(origin, one.time - one.skew) if is_owner else self.find(origin)

    def claim(self, origin: uint64_t, now: int64_t) -> cython.int:
        """It gets a share of its own, if one is free. `now` is capture time."""
        first: cython.int = bucket_of(origin)
        way: cython.int = way_of(cython.address(self.tags[first]), origin)
        at: cython.int
        for at in range(WAYS if way < 0 else 0):
            if not self.tags[first + at] or now - self.heard[first + at] > SILENCE:
                way, self.tags[first + at] = at, origin >> 32 | 1
                break
        if way < 0:
            return pool_of(origin)
        self.heard[first + way] = now
        return 1 + first + way

    def find(self, origin: uint64_t) -> cython.int:
        way: cython.int = way_of(cython.address(self.tags[bucket_of(origin)]), origin)
        return pool_of(origin) if way < 0 else 1 + bucket_of(origin) + way

    def may_displace(self, share: cython.int, now: int64_t) -> cython.bint:
        """Whether it may end an open finding early, to open one. `now` is steady time.

        That costs as much as hundreds of packets. What is put off is tried again as it goes on.
        """
        if now < self.next_turns[share]:
            self.discards["findings_full"] += 1
            return False
        self.next_turns[share] = now + TURN
        return True


@cython.final
@cython.cclass
class Eviction:
    """The choice of what leaves a full table. `add` is called for at most `count` items."""

    def __init__(self, count: int) -> None:
        self.items, self.standings = list[object](), np.empty((3, count), dtype=np.uint64)
        self.total = 0

    def add(self, item: object, share: cython.int, size: uint32_t, worth: uint64_t) -> cython.int:
        at: cython.Py_ssize_t = len(self.items)
        self.standings[0, at], self.standings[1, at], self.standings[2, at] = worth, share, size
        self.items.append(item)
        self.held[share] += size
        self.total += size
        return 0

    def choose(self, excess: uint64_t) -> list[object]:
        """Items whose sizes add up to `excess`: of the largest shares, those of the least worth."""
        room: uint64_t = self.total - min(excess, self.total)
        level: uint32_t = fair_level(self.held, room)
        worths = np.asarray(self.standings)[0, : len(self.items)]
        order: Int64s = worths.argsort(kind="stable").astype(np.int64, copy=False)
        chosen = []
        rank: cython.Py_ssize_t
        for rank in range(len(self.items)):
            at: cython.Py_ssize_t = order[rank]
            if self.total > room and self.held[self.standings[1, at]] > level:
                self.held[self.standings[1, at]] -= self.standings[2, at]
                self.total -= self.standings[2, at]
                chosen.append(self.items[at])
        return chosen


def fair_level(held: cython.pointer[uint32_t], room: uint64_t) -> uint32_t:
    """The most that each share may keep, if all together are to fit the room."""
    level: uint32_t = 0
    bit: cython.int
    share: cython.int
    for bit in range(29, -1, -1):
        kept: uint64_t = 0
        for share in range(SHARES):
            kept += min(held[share], level | 1 << bit)
        level |= (kept <= room) << bit
    return level


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def bucket_of(origin: uint64_t) -> cython.int:
    return origin % OWN_SHARES // WAYS * WAYS


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def pool_of(origin: uint64_t) -> cython.int:
    return 1 + OWN_SHARES + (origin >> 16) % POOLS
