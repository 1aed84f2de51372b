# cython: legacy_implicit_noexcept=True
"""DNS messages (RFC 1035, 9460), and the host names of multicast DNS (RFC 6762)."""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.names.payloads import hash_bytes, take_bytes
from cython.cimports.nidsd.features.packets.batches import Address, Tuple, same_address
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u8, u16, u32, u64

HEADER = cython.declare(cython.int, 12)
MAX_RECORDS = cython.declare(cython.int, 64)  # that are read of one message
MAX_QUESTIONS = cython.declare(cython.int, 16)  # more than any message has, even of multicast DNS
MAX_POINTERS = cython.declare(cython.int, 16)  # in one name
A = cython.declare(cython.int, 1)
CNAME = cython.declare(cython.int, 5)
AAAA = cython.declare(cython.int, 28)
SVCB = cython.declare(cython.int, 64)
HTTPS = cython.declare(cython.int, 65)
IPV4_HINT = cython.declare(cython.int, 4)
IPV6_HINT = cython.declare(cython.int, 6)
DOT_IN_A_LABEL = cython.declare(cython.int, 0x7F)  # so that it cannot pass for a separator


def read_dns(cursor: Cursor, note: cython.pointer[Note], is_datagram: cython.bint) -> cython.int:
    """An ordinary query with one question. An answer that is cut short gives what it has.

    What cannot be DNS gives a PAYLOAD. Bytes after a datagram's query are that question's data.
    """
    note.kind = notes.NOTHING
    if lacks(cursor, HEADER):
        return notes.INCOMPLETE
    start: int64_t = cursor.at
    flags: cython.int = u16(cursor, 2)
    questions: cython.int = u16(cursor, 4)
    records: cython.int = u16(cursor, 6)
    others: cython.int = u16(cursor, 8) + u16(cursor, 10)
    if questions > MAX_QUESTIONS:
        return take_foreign(cursor, start, note, notes.NOTHING)
    if flags & 0x7800 or questions != 1:
        return notes.NOTHING
    note.identifier, note.response_code = u16(cursor, 0), flags & 0x0F
    cursor.at += HEADER
    outcome: cython.int = read_name(cursor, start, note, True)
    if outcome == notes.MALFORMED:
        return take_foreign(cursor, start, note, outcome)
    if outcome or lacks(cursor, 4):
        return notes.INCOMPLETE
    note.type = u16(cursor, 0)
    cursor.at += 4
    if not flags & 0x8000:
        if is_datagram and skip_records(cursor, records + others) and not lacks(cursor, 1):
            take_bytes(cursor, note)
        return notes.QUESTION
    for _ in range(min(records, MAX_RECORDS)):
        if not skip_name(cursor) or lacks(cursor, 10):
            break
        take_record(cursor, note)
    return notes.ANSWER


