# cython: legacy_implicit_noexcept=True
"""Gives a packet its note, as it is decoded.

Packets lose their bytes before they are put in order, so each carries only the serial of its note,
and the notes wait in a ring.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t
from cython.cimports.nidsd.features.names import notes, reader
from cython.cimports.nidsd.features.names.claims import read_claim
from cython.cimports.nidsd.features.names.dhcp import read_dhcp
from cython.cimports.nidsd.features.names.dns import read_dns, read_mdns
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.names.partials import (
    MAX_MESSAGE,
    Partial,
    Partials,
    first_byte_of,
)
from cython.cimports.nidsd.features.names.payloads import read_echo
from cython.cimports.nidsd.features.names.quic import Initials
from cython.cimports.nidsd.features.names.tls import read_hello
from cython.cimports.nidsd.features.names.web import read_request
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u16

RING = cython.declare(uint32_t, 32_768)
SURE_START = cython.declare(cython.int, 32)  # bytes after which a parser knows a hello or a request


@cython.final
@cython.cclass
class NameReader:
    """The parsers of names, the messages that are not whole yet, and the latest notes."""

    def __init__(self, seed: int) -> None:
        ring: Block = Block(RING * cython.sizeof(Note))
        times: Block = Block(RING * cython.sizeof(int64_t))
        self.blocks = [ring, times]
        self.ring = cython.cast(cython.pointer[Note], ring.start)
        self.times = cython.cast(cython.pointer[int64_t], times.start)
        self.partials = Partials()
        self.initials = Initials(self.partials, seed)
        self.serial = self.first_serial = 1
        self.taken_time = self.unchecked = 0
        self.read_count = self.malformed = self.cut_short = self.overtaken = 0

    def counts(self) -> dict[str, int]:
        """Messages, by what came of them."""
        lost = {"malformed": self.malformed, "cut_short": self.cut_short, "late": self.overtaken}
        return {"read": self.read_count, **lost, "over_cap": self.initials.over_cap}

    def rewind(self) -> None:
        """When no packet waits. Most of the ring is then never touched."""
        self.first_serial = self.serial

    def read(
        self, cursor: Cursor, packet: cython.pointer[Packet], protocol: cython.int
    ) -> uint32_t:
        """The cursor spans the payload. Returns the serial of its note, or 0."""
        place: cython.size_t = self.free_place()
        note: cython.pointer[Note] = self.ring + place
        note.serial = note.kind = 0
        if packet.tuple.protocol == wire.IP_TCP:
            outcome: cython.int = self.join(cursor, packet, protocol, note)
        elif protocol == reader.QUIC:
            outcome = self.join_quic(cursor, packet, note)
        else:
            outcome = parse(cursor, protocol, note, False)
        if note.kind and note.size and outcome:
            outcome = note.kind
        self.malformed += outcome == notes.MALFORMED
        self.cut_short += outcome == notes.INCOMPLETE
        self.read_count += notes.NOTHING < outcome < notes.CONTACT and protocol != reader.CLAIM
        outcome = note.kind or outcome  # a hello's name does not wait for its end
        if not notes.NOTHING < outcome < notes.CONTACT:
            return 0
        note.kind, note.serial, self.times[place] = outcome, self.serial, packet.time
        self.serial += 1
        self.unchecked -= self.unchecked > 0
        return note.serial

    def free_place(self) -> cython.size_t:
        """Pass over the notes that still wait, as a quiet source's do while a busy one is read."""
        passed: uint32_t = 0
        while (
            self.serial - self.first_serial >= RING
            and not self.unchecked
            and self.times[(self.serial - self.first_serial) % RING] > self.taken_time
        ):
            self.serial += 1
            passed += 1
            self.unchecked = RING if passed == RING else 0
        return (self.serial - self.first_serial) % RING

    def join(
        self,
        cursor: Cursor,
        packet: cython.pointer[Packet],
        protocol: cython.int,
        note: cython.pointer[Note],
    ) -> cython.int:
        """Read a segment alone, or with the rest of its message. NOTHING while that is awaited."""
        start: int64_t = cursor.at
        size: int64_t = min(cursor.captured_end - start, MAX_MESSAGE)
        is_whole: cython.bint = size == packet.payload
        sequence: uint32_t = first_byte_of(packet)
        missing: uint32_t = self.partials.take_opening(packet)
        partial: cython.pointer[Partial] = self.partials.continued_by(packet)
        is_after_gap: cython.bint = missing > 0
        if partial:
            is_after_gap = sequence - partial.start > partial.size
        cursor.captured_end = start + size
        if protocol != reader.UNKNOWN and (is_after_gap or not partial):
            may_wait: cython.bint = is_whole and size < MAX_MESSAGE
            outcome: cython.int = parse(cursor, protocol, note, may_wait)
            cursor.at = start
            is_sure: cython.bint = size >= SURE_START and protocol != reader.DNS_IN_TCP
            if outcome == notes.INCOMPLETE and (is_sure or not is_after_gap):
                if not may_wait:
                    return outcome
                self.partials.add(self.partials.begin(packet, sequence), cursor, 0, packet.time)
                return notes.NOTHING
            if not is_after_gap or notes.NOTHING < outcome < notes.CONTACT:
                return outcome
        if size <= 0 or not (partial or is_after_gap):
            return notes.NOTHING
        if not partial:
            partial = self.partials.begin(packet, sequence - missing)
        offset: uint32_t = sequence - partial.start
        if not self.partials.add(partial, cursor, offset, packet.time):
            return notes.NOTHING
        may_wait = is_whole and partial.size < MAX_MESSAGE
        protocol = reader.protocol_in_tcp(self.partials.joined, packet, False)
        outcome = parse(self.partials.joined, protocol, note, may_wait) if protocol else 0
        partial.is_awaited = may_wait and outcome == notes.INCOMPLETE
        return notes.NOTHING if partial.is_awaited else outcome

    def join_quic(
        self, cursor: Cursor, packet: cython.pointer[Packet], note: cython.pointer[Note]
    ) -> cython.int:
        """The same for a datagram."""
        failure: cython.int = self.initials.read(cursor, packet)
        partial: cython.pointer[Partial] = self.initials.partial
        if not partial:
            return failure
        may_wait: cython.bint = partial.size < MAX_MESSAGE
        outcome: cython.int = parse(self.partials.joined, reader.QUIC, note, may_wait)
        partial.is_awaited = may_wait and outcome == notes.INCOMPLETE
        return failure if partial.is_awaited else outcome

    def note_of(self, serial: uint32_t) -> cython.pointer[Note]:
        """NULL if later notes have taken its place."""
        place: cython.size_t = (serial - self.first_serial) % RING
        if self.ring[place].serial != serial:
            self.overtaken += 1
            return cython.NULL
        self.taken_time = self.times[place]
        return self.ring + place


