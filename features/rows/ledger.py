"""A dictionary of structs that keeps its order, as Python's does, but makes no objects."""

import os

import cython
from cython.cimports.libc.stdint import int32_t, uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import Bytes, scramble

from nidsd.features.native.memory import power_of_two_above


@cython.final
@cython.cclass
class Ledger:
    """Entries in the order in which they came, each with a name, and found by a hash.

    The `seed` is random, so that no capture can crowd the index. The order does not depend on it.
    """

    def __init__(self, capacity: int, entry_size: int) -> None:
        slots = power_of_two_above(2 * capacity)
        entries: Block = Block(capacity * entry_size)
        keys: Block = Block(capacity * cython.sizeof(uint64_t))
        index: Block = Block(slots * cython.sizeof(int32_t))
        self.blocks, self.names = [entries, keys, index], list[str]()
        self.entries = cython.cast(cython.p_char, entries.start)
        self.keys = cython.cast(cython.pointer[uint64_t], keys.start)
        self.index = cython.cast(cython.pointer[int32_t], index.start)
        self.mask, self.seed = slots - 1, int.from_bytes(os.urandom(8))
        self.count, self.capacity, self.entry_size = 0, capacity, entry_size

    def slot_of(self, key: uint64_t) -> cython.pointer[int32_t]:
        """Its slot in the index, or the empty one that it would take."""
        at: uint64_t = scramble(key ^ self.seed) & self.mask
        while self.index[at] and self.keys[self.index[at] - 1] != key:
            at = (at + 1) & self.mask
        return self.index + at

    def find(self, key: uint64_t) -> cython.Py_ssize_t:
        """The place of its latest entry, or -1."""
        return self.slot_of(key)[0] - 1

    def append(self, key: uint64_t) -> cython.Py_ssize_t:
        """Returns the place of a new entry, which is zeroed."""
        if self.count == self.capacity:
            raise OverflowError("the ledger is full")
        memset(self.entries + self.count * self.entry_size, 0, self.entry_size)
        self.names.append("")
        self.keys[self.count] = key
        self.count += 1
        self.slot_of(key)[0] = self.count
        return self.count - 1

    def keep(self, stays: Bytes) -> cython.int:
        """Only the entries that are marked, which move up."""
        memset(self.index, 0, (self.mask + 1) * cython.sizeof(int32_t))
        size: cython.Py_ssize_t = self.entry_size
        kept: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t
        for at in range(self.count):
            if not stays[at]:
                continue
            if kept < at:
                memcpy(self.entries + kept * size, self.entries + at * size, size)
                self.keys[kept], self.names[kept] = self.keys[at], self.names[at]
            self.slot_of(self.keys[kept])[0] = kept + 1
            kept += 1
        self.count = kept
        del self.names[kept:]
        return 0
