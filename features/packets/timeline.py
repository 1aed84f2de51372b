"""Packets and bytes over time, in a fixed number of bins that widen as the capture goes on."""

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.features.native.primitives import UInt64Matrix
from cython.cimports.nidsd.features.packets.batches import Packet, Packets, is_arp

BINS = cython.declare(cython.int, 256)


@cython.final
@cython.cclass
class Timeline:
    """A histogram of traffic over steady time. `start` less `skew` is the first packet's stamp."""

    start = cython.declare(int64_t, visibility="readonly")
    skew = cython.declare(int64_t, visibility="readonly")
    last = cython.declare(int64_t, visibility="readonly")
    width = cython.declare(int64_t, visibility="readonly")
    bins: UInt64Matrix

    def __init__(self) -> None:
        self.bins = np.zeros((2, BINS), dtype=np.uint64)

    def add(self, packets: Packets, count: cython.Py_ssize_t) -> None:
        index: cython.Py_ssize_t
        for index in range(count):
            packet: cython.pointer[Packet] = packets.items + index
            if is_arp(cython.address(packet.tuple)):
                continue
            if not self.width:
                self.start, self.skew, self.width = packet.time, packet.skew, 1000
            self.last = max(self.last, packet.time)
            while self.last - self.start >= BINS * self.width:
                self.widen()
            place: int64_t = max(packet.time - self.start, 0) // self.width
            self.bins[0, place] += 1
            self.bins[1, place] += packet.frame

    def widen(self) -> None:
        halved = np.asarray(self.bins).reshape(2, -1, 2).sum(axis=2)
        self.bins = np.hstack([halved, np.zeros_like(halved)])
        self.width *= 2

    def totals(self) -> list[list[int]]:
        """Packets in each bin so far, and bytes."""
        used = (self.last - self.start) // self.width + 1 if self.width else 0
        return np.asarray(self.bins)[:, :used].tolist()
