# cython: legacy_implicit_noexcept=True
"""A TLS ClientHello (RFC 8446, 6066): the server's name, and what the client offers.

In TCP a hello may span several records. In QUIC it has none.
"""

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.names.tls import MAX_CODES, Handshake, Offer
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u8, u16

HANDSHAKE_RECORD = cython.declare(cython.int, 0x1603)  # its type, and the major version
CLIENT_HELLO = cython.declare(cython.int, 1)
SERVER_NAME = cython.declare(cython.int, 0)
SIGNATURE_ALGORITHMS = cython.declare(cython.int, 13)
ALPN = cython.declare(cython.int, 16)
SUPPORTED_VERSIONS = cython.declare(cython.int, 43)
ENCRYPTED_HELLO = cython.declare(cython.int, 0xFE0D)
MAX_EXTENSIONS = cython.declare(cython.int, 128)  # that are read; a browser sends about 20
NO_PROTOCOL = cython.declare(cython.int, 0x3030)  # "00", as JA4 has it
ENDLESS = cython.declare(cython.int, 1 << 30)


def read_hello(cursor: Cursor, note: cython.pointer[Note], is_quic: cython.bint) -> cython.int:
    """From its start. If it is INCOMPLETE but has a name, `kind` is set."""
    message = cython.declare(Handshake, Handshake(0, ENDLESS * is_quic, 0))
    hello: cython.pointer[Handshake] = cython.address(message)
    if number(cursor, hello, 1) != CLIENT_HELLO:
        return hello.failure or notes.NOTHING
    end: cython.int = 4 + number(cursor, hello, 3)
    offer = cython.declare(Offer)
    offer.version = number(cursor, hello, 2)
    if end >> 16 or offer.version >> 8 != 3:  # an encrypted handshake begins with any byte
        return hello.failure or notes.NOTHING
    note.type = notes.QUIC_HELLO if is_quic else notes.TLS_HELLO
    offer.is_quic, offer.protocol = is_quic, NO_PROTOCOL
    offer.algorithms_start = offer.algorithms_end = offer.count = 0
    skip(cursor, hello, 32)  # the random
    skip(cursor, hello, number(cursor, hello, 1))  # the session
    read_codes(cursor, hello, number(cursor, hello, 2), cython.address(offer))
    offer.ciphers = offer.count
    skip(cursor, hello, number(cursor, hello, 1))  # the compressions
    is_whole: cython.bint = read_extensions(cursor, hello, end, note, cython.address(offer))
    if hello.failure and not note.size:
        return hello.failure
    note.kind = notes.SERVER_NAME
    size: cython.size_t = cython.sizeof(Offer) - 2 * MAX_CODES + 2 * offer.count
    if not is_whole:
        note.is_alias = notes.COVER_NAME
    elif size <= min(cython.sizeof(Offer), notes.room_for_offer(note)):
        memcpy(notes.offer_in(note), cython.address(offer), size)
        note.offer_size = size
    return notes.INCOMPLETE if hello.failure == notes.INCOMPLETE else notes.SERVER_NAME


@cython.cfunc
@cython.nogil
def read_extensions(
    cursor: Cursor,
    hello: cython.pointer[Handshake],
    end: cython.int,
    note: cython.pointer[Note],
    offer: cython.pointer[Offer],
) -> cython.bint:
    """Returns whether all were read."""
    following: cython.int = hello.at + 2
    for _ in range(MAX_EXTENSIONS):
        if following + 4 > end or hello.failure:
            break
        skip(cursor, hello, following - hello.at)
        kind: cython.int = number(cursor, hello, 2)
        size: cython.int = number(cursor, hello, 2)
        following = hello.at + size
        add_code(offer, kind)
        if kind == ENCRYPTED_HELLO:
            note.is_alias = notes.COVER_NAME
        elif kind == SERVER_NAME and not note.size:
            read_server_name(cursor, hello, size, note)
        elif kind == SIGNATURE_ALGORITHMS and size >= 2 and not offer.algorithms_end:
            offer.algorithms_start = offer.count
            read_codes(cursor, hello, min(number(cursor, hello, 2), size - 2), offer)
            offer.algorithms_end = offer.count
        elif kind == SUPPORTED_VERSIONS and size >= 3:
            offer.version = highest_version(cursor, hello, min(number(cursor, hello, 1), size - 1))
        elif kind == ALPN and size >= 4:
            offer.protocol = first_protocol(cursor, hello, size)
    return not hello.failure and following + 4 > end


