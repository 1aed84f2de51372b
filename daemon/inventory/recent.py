"""A dictionary that forgets. It is linearly probed, since Python's misses the cache thrice."""

from typing import Any

import cython
from cython.cimports.cpython.ref import Py_INCREF, Py_XDECREF, PyObject
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.inventory.recent import Entry
from cython.cimports.nidsd.features.native.memory import Block

FIRST_SIZE = 256


@cython.final
@cython.no_gc
@cython.cclass
class Recent:
    """At most `capacity` values, by hashes. The half used least lately is forgotten at once."""

    def __init__(self, capacity: int) -> None:
        self.block = Block(FIRST_SIZE * cython.sizeof(Entry))
        self.entries = cython.cast(cython.pointer[Entry], self.block.start)
        self.mask, self.half = FIRST_SIZE - 1, capacity // 2
        self.count = self.used = 0

    def __dealloc__(self) -> None:
        at: uint64_t
        for at in range(self.mask + 1 if self.entries else 0):
            Py_XDECREF(self.entries[at].value)

    def get(self, key: uint64_t) -> Any:
        entry: cython.pointer[Entry] = self.place_of(key)
        if not entry.value:
            return None
        value = cython.cast(object, entry.value)
        if not entry.key & 1:
            self.put(key, value)
        return value

    def put(self, key: uint64_t, value: object) -> cython.int:
        if self.used >= self.half:
            self.rebuild(self.mask + 1, True)
        elif 2 * self.count > self.mask + 1:
            self.rebuild(2 * (self.mask + 1), False)
        entry: cython.pointer[Entry] = self.place_of(key)
        self.count += not entry.value
        self.used += not entry.key & 1
        Py_INCREF(value)
        Py_XDECREF(entry.value)
        entry[0] = Entry(key | 1, cython.cast(cython.pointer[PyObject], value))
        return 0

    def rebuild(self, size: uint64_t, forgets: cython.bint) -> cython.int:
        old: Block = self.block
        self.block = Block(size * cython.sizeof(Entry))
        self.entries = cython.cast(cython.pointer[Entry], self.block.start)
        entries: cython.pointer[Entry] = cython.cast(cython.pointer[Entry], old.start)
        old_size, self.mask = self.mask + 1, size - 1
        at: uint64_t
        for at in range(old_size):
            if forgets and not entries[at].key & 1:
                Py_XDECREF(entries[at].value)
            elif entries[at].value:
                self.place_of(entries[at].key)[0] = Entry(
                    entries[at].key - forgets, entries[at].value
                )
        if forgets:
            self.count, self.used = self.used, 0
        return 0

    def place_of(self, key: uint64_t) -> cython.pointer[Entry]:
        """Its entry, or the empty one that it would take."""
        at: uint64_t = key >> 1 & self.mask
        while self.entries[at].value and (self.entries[at].key ^ key) >> 1:
            at = (at + 1) & self.mask
        return self.entries + at
