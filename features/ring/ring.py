# cython: legacy_implicit_noexcept=True
"""The ring of recent frames.

One thread adds and another collects. Each holds the GIL while it touches the lanes, and runs no
Python code meanwhile, so there is no other lock.
"""

from ipaddress import IPv4Address, IPv6Address
from typing import Any

import cython
from cython.cimports.libc.stdint import int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from cython.cimports.libc.stdlib import qsort
from cython.cimports.libc.string import memcpy
from cython.cimports.nidsd.features.names.claims import is_discovery
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import (
    WritableBytes,
    be64,
    prefetch_all,
    scramble,
)
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import (
    NO_TIME,
    Frame,
    Frames,
    Packet,
    Packets,
    hash_address,
    is_arp,
)
from cython.cimports.nidsd.features.ring.lanes import CHUNK, Chunk, Lanes
from cython.cimports.nidsd.features.ring.matching import IF_BRIEF, MATCH, Head, Hit, Matcher, Record
from cython.cimports.nidsd.features.ring.pairs import Pairs

from nidsd.features.addresses import Address
from nidsd.features.ring.selection import HEAD, WHOLE, Selection

RING_BYTES = 32 << 20
MAX_CAPTURED = cython.declare(uint32_t, WHOLE)
MAX_HITS = cython.declare(cython.int, 65_536)  # frames that one collection chooses among
MAX_RECEIVERS = 1024
AHEAD = cython.declare(cython.int, 4)  # chunks, by which a search prefetches
HEAD_BYTES = cython.declare(uint32_t, HEAD.size)


@cython.cfunc
@cython.nogil
def is_claim(packet: cython.pointer[Packet]) -> cython.bint:
    """Whether it is of ARP, neighbour discovery or DHCP, whose addresses say little."""
    if packet.tuple.protocol == wire.IP_UDP:
        return packet.tuple.port[0] in (67, 547) or packet.tuple.port[1] in (67, 547)
    return is_arp(cython.address(packet.tuple)) or is_discovery(packet)


@cython.cfunc
@cython.nogil
def compare(one: cython.p_const_void, other: cython.p_const_void) -> cython.int:  # type: ignore[name-defined]
    first: cython.pointer[Hit] = cython.cast(cython.pointer[Hit], one)
    second: cython.pointer[Hit] = cython.cast(cython.pointer[Hit], other)
    if first.time != second.time:
        return -1 if first.time < second.time else 1
    return cython.cast(int32_t, first.serial - second.serial)


