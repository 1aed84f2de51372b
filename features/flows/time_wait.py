"""The tuples of flows that ended in the last minutes, at 16 bytes each.

They outnumber open flows, so a tuple is known by its hash alone (the bucket and 32 more bits).
A full bucket forgets the entry with the least time left, and counts it.
"""

import cython
from cython.cimports.libc.stdint import UINT64_MAX, int64_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.flows.time_wait import WAYS, TimeWaitEntry, bucket_of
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
        self.mask = buckets - 1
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
        self.forgotten += (chosen.tag != tag) & (now < chosen.until)
        chosen.tag = tag
        return chosen
