# cython: legacy_implicit_noexcept=True
"""A fixed number of records, each known by its key's hash.

A full bucket gives up the record whose time to be kept runs out first. A new record has none,
and earns it by what it counts. So a flood of forged sources, each seen once, displaces itself.

The records lie by way, and a new key takes the first that is free. So a few keys touch few pages.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.facts.trackers import WAYS, Bucket, record_at, way_to_evict
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.native.tags import way_of


@cython.final
@cython.cclass
class Trackers:
    """`count` records of `size` bytes. A pointer to one is good until the next `claim`."""

    def __init__(self, count: int, size: int) -> None:
        buckets: Block = Block(count // WAYS * cython.sizeof(Bucket))
        items: Block = Block(count * size)
        self.blocks = [buckets, items]
        self.buckets = cython.cast(cython.pointer[Bucket], buckets.start)
        self.items = cython.cast(cython.p_char, items.start)
        self.size = size
        self.mask, self.filled = count // WAYS - 1, 0

    def expect_load(self) -> None:
        for block in self.blocks:
            block.expect_load(self.filled)

    def find(self, key: uint64_t) -> cython.p_void:
        bucket: cython.pointer[Bucket] = self.buckets + (key & self.mask)
        way: cython.int = way_of(bucket.tags, key)
        return record_at(self, key, way) if way >= 0 else cython.NULL

    def claim(self, key: uint64_t, now: int64_t) -> cython.p_void:
        """Like `find`, but a new key gets a record of zeros."""
        item: cython.p_void = self.find(key)
        if item:
            return item
        bucket: cython.pointer[Bucket] = self.buckets + (key & self.mask)
        way: cython.int = way_to_evict(bucket)
        self.filled += not bucket.tags[way]
        bucket.tags[way] = key >> 32 | 1
        bucket.keep_until[way] = now // SECOND + 1
        return memset(record_at(self, key, way), 0, self.size)

    def keep(self, item: cython.p_void, now: int64_t, seconds: cython.float) -> cython.void:
        place: uint32_t = cython.cast(cython.p_char, item) - self.items
        place //= cython.cast(uint32_t, self.size)
        until: uint32_t = now // SECOND + 1 + cython.cast(uint32_t, seconds)
        bucket: cython.pointer[Bucket] = self.buckets + (place & self.mask)
        way: uint32_t = place // cython.cast(uint32_t, self.mask + 1)
        bucket.keep_until[way] = max(bucket.keep_until[way], until)
