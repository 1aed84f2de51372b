# cython: legacy_implicit_noexcept=True
"""Gives a packet its note, as it is decoded.

Packets lose their bytes before they are put in order, so each carries only the serial of its note,
and the notes wait in a ring. A message that TCP has cut is joined, if its segments come in order.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t
from cython.cimports.libc.string import memcpy
from cython.cimports.nidsd.features.names import notes, reader
from cython.cimports.nidsd.features.names.dhcp import read_dhcp
from cython.cimports.nidsd.features.names.dns import read_dns, read_mdns
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.names.reader import MAX_MESSAGE, PARTIALS, Partial
from cython.cimports.nidsd.features.names.tls import read_hello
from cython.cimports.nidsd.features.names.web import read_request
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u16

RING = cython.declare(uint32_t, 32_768)


@cython.final
@cython.cclass
class NameReader:
    """The parsers of names, the messages that are not whole yet, and the latest notes."""

    def __init__(self) -> None:
        ring: Block = Block(RING * cython.sizeof(Note))
        messages: Block = Block(PARTIALS * MAX_MESSAGE)
        self.blocks = [ring, messages]
        self.ring = cython.cast(cython.pointer[Note], ring.start)
        self.messages = cython.cast(cython.pointer[uint8_t], messages.start)
        self.joined = Cursor()
        self.joined.data = messages.mapping
        self.serial = self.first_serial = 1
        self.read_count = self.malformed = self.cut_short = self.overtaken = 0

    def counts(self) -> dict[str, int]:
        """Messages, by what came of them."""
        lost = {"malformed": self.malformed, "cut_short": self.cut_short, "late": self.overtaken}
        return {"read": self.read_count, **lost}

    def rewind(self) -> None:
        """When no packet waits. Most of the ring is then never touched."""
        self.first_serial = self.serial

    def read(
        self, cursor: Cursor, packet: cython.pointer[Packet], protocol: cython.int
    ) -> uint32_t:
        """The cursor spans the payload. Returns the serial of its note, or 0."""
        note: cython.pointer[Note] = self.ring + (self.serial - self.first_serial) % RING
        note.serial = note.size = 0
        if packet.tuple.protocol == wire.IP_TCP:
            outcome: cython.int = self.join(cursor, packet, protocol, note)
        else:
            outcome = parse(cursor, protocol, note, False)
        if protocol == reader.TLS and note.size:  # the name need not wait for the hello's end
            outcome = notes.SERVER_NAME
        self.malformed += outcome == notes.MALFORMED
        self.cut_short += outcome == notes.INCOMPLETE
        if not notes.NOTHING < outcome < notes.CONTACT:
            return 0
        note.kind, note.serial = outcome, self.serial
        self.serial += 1
        self.read_count += 1
        return note.serial

    def join(
        self,
        cursor: Cursor,
        packet: cython.pointer[Packet],
        protocol: cython.int,
        note: cython.pointer[Note],
    ) -> cython.int:
        """The last segment changes nothing here, so its copy from another tap reads the same."""
        partial: cython.pointer[Partial] = reader.continued_by(self, packet)
        start: int64_t = cursor.at
        held: int64_t = partial.size if partial else 0
        size: int64_t = min(cursor.captured_end - start, MAX_MESSAGE - held)
        outcome: cython.int = notes.INCOMPLETE
        may_wait: cython.bint = size == packet.payload and held + size < MAX_MESSAGE
        if not held:
            cursor.captured_end = start + size
            outcome = parse(cursor, protocol, note, may_wait)
        if outcome != notes.INCOMPLETE or size <= 0:
            return outcome
        if not partial:
            ways: cython.pointer[Partial] = reader.ways_of(self, packet)
            partial, ways.turn = ways + ways.turn, (ways.turn + 1) % reader.WAYS
        number: int64_t = partial - cython.address(self.partials[0])
        place: int64_t = number * MAX_MESSAGE
        last_byte: cython.p_void = cython.cast(
            cython.p_void, cython.address(cursor.data[start + size - 1])
        )
        memcpy(self.messages + place + held, cython.cast(cython.p_char, last_byte) - size + 1, size)
        if held:
            self.joined.at, self.joined.captured_end = place, place + held + size
            outcome = parse(self.joined, protocol, note, may_wait)
        if outcome != notes.INCOMPLETE:
            return outcome
        partial.stream, partial.sequence = packet.hash + packet.direction, packet.sequence + size
        partial.size, partial.protocol = held + size, protocol
        self.tags[number] = reader.tag_of(packet, partial.sequence)
        return notes.NOTHING if size == packet.payload else notes.INCOMPLETE

    def note_of(self, serial: uint32_t) -> cython.pointer[Note]:
        """NULL if later notes have taken its place."""
        note: cython.pointer[Note] = self.ring + (serial - self.first_serial) % RING
        self.overtaken += note.serial != serial
        return note if note.serial == serial else cython.NULL


@cython.cfunc
@cython.nogil
def parse(
    cursor: Cursor, protocol: cython.int, note: cython.pointer[Note], may_wait: cython.bint
) -> cython.int:
    """`may_wait` if a further segment can be joined to this."""
    notes.clear(note)
    if protocol == reader.TLS:
        return read_hello(cursor, note)
    if protocol == reader.HTTP:
        return read_request(cursor, note)
    if protocol == reader.MDNS:
        return read_mdns(cursor, note)
    if protocol == reader.DHCP:
        return read_dhcp(cursor, note)
    if protocol != reader.DNS_IN_TCP:
        return read_dns(cursor, note)
    goes_on: cython.bint = may_wait and not lacks(cursor, 2) and lacks(cursor, 2 + u16(cursor, 0))
    cursor.at += 2
    outcome: cython.int = read_dns(cursor, note)
    return notes.INCOMPLETE if goes_on and outcome == notes.ANSWER and not note.count else outcome
