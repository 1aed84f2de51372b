# cython: legacy_implicit_noexcept=True
"""Messages that TCP or QUIC has cut, joined from segments that come in any order, or repeat.

A segment that comes before its message's first is known by lying just past its client's SYN. A
message that has been read stays until its place is needed, so a copy of a segment reads the same.
Room is taken from the sender that has the most, so a noisy host displaces only its own messages.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.string import memchr, memcpy, memset
from cython.cimports.nidsd.features.names import partials
from cython.cimports.nidsd.features.names.partials import MAX_MESSAGE, PARTIALS, WAYS, Partial
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets.batches import Packet
from cython.cimports.nidsd.features.packets.cursor import Cursor, bytes_at

PATIENCE = cython.declare(int64_t, 10 * SECOND)  # after such a silence, its place counts as free
FREE = cython.declare(cython.int, 1000)  # above any crowding


@cython.final
@cython.cclass
class Partials:
    """The table of partial messages, in 4 MiB. `joined` spans the one last added to."""

    def __init__(self) -> None:
        self.block = Block(2 * PARTIALS * MAX_MESSAGE)
        self.messages = cython.cast(cython.pointer[uint8_t], self.block.start)
        self.joined = Cursor()
        self.joined.data = self.block.mapping

    def of_stream(
        self, packet: cython.pointer[Packet], direction: cython.int
    ) -> cython.pointer[Partial]:
        """The message of the packet's flow in that direction, or NULL."""
        ways: cython.pointer[Partial] = self.tables.partials + partials.first_way(packet)
        way: cython.int
        for way in range(WAYS):
            if ways[way].stream == packet.hash + direction:
                return ways + way
        return cython.NULL

    def is_answer(self, packet: cython.pointer[Packet]) -> cython.bint:
        """Whether the other end of its flow has lately sent a part of a message."""
        other: cython.pointer[Partial] = self.of_stream(packet, 1 - packet.direction)
        return other != cython.NULL and -PATIENCE < packet.time - other.time < PATIENCE

    def place_of(self, partial: cython.pointer[Partial]) -> int64_t:
        return partial - cython.address(self.tables.partials[0])

    def continued_by(self, packet: cython.pointer[Packet]) -> cython.pointer[Partial]:
        """The message in which the segment begins, or NULL."""
        partial: cython.pointer[Partial] = self.of_stream(packet, packet.direction)
        if not partial:
            return cython.NULL
        offset: uint32_t = partials.first_byte_of(packet) - partial.start
        reach: uint32_t = MAX_MESSAGE if partial.is_awaited else partial.end
        return partial if offset < reach else cython.NULL

    def take_opening(self, packet: cython.pointer[Packet]) -> uint32_t:
        """How many bytes are missing before this, if it is its client's first segment to come."""
        tags: cython.pointer[uint32_t] = self.tables.openings + partials.first_opening(packet)
        missing: uint32_t = MAX_MESSAGE
        way: cython.int
        for way in range(WAYS):  # all, since a SYN may have been repeated
            offset: uint32_t = partials.tag_of(packet, partials.first_byte_of(packet)) - tags[way]
            if offset < MAX_MESSAGE:
                missing, tags[way] = min(missing, offset), 0
        return missing if missing < MAX_MESSAGE else 0

    def begin(self, packet: cython.pointer[Packet], start: uint32_t) -> cython.pointer[Partial]:
        """An empty message for the packet's stream, in place of any that the stream has."""
        ways: cython.pointer[Partial] = self.tables.partials + partials.first_way(packet)
        sender: uint64_t = packet.tuple.address[0].low ^ packet.tuple.address[0].high
        new: Partial = Partial(
            packet.hash + packet.direction, packet.mac, sender, packet.time, start, 0, 0, True
        )
        way: cython.int = way_for(ways, cython.address(new))
        ways[way] = new
        self.tables.tags[partials.first_way(packet) + way] = partials.tag_of(packet, start)
        return ways + way

    def add(
        self, partial: cython.pointer[Partial], segment: Cursor, offset: int64_t, time: int64_t
    ) -> cython.bint:
        """The segment must begin within the message. False if it lies beyond a gap."""
        size: int64_t = min(segment.captured_end - segment.at, MAX_MESSAGE - offset)
        place: int64_t = self.place_of(partial) * 2 * MAX_MESSAGE
        has_come: cython.pointer[uint8_t] = self.messages + place + MAX_MESSAGE
        memcpy(self.messages + place + offset, bytes_at(segment, size), size)
        memset(has_come + partial.end, 0, max(offset - partial.end, 0))
        memset(has_come + offset, 1, size)
        partial.end, partial.time = max(partial.end, offset + size), time
        if offset > partial.size:
            return False
        gap = cython.cast(
            cython.pointer[uint8_t], memchr(has_come + partial.size, 0, partial.end - partial.size)
        )
        partial.size = gap - has_come if gap else partial.end
        self.joined.at, self.joined.captured_end = place, place + partial.size
        return True


@cython.cfunc
@cython.nogil
def way_for(ways: cython.pointer[Partial], new: cython.pointer[Partial]) -> cython.int:
    """Its stream's own, or a free one, or one of the sender with the most. Of those, the oldest."""
    best: cython.int = 0
    most: cython.int = -1
    way: cython.int
    for way in range(WAYS):
        one: cython.pointer[Partial] = ways + way
        if one.stream == new.stream:
            return way
        crowding: cython.int = FREE
        if one.is_awaited and -PATIENCE < new.time - one.time < PATIENCE:
            crowding = kinship(one, new)
            other: cython.int
            for other in range(WAYS):
                crowding += kinship(one, ways + other)
        if crowding > most or (crowding == most and one.time < ways[best].time):
            best, most = way, crowding
    return best


@cython.cfunc
@cython.inline
@cython.nogil
def kinship(one: cython.pointer[Partial], other: cython.pointer[Partial]) -> cython.int:
    """A shared MAC outweighs all shared addresses, which a host can forge at will."""
    return 2 * WAYS + (one.sender == other.sender) if one.mac == other.mac else 0