@cython.cfunc
@cython.nogil
def read_codes(
    cursor: Cursor, hello: cython.pointer[Handshake], size: cython.int, offer: cython.pointer[Offer]
) -> cython.void:
    """A list of `size` bytes. One that is too long for an offer is not read to its end."""
    end: cython.int = hello.at + size
    while hello.at + 2 <= end and offer.count <= MAX_CODES and not hello.failure:
        add_code(offer, number(cursor, hello, 2))
    skip(cursor, hello, end - hello.at)


@cython.cfunc
@cython.inline
@cython.nogil
def add_code(offer: cython.pointer[Offer], code: cython.int) -> cython.void:
    if offer.count < MAX_CODES:
        offer.codes[offer.count] = code
    offer.count += not is_grease(code)


@cython.cfunc
@cython.inline
@cython.nogil
def is_grease(code: cython.int) -> cython.bint:
    """RFC 8701."""
    return code & 0x0F0F == 0x0A0A and code >> 8 == code & 0xFF


@cython.cfunc
@cython.nogil
def highest_version(
    cursor: Cursor, hello: cython.pointer[Handshake], size: cython.int
) -> cython.int:
    highest: cython.int = 0
    for _ in range(size // 2):
        version: cython.int = number(cursor, hello, 2)
        highest = highest if is_grease(version) else max(highest, version)
    return highest


@cython.cfunc
@cython.nogil
def first_protocol(
    cursor: Cursor, hello: cython.pointer[Handshake], room: cython.int
) -> cython.int:
    """Its first and last bytes."""
    skip(cursor, hello, 2)
    size: cython.int = number(cursor, hello, 1)
    if not size or size + 3 > room:
        return NO_PROTOCOL
    first: cython.int = number(cursor, hello, 1)
    skip(cursor, hello, size - 2)
    return first << 8 | (number(cursor, hello, 1) if size > 1 else first)


@cython.cfunc
@cython.nogil
def read_server_name(
    cursor: Cursor, hello: cython.pointer[Handshake], room: cython.int, note: cython.pointer[Note]
) -> cython.void:
    """Leaves the whole name in the note, or none."""
    skip(cursor, hello, 2)
    kind: cython.int = number(cursor, hello, 1)
    size: cython.int = number(cursor, hello, 2)
    if kind or size > notes.MAX_NAME or size + 5 > room:
        hello.failure = hello.failure or notes.MALFORMED
        return
    at: cython.int
    for at in range(size):
        note.name[at] = notes.lower(number(cursor, hello, 1))
    note.size = 0 if hello.failure else size


@cython.cfunc
@cython.inline
@cython.nogil
def number(cursor: Cursor, hello: cython.pointer[Handshake], size: cython.int) -> cython.int:
    if size == 2 and hello.at + 2 <= hello.record_end and not (hello.failure or lacks(cursor, 2)):
        cursor.at += 2
        hello.at += 2
        return u16(cursor, -2)
    value: cython.int = 0
    for _ in range(size):
        if not enters_record(cursor, hello) or lacks(cursor, 1):
            hello.failure = hello.failure or notes.INCOMPLETE
            return 0
        value = value << 8 | u8(cursor, 0)
        cursor.at += 1
        hello.at += 1
    return value


@cython.cfunc
@cython.inline
@cython.nogil
def skip(cursor: Cursor, hello: cython.pointer[Handshake], size: cython.int) -> cython.void:
    end: cython.int = hello.at + size
    while hello.at < end and enters_record(cursor, hello):
        step: cython.int = min(end, hello.record_end) - hello.at
        cursor.at += step
        hello.at += step


@cython.cfunc
@cython.inline
@cython.nogil
def enters_record(cursor: Cursor, hello: cython.pointer[Handshake]) -> cython.bint:
    """Pass any record header before the message's next byte. False on failure."""
    while hello.at == hello.record_end and not hello.failure:
        if lacks(cursor, 5):
            hello.failure = notes.INCOMPLETE
        elif u16(cursor, 0) != HANDSHAKE_RECORD:
            hello.failure = notes.MALFORMED
        else:
            hello.record_end += u16(cursor, 3)
            cursor.at += 5
    return not hello.failure
