"""A dictionary of structs that keeps its order, as Python's does, but makes no objects."""

import os

import cython
from cython.cimports.libc.stdint import uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import Bytes, prefetch, scramble

from nidsd.features.native.memory import power_of_two_above

LOADED = cython.declare(cython.int, 8192)  # entries, from which on huge pages pay


@cython.final
@cython.cclass
class Ledger:
    """Entries in the order in which they came, each with a name, and found by a hash.

    The `seed` is random, so that no capture can crowd the index. The order does not depend on it.
    """

    def __init__(self, capacity: int, entry_size: int) -> None:
        slots = power_of_two_above(2 * capacity)
        size = slots * cython.sizeof(uint32_t) + capacity * (cython.sizeof(uint64_t) + entry_size)
        self.block, self.names = Block(size), list[str]()
        self.index = cython.cast(cython.pointer[uint32_t], self.block.start)
        self.keys = cython.cast(
            cython.pointer[uint64_t], self.index + cython.cast(cython.size_t, slots)
        )
        self.entries = cython.cast(cython.p_char, self.keys + cython.cast(cython.size_t, capacity))
        self.mask, self.seed = slots - 1, int.from_bytes(os.urandom(8))
        self.count, self.capacity, self.entry_size = 0, capacity, entry_size

    def slot_of(self, key: uint64_t) -> cython.pointer[uint32_t]:
        """Its slot in the index, or the empty one that it would take."""
        hashed: uint64_t = scramble(key ^ self.seed)
        at: uint64_t = hashed & self.mask
        while self.index[at]:
            # The bits of the hash spare nearly every other key a read from far memory.
            is_likely: cython.bint = cython.cast(uint32_t, self.index[at] ^ hashed) <= self.mask
            if is_likely and self.keys[(self.index[at] & self.mask) - 1] == key:
                break
            at = (at + 1) & self.mask
        return self.index + at

    def point_to(self, place: cython.Py_ssize_t) -> cython.void:
        key: uint64_t = self.keys[place]
        self.slot_of(key)[0] = scramble(key ^ self.seed) & ~self.mask | place + 1

    def expect(self, key: uint64_t) -> cython.void:
        """Prefetch, for a search that will soon come."""
        prefetch(self.index + (scramble(key ^ self.seed) & self.mask))

    def find(self, key: uint64_t) -> cython.Py_ssize_t:
        """The place of its latest entry, or -1."""
        return cython.cast(cython.Py_ssize_t, self.slot_of(key)[0] & self.mask) - 1

    def append(self, key: uint64_t) -> cython.Py_ssize_t:
        """Returns the place of a new entry, which is zeroed."""
        if self.count == self.capacity:
            raise OverflowError("the ledger is full")
        if self.count == LOADED:
            self.block.expect_load()
        memset(self.entries + self.count * self.entry_size, 0, self.entry_size)
        self.names.append("")
        self.keys[self.count] = key
        self.point_to(self.count)
        self.count += 1
        return self.count - 1

    def keep(self, stays: Bytes) -> cython.int:
        """Only the entries that are marked, which move up."""
        memset(self.index, 0, (self.mask + 1) * cython.sizeof(uint32_t))
        size: cython.Py_ssize_t = self.entry_size
        kept: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t
        for at in range(self.count):
            if not stays[at]:
                continue
            if kept < at:
                memcpy(self.entries + kept * size, self.entries + at * size, size)
                self.keys[kept], self.names[kept] = self.keys[at], self.names[at]
            self.point_to(kept)
            kept += 1
        self.count = kept
        del self.names[kept:]
        return 0
