# cython: legacy_implicit_noexcept=True
"""Gives a later fragment the ports of its datagram's first fragment.

Nothing is reassembled. A datagram is remembered for 30 s, as Linux does, or until newer ones
take its place; its later fragments then make a portless flow.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.memory import Block
from cython.cimports.nidsd.features.native import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import Packet, hash_address
from cython.cimports.nidsd.features.packets.fragments import Datagram

BUCKETS = cython.declare(cython.int, 4096)
WAYS = cython.declare(cython.int, 4)
LIFETIME = cython.declare(int64_t, 30 * SECOND)


@cython.cfunc
@cython.nogil
def hash_datagram(seed: uint64_t, packet: cython.pointer[Packet], identifier: uint64_t) -> uint64_t:
    seed = hash_address(seed, cython.address(packet.tuple.address[0]))
    seed = hash_address(seed, cython.address(packet.tuple.address[1]))
    return scramble(seed ^ (identifier << 8 | packet.tuple.protocol))


@cython.final
@cython.cclass
class Fragments:
    def __init__(self, seed: int) -> None:
        self.block = Block(BUCKETS * WAYS * cython.sizeof(Datagram))
        self.datagrams = cython.cast(cython.pointer[Datagram], self.block.start)
        self.seed = seed

    def remember(self, first: cython.pointer[Packet], identifier: uint32_t) -> cython.void:
        key: uint64_t = hash_datagram(self.seed, first, identifier)
        bucket: cython.pointer[Datagram] = self.datagrams + key % BUCKETS * WAYS
        chosen: cython.pointer[Datagram] = bucket
        way: cython.int
        for way in range(WAYS):
            if bucket[way].hash == key:
                chosen = bucket + way
                break
            if bucket[way].until < chosen.until:
                chosen = bucket + way
        chosen.hash = key
        chosen.until = first.time + LIFETIME
        chosen.port = first.tuple.port

    def restore_ports(self, later: cython.pointer[Packet], identifier: uint32_t) -> cython.void:
        key: uint64_t = hash_datagram(self.seed, later, identifier)
        bucket: cython.pointer[Datagram] = self.datagrams + key % BUCKETS * WAYS
        way: cython.int
        for way in range(WAYS):
            if bucket[way].hash == key and later.time < bucket[way].until:
                later.tuple.port = bucket[way].port
