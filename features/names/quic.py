# cython: legacy_implicit_noexcept=True
"""A client's hello, joined from the CRYPTO frames of its QUIC Initial packets (RFC 9000, 9369).

A connection keeps the keys of its first destination id, though the id changes. A packet that has
the keys of its own id instead begins a new hello, as after a Retry. A packet that has neither
changes nothing.
"""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.features.names import notes, quic
from cython.cimports.nidsd.features.names.partials import MAX_MESSAGE, PARTIALS, Partial, Partials
from cython.cimports.nidsd.features.names.quic import Header, is_initial
from cython.cimports.nidsd.features.names.rate_cap import RateCap
from cython.cimports.nidsd.features.packets.batches import Packet
from cython.cimports.nidsd.features.packets.cursor import Cursor, bytes_at, lacks, u8, u32

MAX_ID = cython.declare(cython.int, 20)
ID_AT = cython.declare(cython.int, 6)  # the destination's, after its size
LEAST_PROTECTED = cython.declare(cython.int, 20)  # bytes from the number to the end of the sample
MAX_COALESCED = cython.declare(cython.int, 16)  # packets that are read of one datagram
PADDING = cython.declare(cython.int, 0)
PING = cython.declare(cython.int, 1)
ACK = cython.declare(cython.int, 2)
ACK_WITH_ECN = cython.declare(cython.int, 3)
CRYPTO = cython.declare(cython.int, 6)
CONNECTION_CLOSE = cython.declare(cython.int, 0x1C)


@cython.final
@cython.cclass
class Initials:
    """The reader of Initial packets. It keeps one set of keys for each partial message."""

    def __init__(self, partials: Partials, seed: int) -> None:
        self.partials, self.cap, self.frames = partials, RateCap(seed), Cursor()
        self.keys, self.over_cap = list[Any]([None] * PARTIALS), 0
        self.make_keys: Any = None

    def read(self, datagram: Cursor, packet: cython.pointer[Packet]) -> cython.int:
        """Returns 0, or what was wrong. If a hello has grown, `partial` is set even so."""
        self.partial = cython.NULL
        if self.partials.is_answer(packet):
            return notes.NOTHING
        header = cython.declare(Header)
        for _ in range(MAX_COALESCED):
            if not is_initial(datagram):
                break
            if failure := read_header(datagram, cython.address(header)):
                return failure
            if header.end > datagram.captured_end:
                return notes.INCOMPLETE if header.end <= datagram.declared_end else notes.MALFORMED
            if failure := self.take_packet(datagram, cython.address(header), packet):
                return failure
            datagram.at = header.end
            skip_zeros(datagram)  # they may pad a datagram, which offloads may merge with the next
        return notes.NOTHING

    def take_packet(
        self, datagram: Cursor, header: cython.pointer[Header], packet: cython.pointer[Packet]
    ) -> cython.int:
        if not self.cap.allows(packet):
            self.over_cap += 1
            return notes.NOTHING
        with cython.gil:
            partial: cython.pointer[Partial] = self.decrypt(datagram, header, packet)
        return self.take_frames(partial, packet) if partial else notes.NOTHING

    def decrypt(
        self, datagram: Cursor, header: cython.pointer[Header], packet: cython.pointer[Packet]
    ) -> cython.pointer[Partial]:
        """Into `frames`. Returns the hello that they belong to, or NULL."""
        datagram.at = header.start
        size: int64_t = header.end - header.start
        protected: bytes = cython.cast(cython.p_char, bytes_at(datagram, size))[:size]
        number_at: int64_t = header.number - header.start
        partial: cython.pointer[Partial] = self.partials.of_stream(packet, packet.direction)
        keys = self.keys[self.partials.place_of(partial)] if partial else None
        frames = keys.decrypt(protected, number_at) if keys else None
        if frames is None:
            if self.make_keys is None:  # the import takes 8 MB, which a link without QUIC is spared
                from nidsd.features.names.initial_keys import InitialKeys

                self.make_keys = InitialKeys
            keys = self.make_keys(header.is_v2, protected[ID_AT : ID_AT + u8(datagram, ID_AT - 1)])
            if (frames := keys.decrypt(protected, number_at)) is None:
                return cython.NULL
            partial = self.partials.begin(packet, 0)
            self.keys[self.partials.place_of(partial)], self.partial = keys, cython.NULL
        self.frames.data, self.frames.at, self.frames.captured_end = frames, 0, len(frames)
        return partial

    def take_frames(
        self, partial: cython.pointer[Partial], packet: cython.pointer[Packet]
    ) -> cython.int:
        end: int64_t = self.frames.captured_end
        while not lacks(self.frames, 1):
            kind: int64_t = varint(self.frames)
            if kind == CRYPTO:
                offset: int64_t = varint(self.frames)
                size: int64_t = varint(self.frames)
                if size > end - self.frames.at:
                    return notes.MALFORMED
                if size and offset < MAX_MESSAGE:
                    self.frames.captured_end = self.frames.at + size
                    if self.partials.add(partial, self.frames, offset, packet.time):
                        self.partial = partial
                self.frames.at, self.frames.captured_end = self.frames.at + size, end
            elif kind == PADDING:
                skip_zeros(self.frames)
            elif kind in (ACK, ACK_WITH_ECN):
                skip_acknowledgement(self.frames, kind == ACK_WITH_ECN)
            elif kind != PING:
                return notes.NOTHING if kind == CONNECTION_CLOSE else notes.MALFORMED
        return notes.MALFORMED if self.frames.at > end else notes.NOTHING


@cython.cfunc
@cython.nogil
def read_header(cursor: Cursor, header: cython.pointer[Header]) -> cython.int:
    """Returns 0, or why there is none."""
    header.start, header.is_v2 = cursor.at, u32(cursor, 1) == quic.VERSION_2
    cursor.at += 5
    for _ in range(2):  # the ids of the destination and the source
        if lacks(cursor, 1):
            return notes.INCOMPLETE
        if u8(cursor, 0) > MAX_ID:
            return notes.MALFORMED
        cursor.at += 1 + u8(cursor, 0)
    token: int64_t = varint(cursor)
    cursor.at += min(token, cursor.declared_end)
    size: int64_t = varint(cursor)
    if cursor.at > cursor.captured_end:
        return notes.INCOMPLETE if cursor.at <= cursor.declared_end else notes.MALFORMED
    header.number, header.end = cursor.at, cursor.at + size
    return notes.MALFORMED if size < LEAST_PROTECTED else 0


@cython.cfunc
@cython.nogil
def skip_acknowledgement(cursor: Cursor, has_ecn: cython.bint) -> cython.void:
    varint(cursor)  # the largest number
    varint(cursor)  # the delay
    ranges: int64_t = min(varint(cursor), cursor.captured_end)
    for _ in range(1 + 2 * ranges + 3 * has_ecn):
        varint(cursor)


@cython.cfunc
@cython.inline
@cython.nogil
def skip_zeros(cursor: Cursor) -> cython.void:
    while not lacks(cursor, 1) and not u8(cursor, 0):
        cursor.at += 1


@cython.cfunc
@cython.nogil
def varint(cursor: Cursor) -> int64_t:
    """One that is cut short reads as 0, and leaves the cursor beyond its end."""
    size: cython.int = 1 if lacks(cursor, 1) else 1 << (u8(cursor, 0) >> 6)
    value: int64_t = 0
    at: cython.int
    for at in range(0 if lacks(cursor, size) else size):
        value = value << 8 | u8(cursor, at) & (0xFF if at else 0x3F)
    cursor.at += size
    return value
