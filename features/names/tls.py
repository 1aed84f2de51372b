# cython: legacy_implicit_noexcept=True
"""The server's name in a TLS ClientHello (RFC 8446, 6066), which may span several records."""

import cython
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.names.tls import Handshake
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u8, u16

HANDSHAKE_RECORD = cython.declare(cython.int, 0x1603)  # its type, and the major version
CLIENT_HELLO = cython.declare(cython.int, 1)
SERVER_NAME = cython.declare(cython.int, 0)
ENCRYPTED_HELLO = cython.declare(cython.int, 0xFE0D)
MAX_EXTENSIONS = cython.declare(cython.int, 128)  # that are read; a browser sends about 20


def read_hello(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """From the start of its first record. If it is INCOMPLETE but has a name, `kind` is set."""
    message = cython.declare(Handshake, Handshake(0, 0, 0))
    hello: cython.pointer[Handshake] = cython.address(message)
    kind: cython.int = number(cursor, hello, 1)
    if kind != CLIENT_HELLO:
        return hello.failure or notes.NOTHING
    end: cython.int = 4 + number(cursor, hello, 3)
    if end >> 16 or number(cursor, hello, 1) != 3:  # an encrypted handshake begins with any byte
        return hello.failure or notes.NOTHING
    note.type = notes.TLS_HELLO
    skip(cursor, hello, 1 + 32)  # the minor version and the random
    skip(cursor, hello, number(cursor, hello, 1))  # the session
    skip(cursor, hello, number(cursor, hello, 2))  # the ciphers
    skip(cursor, hello, number(cursor, hello, 1))  # the compressions
    following: cython.int = hello.at + 2
    for _ in range(MAX_EXTENSIONS):
        if following + 4 > end or hello.failure or (note.size and note.is_alias):
            break
        skip(cursor, hello, following - hello.at)
        kind = number(cursor, hello, 2)
        size: cython.int = number(cursor, hello, 2)
        following = hello.at + size
        if kind == ENCRYPTED_HELLO:
            note.is_alias = notes.COVER_NAME
        elif kind == SERVER_NAME and not note.size:
            read_server_name(cursor, hello, size, note)
    if hello.failure and not note.size:
        return hello.failure
    note.kind = notes.SERVER_NAME
    if hello.failure or following + 4 <= end:
        note.is_alias = notes.COVER_NAME
    return notes.INCOMPLETE if hello.failure == notes.INCOMPLETE else notes.SERVER_NAME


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
