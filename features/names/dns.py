# cython: legacy_implicit_noexcept=True
"""DNS messages (RFC 1035), and the host names of multicast DNS (RFC 6762)."""

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.primitives import scramble
from cython.cimports.nidsd.features.packets.batches import Address
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u8, u16, u32, u64

HEADER = cython.declare(cython.int, 12)
MAX_RECORDS = cython.declare(cython.int, 64)  # that are read of one message
MAX_POINTERS = cython.declare(cython.int, 16)  # in one name
A = cython.declare(cython.int, 1)
CNAME = cython.declare(cython.int, 5)
AAAA = cython.declare(cython.int, 28)
DOT_IN_A_LABEL = cython.declare(cython.int, 0x7F)  # so that it cannot pass for a separator


def read_dns(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """An ordinary query with one question. An answer that is cut short gives what it has."""
    if lacks(cursor, HEADER):
        return notes.INCOMPLETE
    start: int64_t = cursor.at
    flags: cython.int = u16(cursor, 2)
    records: cython.int = u16(cursor, 6)
    if flags & 0x7800 or u16(cursor, 4) != 1:
        return notes.NOTHING
    note.identifier, note.response_code = u16(cursor, 0), flags & 0x0F
    cursor.at += HEADER
    outcome: cython.int = read_name(cursor, start, note, True)
    if outcome or lacks(cursor, 4):
        return outcome or notes.INCOMPLETE
    note.type = u16(cursor, 0)
    cursor.at += 4
    if not flags & 0x8000:
        return notes.QUESTION
    for _ in range(min(records, MAX_RECORDS)):
        if not skip_name(cursor) or lacks(cursor, 10):
            break
        take_record(cursor, note)
    return notes.ANSWER


def read_mdns(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """The name of the first address that a response announces."""
    if lacks(cursor, HEADER) or not u16(cursor, 2) & 0x8000:
        return notes.NOTHING
    start: int64_t = cursor.at
    questions: cython.int = u16(cursor, 4)
    records: cython.int = u16(cursor, 6) + u16(cursor, 8) + u16(cursor, 10)
    cursor.at += HEADER
    number: cython.int
    for number in range(min(questions + records, MAX_RECORDS)):
        owner: int64_t = cursor.at
        if not skip_name(cursor) or lacks(cursor, 4 if number < questions else 10):
            return notes.INCOMPLETE
        if number < questions:
            cursor.at += 4
            continue
        note.type = u16(cursor, 0)
        take_record(cursor, note)
        if note.count:
            cursor.at = owner
            return read_name(cursor, start, note, False) or notes.ANNOUNCEMENT
    return notes.NOTHING


@cython.cfunc
@cython.nogil
def take_record(cursor: Cursor, note: cython.pointer[Note]) -> cython.void:
    """From after its name, where ten bytes must be."""
    kind: cython.int = u16(cursor, 0)
    size: cython.int = u16(cursor, 8)
    cursor.at += 10
    note.is_alias |= kind == CNAME
    if kind == note.type:
        note.data_size += size
    is_address: cython.bint = (kind == A and size == 4) or (kind == AAAA and size == 16)
    if kind == note.type and is_address:
        if not lacks(cursor, size) and note.count < notes.MAX_ADDRESSES:
            note.version = 4 if kind == A else 6
            note.addresses[note.count] = (
                Address(0, u32(cursor, 0)) if kind == A else Address(u64(cursor, 0), u64(cursor, 8))
            )
            note.count += 1
    elif kind == note.type:
        at: cython.int
        for at in range(min(size, cursor.captured_end - cursor.at, 64)):
            note.data_hash = scramble(note.data_hash + u8(cursor, at) + 1)
    cursor.at += size


@cython.cfunc
@cython.nogil
def read_name(
    cursor: Cursor, message: int64_t, note: cython.pointer[Note], folds_case: cython.bint
) -> cython.int:
    """Returns 0, or why there is no name. The cursor ends after it, if it has no pointer."""
    pointers: cython.int = 0
    while not lacks(cursor, 1):
        size: cython.int = u8(cursor, 0)
        if not size:
            cursor.at += 1
            return 0
        if lacks(cursor, 2 if size >= 0xC0 else 1 + size):
            break
        if size >= 0xC0 and pointers < MAX_POINTERS:
            cursor.at = message + (u16(cursor, 0) & 0x3FFF)
            pointers += 1
            continue
        if size > 63 or note.size + 1 + size > notes.MAX_NAME:
            return notes.MALFORMED
        if note.size:
            notes.append(note, ord("."))
        at: cython.int
        for at in range(1, 1 + size):
            letter: cython.int = u8(cursor, at)
            letter = DOT_IN_A_LABEL if letter == ord(".") else letter
            notes.append(note, notes.lower(letter) if folds_case else letter)
        cursor.at += 1 + size
    return notes.INCOMPLETE


@cython.cfunc
@cython.nogil
def skip_name(cursor: Cursor) -> cython.bint:
    while not lacks(cursor, 1):
        size: cython.int = u8(cursor, 0)
        cursor.at += 2 if size >= 0xC0 else 1 + size
        if not size or size >= 0xC0:
            return True
    return False