def read_mdns(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """One address of a response, and its name: the sender's own, or else IPv4, or the first."""
    if lacks(cursor, HEADER) or not u16(cursor, 2) & 0x8000:
        return notes.NOTHING
    start: int64_t = cursor.at
    questions: cython.int = u16(cursor, 4)
    records: cython.int = u16(cursor, 6) + u16(cursor, 8) + u16(cursor, 10)
    cursor.at += HEADER
    ends: cython.pointer[Tuple] = cython.address(cursor.packet.tuple)
    outcome: cython.int = notes.NOTHING
    best: cython.int = 0
    best_owner: int64_t = 0
    number: cython.int
    for number in range(min(questions + records, MAX_RECORDS)):
        owner: int64_t = cursor.at
        if not skip_name(cursor) or lacks(cursor, 4 if number < questions else 10):
            outcome = notes.INCOMPLETE
            break
        if number < questions:
            cursor.at += 4
            continue
        size: cython.int = u16(cursor, 8)
        version: cython.int = version_of(u16(cursor, 0), size)
        cursor.at += 10
        if version and not lacks(cursor, size):
            address: Address = address_at(cursor, version)
            is_own: cython.bint = same_address(cython.address(address), ends.address)
            rank: cython.int = 3 if is_own and version == ends.version else 1 + (version == 4)
            if rank > best:
                best, best_owner = rank, owner
                note.addresses[0], note.version, note.count = address, version, 1
        cursor.at += size
    if not best:
        return outcome
    cursor.at = best_owner
    return read_name(cursor, start, note, False) or notes.ANNOUNCEMENT


@cython.cfunc
@cython.nogil
def take_foreign(
    cursor: Cursor, start: int64_t, note: cython.pointer[Note], outcome: cython.int
) -> cython.int:
    cursor.at, note.kind, note.size = start, notes.PAYLOAD, 0
    take_bytes(cursor, note)
    return outcome


@cython.cfunc
@cython.nogil
def skip_records(cursor: Cursor, count: cython.int) -> cython.bint:
    for _ in range(min(count, MAX_RECORDS)):
        if not skip_name(cursor) or lacks(cursor, 10):
            return False
        cursor.at += 10 + u16(cursor, 8)
    return count <= MAX_RECORDS


@cython.cfunc
@cython.nogil
def take_record(cursor: Cursor, note: cython.pointer[Note]) -> cython.void:
    """From after its name, where ten bytes must be."""
    kind: cython.int = u16(cursor, 0)
    lifetime: uint32_t = 0 if u8(cursor, 4) & 0x80 else u32(cursor, 4)  # RFC 2181, section 8
    size: cython.int = u16(cursor, 8)
    cursor.at += 10
    note.is_alias |= kind == CNAME
    # An alias that leads to no address is all that such a question gets, and so is its data.
    is_data: cython.bint = kind == note.type or (kind == CNAME and note.type == A)
    note.data_size += size * is_data
    version: cython.int = version_of(kind, size)
    end: int64_t = cursor.at + size
    if kind == note.type and version:
        note.lifetime = min(note.lifetime, lifetime) if note.count else lifetime
        if not lacks(cursor, size) and note.count < notes.MAX_ADDRESSES:
            note.addresses[note.count], note.version = address_at(cursor, version), version
            note.count += 1
    elif is_data:
        note.data_hash = hash_bytes(
            cursor, min(size, cursor.captured_end - cursor.at), note.data_hash
        )
        if kind in (SVCB, HTTPS):
            take_hints(cursor, min(end, cursor.captured_end), note)
    cursor.at = end


@cython.cfunc
@cython.nogil
def take_hints(cursor: Cursor, end: int64_t, note: cython.pointer[Note]) -> cython.void:
    """The addresses among a service binding's parameters, from the start of its data."""
    cursor.at += 2  # the priority
    if not skip_name(cursor):
        return
    while cursor.at + 4 <= end:
        key: cython.int = u16(cursor, 0)
        following: int64_t = cursor.at + 4 + u16(cursor, 2)
        size: cython.int = 4 if key == IPV4_HINT else 16 if key == IPV6_HINT else 0
        cursor.at += 4
        while size and cursor.at + size <= min(following, end) and note.hints < notes.MAX_ADDRESSES:
            note.addresses[note.hints] = address_at(cursor, 4 if size == 4 else 6)
            note.hints += size == 4 or note.addresses[note.hints].high != 0
            cursor.at += size
        cursor.at = following


@cython.cfunc
@cython.inline
@cython.nogil
def version_of(kind: cython.int, size: cython.int) -> cython.int:
    """That of the address in a record, or 0."""
    return 4 if kind == A and size == 4 else 6 if kind == AAAA and size == 16 else 0


@cython.cfunc
@cython.inline
@cython.nogil
def address_at(cursor: Cursor, version: cython.int) -> Address:
    return Address(0, u32(cursor, 0)) if version == 4 else Address(u64(cursor, 0), u64(cursor, 8))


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
