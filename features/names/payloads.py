# cython: legacy_implicit_noexcept=True
"""Bytes that may be a tunnel's. A note has only their number and a hash."""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.primitives import scramble
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u8, u64

# In bytes.
SMALLEST_PING = cython.declare(cython.int, 32)  # that is read; a smaller one may be all time stamp
USUAL_PING = cython.declare(cython.int, 64)  # at most
MOST_HASHED = cython.declare(cython.int, 256)


def read_echo(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """Of a large ping, or of a usual one whose filler neither repeats a byte nor counts up."""
    size: cython.int = cursor.packet.payload
    cursor.at += min(size, USUAL_PING) - 8
    if size < SMALLEST_PING:
        return notes.NOTHING
    is_filler: cython.bint = lacks(cursor, 8) or (
        0 <= u8(cursor, 1) - u8(cursor, 0) == u8(cursor, 3) - u8(cursor, 2) <= 1
    )
    if size > USUAL_PING or not is_filler:
        note.kind, note.type, note.data_size = notes.PAYLOAD, cursor.packet.icmp_type, size
        note.data_hash = 0 if is_filler else u64(cursor, 0)
    return notes.NOTHING  # it is no message with a name, and so is not counted as one


def take_bytes(cursor: Cursor, note: cython.pointer[Note]) -> cython.void:
    """All that were captured, from the cursor on."""
    note.data_size = cursor.captured_end - cursor.at
    note.data_hash = hash_bytes(cursor, note.data_size, 0)


def hash_bytes(cursor: Cursor, size: int64_t, hashed: uint64_t) -> uint64_t:
    """Adds them to a hash. They must have been captured."""
    size = min(size, MOST_HASHED)
    at: int64_t
    for at in range(size // 8):
        hashed = scramble(hashed + u64(cursor, 8 * at) + 1)
    for at in range(size // 8 * 8, size):
        hashed = scramble(hashed + u8(cursor, at) + 1)
    return hashed
