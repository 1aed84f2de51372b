"""The same traffic as another network might have carried it, to widen a training set."""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.native.primitives import scramble
from cython.cimports.nidsd.features.packets.batches import NO_TIME, Address, Packet, Packets


@cython.final
@cython.cclass
class Variation:
    """A transform of packets, for data augmentation.

    Times are multiplied by `stretch`. A `half` of 1 or -1 keeps one direction of each pair.
    Unless `has_statuses`, it is as if the payload of every answer had been cut off.
    """

    stretch: cython.double
    half: cython.int
    has_statuses: cython.bint
    salt: uint64_t
    origin: int64_t
    shift: int64_t
    latest: int64_t

    def __init__(self, stretch: float = 1, half: int = 0, has_statuses: bool = True) -> None:
        self.stretch, self.half, self.has_statuses = stretch, half, has_statuses

    def begin_again(self) -> None:
        """The packets that follow come after those so far, and make flows of their own."""
        self.shift = self.latest - self.origin
        self.salt = scramble(self.salt + 1)

    def apply(self, packets: Packets, first: cython.Py_ssize_t) -> None:
        kept: cython.Py_ssize_t = first
        index: cython.Py_ssize_t
        for index in range(first, packets.count):
            packet: cython.pointer[Packet] = packets.items + index
            if self.half and self.half != heading(packet.tuple.address):
                continue
            if packet.time != NO_TIME:
                self.origin = self.origin or packet.time
                since: cython.double = min((packet.time - self.origin) * self.stretch, 1e17)
                packet.time = max(self.origin + self.shift + cython.cast(int64_t, since), 0)
                self.latest = packet.time
            packet.hash ^= self.salt
            packet.status *= self.has_statuses
            packets.items[kept] = packet[0]
            kept += 1
        packets.count = kept


@cython.cfunc
def heading(ends: cython.pointer[Address]) -> cython.int:
    return 1 if ends[0].high ^ ends[0].low < ends[1].high ^ ends[1].low else -1
