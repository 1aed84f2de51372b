# cython: legacy_implicit_noexcept=True
"""The server's name in a TLS ClientHello (RFC 8446, 6066) and in an HTTP/1 request."""

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u8, u16, u32

BEFORE_SESSION = cython.declare(cython.int, 43)  # two headers, the version and the random
HOST = cython.declare(cython.int, 0x686F7374)
LINE_FEED = cython.declare(cython.int, 0x0A)


def read_hello(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """From the start of its record."""
    if lacks(cursor, 6):
        return notes.INCOMPLETE
    if u8(cursor, 5) != 1:
        return notes.NOTHING
    end: int64_t = cursor.at + 5 + u16(cursor, 3)
    cursor.at += BEFORE_SESSION
    # The session, the ciphers and the compressions.
    if not (skip_vector(cursor, 1) and skip_vector(cursor, 2) and skip_vector(cursor, 1)):
        return notes.INCOMPLETE
    cursor.at += 2
    while cursor.at + 4 <= end:
        if lacks(cursor, 4):
            return notes.INCOMPLETE
        if not u16(cursor, 0):
            return read_server_name(cursor, note)
        cursor.at += 4 + u16(cursor, 2)
    return notes.NOTHING


def read_request(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """From the start of its first line."""
    while not lacks(cursor, 3):
        cursor.at += 1
        if u8(cursor, -1) != LINE_FEED:
            continue
        if u8(cursor, 0) == LINE_FEED or u8(cursor, 1) == LINE_FEED:
            return notes.NOTHING
        if not lacks(cursor, 5) and u32(cursor, 0) | 0x20202020 == HOST and u8(cursor, 4) == 0x3A:
            cursor.at += 5
            return read_host(cursor, note)
    return notes.INCOMPLETE


@cython.cfunc
@cython.nogil
def skip_vector(cursor: Cursor, length_size: cython.int) -> cython.bint:
    if lacks(cursor, length_size):
        return False
    cursor.at += length_size + (u8(cursor, 0) if length_size == 1 else u16(cursor, 0))
    return True


@cython.cfunc
@cython.nogil
def read_server_name(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    if lacks(cursor, 9):
        return notes.INCOMPLETE
    size: cython.int = u16(cursor, 7)
    if u8(cursor, 6) or size > notes.MAX_NAME or size + 5 > u16(cursor, 2):
        return notes.MALFORMED
    if lacks(cursor, 9 + size):
        return notes.INCOMPLETE
    at: cython.int
    for at in range(9, 9 + size):
        notes.append(note, notes.lower(u8(cursor, at)))
    return notes.SERVER_NAME


@cython.cfunc
@cython.nogil
def read_host(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """Without the port. An IPv6 address is no name."""
    while not lacks(cursor, 1):
        letter: cython.int = u8(cursor, 0)
        if letter == ord("[") and not note.size:
            return notes.NOTHING
        if letter in (0x0D, 0x0A, 0x3A):
            return notes.SERVER_NAME
        if letter not in (0x20, 0x09) and not notes.append(note, notes.lower(letter)):
            return notes.MALFORMED
        cursor.at += 1
    return notes.INCOMPLETE
