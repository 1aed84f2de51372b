"""A dictionary that forgets. It is linearly probed, since Python's misses the cache thrice."""

from typing import Any

import cython
from cython.cimports.cpython.ref import Py_INCREF, Py_XDECREF, PyObject
from cython.cimports.libc.stdint import uint32_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.recent import Entry
from cython.cimports.nidsd.daemon.inventory.shares import NOBODY, SHARES, fair_level
from cython.cimports.nidsd.features.native.memory import Block

FIRST_SIZE = 256
ENTRY_BYTES = cython.declare(cython.int, 48)  # it takes 24, and half of the places are empty


@cython.final
@cython.no_gc
@cython.cclass
class Recent:
    """Values by hashes, in the bytes that `capacity` values of the usual size take.

    When it is full it forgets half: of the largest shares, what was used least lately.
    """

    def __init__(self, capacity: int, usual_size: int = 0) -> None:
        self.block = Block(FIRST_SIZE * cython.sizeof(Entry))
        self.entries = cython.cast(cython.pointer[Entry], self.block.start)
        self.mask, self.room = FIRST_SIZE - 1, capacity * (ENTRY_BYTES + usual_size)
        self.count = self.size = self.forgotten = 0

    def __dealloc__(self) -> None:
        at: uint64_t
        for at in range(self.mask + 1 if self.entries else 0):
            Py_XDECREF(self.entries[at].value)

    def get(self, key: uint64_t) -> Any:
        entry: cython.pointer[Entry] = self.place_of(key)
        if not entry.value:
            return None
        self.use(entry)
        self.share = entry.share
        return cython.cast(object, entry.value)

    def put(self, key: uint64_t, value: object) -> cython.int:
        """For a table that is not shared, and whose values are alike in size."""
        return self.put_for(NOBODY, key, value, 0)

    def put_for(
        self, share: cython.int, key: uint64_t, value: object, size: cython.int
    ) -> cython.int:
        """`size` is the value's, in bytes."""
        size += ENTRY_BYTES
        if self.size + size > self.room:
            self.forget()
        if 8 * self.count > 5 * self.mask:
            self.grow()
        entry: cython.pointer[Entry] = self.place_of(key)
        is_known: cython.bint = entry.value != cython.NULL
        # A host must not take over another's entry, and then flood its own share to be rid of it.
        if is_known and self.held[entry.share] <= max(self.held[share], self.room // SHARES // 2):
            share = entry.share
        if is_known and entry.share == share:
            self.use(entry)
        else:
            self.clocks[share] += size
            entry.used = self.clocks[share]
        self.count += not is_known
        self.size += size - entry.size
        self.held[entry.share] -= entry.size
        self.held[share] += size
        Py_INCREF(value)
        Py_XDECREF(entry.value)
        entry.key, entry.value = key, cython.cast(cython.pointer[PyObject], value)
        entry.share, entry.size = share, size
        return 0

    def use(self, entry: cython.pointer[Entry]) -> cython.void:
        """One that is among the latest leaves the clock alone, or it would age all the others."""
        age: uint32_t = self.clocks[entry.share] - entry.used
        if age > self.held[entry.share] // 4:
            self.clocks[entry.share] += entry.size
            entry.used = self.clocks[entry.share]

    def forget(self) -> cython.void:
        """From an empty place on, each entry that stays moves up into any gap before it."""
        level: uint32_t = fair_level(self.held, self.room // 2)
        start: uint64_t = 0
        while self.entries[start].value:
            start += 1
        at: uint64_t
        for at in range(start, start + self.mask + 1):
            entry: Entry = self.entries[at & self.mask]
            if not entry.value:
                continue
            self.entries[at & self.mask] = Entry(0, cython.NULL, 0, 0, 0)
            age: uint32_t = self.clocks[entry.share] - entry.used
            if self.held[entry.share] <= level or age < level:
                self.place_of(entry.key)[0] = entry
                continue
            Py_XDECREF(entry.value)
            self.held[entry.share] -= entry.size
            self.size -= entry.size
            self.count -= 1
            self.forgotten += 1

    def grow(self) -> cython.int:
        old: Block = self.block
        self.block = Block(2 * (self.mask + 1) * cython.sizeof(Entry))
        self.entries = cython.cast(cython.pointer[Entry], self.block.start)
        entries: cython.pointer[Entry] = cython.cast(cython.pointer[Entry], old.start)
        old_size, self.mask = self.mask + 1, 2 * self.mask + 1
        at: uint64_t
        for at in range(old_size):
            if entries[at].value:
                self.place_of(entries[at].key)[0] = entries[at]
        return 0

    def place_of(self, key: uint64_t) -> cython.pointer[Entry]:
        """Its entry, or the empty one that it would take."""
        at: uint64_t = key & self.mask
        while self.entries[at].value and self.entries[at].key != key:
            at = (at + 1) & self.mask
        return self.entries + at
