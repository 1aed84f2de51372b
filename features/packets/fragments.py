# cython: legacy_implicit_noexcept=True
"""Gives a later fragment the tuple of its datagram's first fragment.

Nothing is reassembled. A datagram is remembered for 30 s, as Linux does, or until newer ones
take its place; its later fragments then make a portless flow.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets.batches import Packet
from cython.cimports.nidsd.features.packets.fragments import Datagram

BUCKETS = cython.declare(cython.int, 4096)
WAYS = cython.declare(cython.int, 4)
LIFETIME = cython.declare(int64_t, 30 * SECOND)


@cython.final
@cython.cclass
class Fragments:
    """A set-associative hash table of the tuples of recent first fragments."""

    def __init__(self) -> None:
        self.block = Block(BUCKETS * WAYS * cython.sizeof(Datagram))
        self.datagrams = cython.cast(cython.pointer[Datagram], self.block.start)

    def remember(self, key: uint64_t, first: cython.pointer[Packet]) -> cython.void:
        bucket: cython.pointer[Datagram] = self.datagrams + key % BUCKETS * WAYS
        chosen: cython.pointer[Datagram] = bucket
        way: cython.int
        for way in range(WAYS):
            if bucket[way].key == key:
                chosen = bucket + way
                break
            if bucket[way].until < chosen.until:
                chosen = bucket + way
        chosen[0] = Datagram(key, first.time + LIFETIME, first.tuple, first.outer)

    def restore(self, key: uint64_t, later: cython.pointer[Packet]) -> cython.void:
        bucket: cython.pointer[Datagram] = self.datagrams + key % BUCKETS * WAYS
        way: cython.int
        for way in range(WAYS):
            if bucket[way].key == key and later.time < bucket[way].until:
                later.tuple = bucket[way].tuple
                later.outer = bucket[way].outer