@cython.cfunc
@cython.nogil
def parse(
    cursor: Cursor, protocol: cython.int, note: cython.pointer[Note], may_wait: cython.bint
) -> cython.int:
    """`may_wait` if a further segment can be joined to this."""
    notes.clear(note)
    if protocol in (reader.TLS, reader.QUIC):
        return keep_opening(read_hello(cursor, note, protocol == reader.QUIC), note, may_wait)
    if protocol == reader.HTTP:
        return keep_opening(read_request(cursor, note), note, may_wait)
    if protocol == reader.ECHO:
        return read_echo(cursor, note)
    if protocol == reader.MDNS:
        return read_mdns(cursor, note)
    if protocol == reader.DHCP:
        return read_dhcp(cursor, note)
    if protocol == reader.CLAIM:
        return read_claim(cursor, note)
    if protocol != reader.DNS_IN_TCP:
        return read_dns(cursor, note, True)
    goes_on: cython.bint = may_wait and not lacks(cursor, 2) and lacks(cursor, 2 + u16(cursor, 0))
    cursor.at += 2
    outcome: cython.int = read_dns(cursor, note, False)
    return notes.INCOMPLETE if goes_on and outcome == notes.ANSWER and not note.count else outcome


@cython.cfunc
@cython.nogil
def keep_opening(
    outcome: cython.int, note: cython.pointer[Note], may_wait: cython.bint
) -> cython.int:
    """A hello or a request whose name will never be read still gives a note, without one."""
    is_lost: cython.bint = outcome == notes.MALFORMED or (
        outcome == notes.INCOMPLETE and not may_wait
    )
    if is_lost and note.type and not note.kind:
        note.kind, note.size, note.is_alias = notes.SERVER_NAME, 0, notes.COVER_NAME
    return outcome
