# cython: legacy_implicit_noexcept=True
"""Removes a packet that has just been seen at another tap.

A tap is an interface, and where the capture tells it, the way in or out. A packet repeated at
one tap stays: it was sent again, as floods do on purpose. The hop limit and the link layer are
not compared, so a packet that is routed or bridged through counts once.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import Packet, Packets
from cython.cimports.nidsd.features.packets.duplicates import Sighting

# A packet may wait this long in the gateway's queues; the table spans it at 130,000 packets/s.
MEMORY = cython.declare(int64_t, SECOND // 2)
QUICK = cython.declare(int64_t, SECOND // 1000)  # sooner than a sender's timer would repeat it
BUCKETS = cython.declare(cython.int, 16384)
WAYS = cython.declare(cython.int, 4)


@cython.cfunc
@cython.nogil
def fingerprint(packet: cython.pointer[Packet]) -> uint64_t:
    numbers: uint64_t = cython.cast(uint64_t, packet.sequence) << 32 | packet.acknowledged
    details: uint64_t = cython.cast(uint64_t, packet.payload) << 16 | packet.identifier
    details = (details << 8 | packet.flags | packet.icmp_type) << 1 | packet.direction
    return scramble(scramble(packet.hash ^ numbers) ^ details)


@cython.final
@cython.cclass
class Duplicates:
    """A filter that remembers recent packets by fingerprint, and drops their copies."""

    def __init__(self) -> None:
        self.expected = False
        self.count = 0
        self.quick_repeats = 0  # they stay, but many suggest that one tap is really several
        self.forget()

    def forget(self) -> None:
        self.block = Block(BUCKETS * WAYS * cython.sizeof(Sighting))
        self.sightings = cython.cast(cython.pointer[Sighting], self.block.start)

    def remove(self, packets: Packets, first: cython.Py_ssize_t) -> None:
        """Check the packets from `first` on. Costs nothing until duplicates are `expected`."""
        if not self.expected:
            return
        kept: cython.Py_ssize_t = first
        index: cython.Py_ssize_t
        with cython.nogil:
            for index in range(first, packets.count):
                if not self.seen_elsewhere(packets.items + index):
                    packets.items[kept] = packets.items[index]
                    kept += 1
        self.count += packets.count - kept
        packets.count = kept

    def seen_elsewhere(self, packet: cython.pointer[Packet]) -> cython.bint:
        mark: uint64_t = fingerprint(packet)
        bucket: cython.pointer[Sighting] = self.sightings + mark % BUCKETS * WAYS
        chosen: cython.pointer[Sighting] = bucket
        way: cython.int
        for way in range(WAYS):
            if bucket[way].tag == mark >> 32 and -MEMORY < packet.time - bucket[way].time < MEMORY:
                if bucket[way].tap != packet.tap:
                    return True
                self.quick_repeats += packet.time - bucket[way].time < QUICK
                chosen = bucket + way
                break
            if bucket[way].time < chosen.time:
                chosen = bucket + way
        chosen[0] = Sighting(packet.time, mark >> 32, packet.tap)
        return False
