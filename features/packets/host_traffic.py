"""One host's real traffic, to be mixed into another capture under another address."""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets import batches
from cython.cimports.nidsd.features.packets.batches import Address, Host, Packet, Packets
from cython.cimports.nidsd.features.packets.hosts import host_from

from nidsd.features import addresses

MIXED_IN = batches.MIXED_IN
MAX_PACKETS = 100_000  # that are kept
LONGEST_GAP = cython.declare(int64_t, 2 * SECOND)  # so that the host is busy whenever it is needed
DOCUMENTATION_PREFIX = cython.declare(uint64_t, 0x2001_0DB8 << 32)


@cython.final
@cython.cclass
class HostTraffic:
    """A loop of the packets that one host sent and received, with its silences cut short."""

    packets: Packets
    own: Host
    stamp: int64_t  # of the latest packet recorded
    length: int64_t
    # Of the playing.
    alias: Host
    as_server: cython.bint
    origin: int64_t
    position: cython.Py_ssize_t
    salt: uint64_t

    def __init__(self, host: addresses.Address) -> None:
        self.packets = Packets(MAX_PACKETS)
        self.own = host_from(host)

    def __len__(self) -> int:
        return self.packets.count

    def record(self, packets: Packets, first: cython.Py_ssize_t) -> None:
        """Keep the host's packets, and leave none in the batch. It is a meter's `alter`."""
        index: cython.Py_ssize_t
        for index in range(first, packets.count):
            packet: cython.pointer[Packet] = packets.items + index
            if self.end_of(packet) >= 0 and self.packets.count < self.packets.capacity:
                self.length += min(max(packet.time - self.stamp, 0), LONGEST_GAP)
                self.stamp, packet.time = packet.time, self.length
                self.packets.items[self.packets.count] = packet[0]
                self.packets.count += 1
        packets.count = first

    def begin(self, alias: addresses.Address, time: int, as_server: bool) -> None:
        """Play it from this time on. As a server, `alias` gets the requests that the host made."""
        self.alias, self.as_server, self.origin = host_from(alias), as_server, time
        self.position, self.salt = 0, scramble(1 + as_server)

    def play(self, into: Packets, count: cython.Py_ssize_t) -> None:
        """Append the next packets."""
        if not self.packets.count or into.count + count > into.capacity:
            raise ValueError("there are no packets, or no room for them")
        for _ in range(count):
            packet: cython.pointer[Packet] = into.items + into.count
            packet[0] = self.packets.items[self.position]
            own: cython.int = self.end_of(packet)
            peer: Address = packet.tuple.address[1 - own]
            if self.alias.version != self.own.version:
                is_six: cython.bint = self.alias.version == 6
                peer.low &= 0xFFFF_FFFF
                peer.high = DOCUMENTATION_PREFIX | peer.low if is_six else 0
            packet.tuple.address[own ^ self.as_server] = self.alias.address
            packet.tuple.address[1 - own ^ self.as_server] = peer
            packet.tuple.version = self.alias.version
            packet.time += self.origin
            packet.hash ^= self.salt
            packet.note = packet.mac = 0
            packet.interface = batches.MIXED_IN
            into.count += 1
            self.position = (self.position + 1) % self.packets.count
            if not self.position:
                self.origin += self.length
                self.salt = scramble(self.salt)

    @cython.cfunc
    def end_of(self, packet: cython.pointer[Packet]) -> cython.int:
        """Which end the host is, or -1."""
        end: cython.int
        for end in range(0 if batches.is_arp(cython.address(packet.tuple)) else 2):
            host: Host = batches.host_of(cython.address(packet.tuple), end)
            if batches.same_host(cython.address(host), cython.address(self.own)):
                return end
        return -1
