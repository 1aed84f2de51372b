# cython: legacy_implicit_noexcept=True
"""An HTTP/1 request (RFC 9112): its method, and the server that its target or its Host names."""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.names.web import method_of
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, u8, u32, u64

LOWER_CASE = cython.declare(uint32_t, 0x20202020)
HOST = cython.declare(uint32_t, 0x686F7374)  # "host"
HTTP = cython.declare(uint32_t, 0x68747470)  # "http"
FTP = cython.declare(uint32_t, 0x6674703A)  # "ftp:"
CONNECT = cython.declare(uint64_t, 0x434F4E4E45435420)  # "CONNECT "
LINE_FEED = cython.declare(cython.int, 0x0A)
RETURN = cython.declare(cython.int, 0x0D)
SPACE = cython.declare(cython.int, 0x20)


def read_request(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """From the start of its first line. `type` is set if it is a request, even one cut short."""
    if lacks(cursor, 16):  # no request is shorter
        return notes.INCOMPLETE
    method: cython.int = method_of(u32(cursor, 0))
    has_path: cython.bint = u8(cursor, target_offset(cursor)) == ord("/")
    outcome: cython.int = read_server(cursor, note)
    if outcome == notes.SERVER_NAME or (outcome and has_path):
        note.type = method
    return outcome


@cython.cfunc
@cython.nogil
def target_offset(cursor: Cursor) -> cython.int:
    target: cython.int = 4
    while target < 8 and u8(cursor, target - 1) != SPACE:
        target += 1
    return target


@cython.cfunc
@cython.nogil
def read_server(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    if u64(cursor, 0) == CONNECT:
        cursor.at += 8
        return read_connect(cursor, note)
    target: cython.int = target_offset(cursor)
    if u32(cursor, target) | LOWER_CASE in (HTTP, FTP):
        slashes: cython.int
        for slashes in range(target + 4, target + 7):
            if u32(cursor, slashes - 2) & 0xFFFFFF == 0x3A2F2F:  # "://"
                cursor.at += slashes + 2
                return read_authority(cursor, note)
    return read_headers(cursor, note)


@cython.cfunc
@cython.nogil
def read_connect(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """Other protocols begin with this word too, so the version must follow the target."""
    outcome: cython.int = read_authority(cursor, note)
    if outcome == notes.INCOMPLETE or lacks(cursor, 5):
        return notes.INCOMPLETE
    return outcome if u32(cursor, 1) | LOWER_CASE == HTTP else notes.NOTHING


@cython.cfunc
@cython.nogil
def read_authority(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """The host of a target, without any user and password. The cursor ends after its port."""
    note.is_alias = notes.PROXY_TARGET
    host: int64_t = cursor.at
    while not lacks(cursor, 1):
        letter: cython.int = u8(cursor, 0)
        if letter <= SPACE or letter in (ord("/"), ord("?"), ord("#")):
            end: int64_t = cursor.at
            cursor.at = host
            outcome: cython.int = read_host(cursor, end, note)
            cursor.at = end
            return outcome
        cursor.at += 1
        host = cursor.at if letter == ord("@") else host
    return notes.INCOMPLETE


@cython.cfunc
@cython.nogil
def read_headers(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    """RTSP and SIP have the same form, so without a Host the version must say HTTP."""
    start: int64_t = cursor.at
    lines: cython.int = 0
    is_http: cython.bint = False
    while not lacks(cursor, 2):
        cursor.at += 1
        if u8(cursor, -1) != LINE_FEED:
            continue
        if not lines and cursor.at - start > 10:
            is_http = u32(cursor, -10 if u8(cursor, -2) == RETURN else -9) | LOWER_CASE == HTTP
        lines += 1
        if u8(cursor, 0) == LINE_FEED or (not lacks(cursor, 2) and u8(cursor, 1) == LINE_FEED):
            return notes.SERVER_NAME if is_http else notes.NOTHING
        if not lacks(cursor, 5) and u32(cursor, 0) | LOWER_CASE == HOST and u8(cursor, 4) == 0x3A:
            cursor.at += 5
            return read_host(cursor, -1, note)
    return notes.INCOMPLETE


@cython.cfunc
@cython.nogil
def read_host(cursor: Cursor, end: int64_t, note: cython.pointer[Note]) -> cython.int:
    """Up to its port, the line's end or `end`. An IPv6 address is no name."""
    while not lacks(cursor, 1):
        letter: cython.int = u8(cursor, 0)
        if letter == ord("[") and not note.size:
            return notes.SERVER_NAME
        if cursor.at == end or letter in (RETURN, LINE_FEED, 0x3A):
            return notes.SERVER_NAME
        if letter not in (0x20, 0x09) and not notes.append(note, notes.lower(letter)):
            return notes.MALFORMED
        cursor.at += 1
    return notes.INCOMPLETE
