"""The tuples of flows that ended in the last minutes, at 16 bytes each.

They outnumber open flows, so a tuple is known by its hash alone (the bucket and 32 more bits).
A full bucket doubles the table, which so uses no more of its block than the traffic needs. Once
all of that is used, it forgets the entry with the least time left, and counts it.
"""

import cython
from cython.cimports.libc.stdint import UINT64_MAX, int64_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.flows.time_wait import (
    FIRST_BUCKETS,
    WAYS,
    TimeWaitEntry,
    bucket_of,
)
from cython.cimports.nidsd.features.native.memory import Block

from nidsd.features.native.memory import power_of_two_above


@cython.final
@cython.cclass
class TimeWaitTable:
    """A set-associative hash table of the tuples whose flows ended lately."""

    def __init__(self, capacity: int) -> None:
        buckets = power_of_two_above(capacity // WAYS)
        self.block = Block(buckets * WAYS * cython.sizeof(TimeWaitEntry))
        self.entries = cython.cast(cython.pointer[TimeWaitEntry], self.block.start)
        self.mask, self.widest_mask = min(buckets, FIRST_BUCKETS) - 1, buckets - 1
        self.forgotten = 0

    def find(self, hash: uint64_t, now: int64_t) -> cython.pointer[TimeWaitEntry]:
        bucket: cython.pointer[TimeWaitEntry] = bucket_of(self, hash)
        way: cython.int
        for way in range(WAYS):
            if bucket[way].tag == hash >> 32 and now < bucket[way].until:
                return bucket + way
        return cython.NULL

    def add(self, hash: uint64_t, now: int64_t) -> cython.pointer[TimeWaitEntry]:
        """The entry to fill in for a tuple."""
        tag: uint32_t = hash >> 32
        bucket: cython.pointer[TimeWaitEntry] = bucket_of(self, hash)
        # The least rank is chosen without a branch, because the CPU could not predict it.
        least: uint64_t = UINT64_MAX
        way: cython.int
        for way in range(WAYS):
            until: uint64_t = bucket[way].until + 1
            least = min(least, until * (bucket[way].tag != tag) * WAYS + way)
        chosen: cython.pointer[TimeWaitEntry] = bucket + least % WAYS
        is_full: cython.bint = (chosen.tag != tag) & (now < chosen.until)
        if self.mask < self.widest_mask and is_full:
            self.grow()
            return self.add(hash, now)
        self.forgotten += is_full
        chosen.tag, chosen.place = tag, hash // FIRST_BUCKETS
        return chosen

    def grow(self) -> cython.void:
        buckets: uint64_t = self.mask + 1
        at: uint64_t
        for at in range(buckets * WAYS):
            entry: TimeWaitEntry = self.entries[at]
            moves: cython.bint = entry.place * FIRST_BUCKETS & buckets != 0
            self.entries[at] = TimeWaitEntry(0, 0, 0, 0, 0)
            self.entries[at + moves * buckets * WAYS] = entry
        self.mask += buckets