@cython.final
@cython.cclass
class PacketRing:
    """A copy of each recent frame that holds a packet. Its times are as captured."""

    unread = cython.declare(int64_t, visibility="public")  # bytes added since it was last set to 0
    lanes: Lanes
    pairs: Pairs
    hit_block: Block
    hits: cython.pointer[Hit]
    interface_block: Block
    seed: uint64_t
    serial: uint32_t
    latest: int64_t

    def __init__(self, seed: int = 0, size: int = RING_BYTES) -> None:
        self.seed, self.lanes, self.pairs = seed, Lanes(size), Pairs()
        self.hit_block = Block(MAX_HITS * cython.sizeof(Hit))
        self.hits = cython.cast(cython.pointer[Hit], self.hit_block.start)
        self.interface_block = Block((1 << 16) * cython.sizeof(uint16_t))

    def decode(self, decoder: Any, frames: Frames, packets: Packets) -> None:
        """Have the frames decoded, and keep them.

        A packet does not say which frame it came from, and a field for that would cost every run.
        So the frames' interfaces, which the decoder only copies, hold their indices meanwhile.
        """
        if frames.count > 1 << 16:
            raise ValueError("the batch has too many frames to number")
        interfaces = cython.cast(cython.pointer[uint16_t], self.interface_block.start)
        first: cython.Py_ssize_t = packets.count
        index: cython.Py_ssize_t
        for index in range(frames.count):
            interfaces[index], frames.items[index].interface = frames.items[index].interface, index
        decoder.decode(frames, packets)
        previous: cython.int = -1
        for index in range(first, packets.count):
            packet: cython.pointer[Packet] = packets.items + index
            if packet.interface != previous:  # an aggregate holds several packets
                self.add(frames, frames.items + packet.interface, packet)
            previous, packet.interface = packet.interface, interfaces[packet.interface]
        for index in range(frames.count):
            frames.items[index].interface = interfaces[index]

    def collect(
        self, selection: Selection, span: tuple[int, int], room: int64_t, with_latest: cython.bint
    ) -> tuple[bytes, int]:
        """The frames of that span, both ends included, and how many more had no room.

        The earliest are taken, or `with_latest`, the earliest and the latest in equal parts.
        """
        matcher, out = Matcher(selection), bytearray(max(room, 1))
        view: WritableBytes = out
        found: cython.int = self.find(matcher, span[0], span[1])
        count: cython.int = min(found, MAX_HITS)
        qsort(self.hits, count, cython.sizeof(Hit), compare)
        late: cython.int = count
        late_bytes: int64_t = 0
        while with_latest and late and 2 * (late_bytes + self.hits[late - 1].size) <= room:
            late -= 1
            late_bytes += self.hits[late].size
        used: int64_t = 0
        at: cython.int = 0
        while at < late and used + self.hits[at].size + late_bytes <= room:
            used += self.copy(self.hits + at, cython.address(view[used]))
            at += 1
        left_out: cython.int = found - count + late - at
        for at in range(late, count):
            used += self.copy(self.hits + at, cython.address(view[used]))
        return bytes(view[:used]), left_out

    def receivers(self, selection: Selection, span: tuple[int, int]) -> list[Address]:
        """The hosts that those frames went to, up to MAX_RECEIVERS of each IP version."""
        record, matcher = cython.declare(Record), Matcher(selection)
        fours, sixes = set[int](), set[int]()
        at: cython.int
        for at in range(min(self.find(matcher, span[0], span[1]), MAX_HITS)):
            self.read_record(self.hits[at].place, cython.address(record))
            numbers = fours if record.tuple.version == 4 else sixes
            high: object = record.tuple.address[1].high
            if len(numbers) < MAX_RECEIVERS:
                numbers.add(high << 64 | record.tuple.address[1].low)  # type: ignore[operator]
        return [*map(IPv4Address, sorted(fours)), *map(IPv6Address, sorted(sixes))]

    @cython.cfunc
    @cython.exceptval(-1)
    def add(
        self, frames: Frames, frame: cython.pointer[Frame], packet: cython.pointer[Packet]
    ) -> cython.int:
        record = cython.declare(Record)
        record.captured = min(frame.captured, MAX_CAPTURED, frames.data.shape[0] - frame.offset)
        data = cython.cast(cython.pointer[uint8_t], cython.address(frames.data[frame.offset]))
        self.latest = self.latest if frame.time == NO_TIME else frame.time
        self.serial += 1
        record.time, record.serial, record.mac = self.latest, self.serial, packet.mac
        record.length, record.link = max(frame.length, frame.captured), frame.link
        record.tuple, record.is_claim = packet.tuple, is_claim(packet)
        sender: uint64_t = hash_address(self.seed, packet.tuple.address)
        receiver: uint64_t = hash_address(self.seed, packet.tuple.address + 1)
        if record.is_claim:  # so a spoofer shares no lane with the address that it takes
            sender = scramble(sender ^ packet.mac)
        record.pair = scramble(sender + receiver)
        size: uint32_t = cython.sizeof(Record) + record.captured
        lane: cython.int = self.pairs.lane_of(record.pair, sender, receiver, record.time, size)
        self.lanes.begin(lane, record.time)
        head = cython.cast(cython.pointer[uint8_t], cython.address(record))
        self.lanes.write(lane, head, cython.sizeof(Record))
        self.lanes.write(lane, data, record.captured)
        self.unread += size
        return 0

    @cython.cfunc
    def find(self, matcher: Matcher, since: int64_t, until: int64_t) -> cython.int:
        """Returns how many frames match. The first MAX_HITS that it meets are in `hits`."""
        record = cython.declare(Record)
        found: cython.int = 0
        number: int32_t
        for number in range(1, self.lanes.count):
            chunk: cython.pointer[Chunk] = self.lanes.chunks + number
            if number + AHEAD < self.lanes.count and chunk[AHEAD].latest >= since:
                prefetch_all(self.lanes.data + (number + AHEAD) * CHUNK, CHUNK)
            offset: uint32_t = chunk.first if chunk.latest >= since else chunk.used
            while offset < chunk.used:
                place: uint32_t = number * CHUNK + offset
                self.read_record(place, cython.address(record))
                offset += cython.sizeof(Record) + record.captured
                if since <= record.time <= until and self.fits(
                    matcher, place, cython.address(record)
                ):
                    size: uint32_t = HEAD_BYTES + record.captured
                    if found < MAX_HITS:
                        self.hits[found] = Hit(record.time, record.serial, place, size)
                    found += 1
        return found

    @cython.cfunc
    def fits(
        self, matcher: Matcher, place: uint32_t, record: cython.pointer[Record]
    ) -> cython.bint:
        receiver_mac: uint64_t = 0
        start = cython.cast(cython.pointer[uint8_t], cython.address(receiver_mac))
        if record.is_claim and record.link == wire.LINK_ETHERNET and record.captured >= 8:
            self.lanes.read(place, cython.sizeof(Record), start, 8)
        match: cython.int = matcher.match(record, be64(start) >> 16)
        return match == MATCH or (match == IF_BRIEF and self.pairs.is_brief(record.pair))

    @cython.cfunc
    def read_record(self, place: uint32_t, record: cython.pointer[Record]) -> cython.void:
        out = cython.cast(cython.pointer[uint8_t], record)
        self.lanes.read(place, 0, out, cython.sizeof(Record))

    @cython.cfunc
    def copy(self, hit: cython.pointer[Hit], out: cython.pointer[uint8_t]) -> uint32_t:
        record = cython.declare(Record)
        self.read_record(hit.place, cython.address(record))
        head: Head = Head(record.time, record.captured, record.length, record.link)
        memcpy(out, cython.address(head), HEAD_BYTES)
        self.lanes.read(hit.place, cython.sizeof(Record), out + HEAD_BYTES, record.captured)
        return hit.size
