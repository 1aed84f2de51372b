# cython: legacy_implicit_noexcept=True
"""The steps for tunnel headers. They are strict: a payload may only happen to use their port."""

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.features.packets import steps, wire
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, past, u8, u16

MAX_EXTENSIONS = cython.declare(cython.int, 8)  # of GTP-U
MAX_TAGS = cython.declare(cython.int, 32)  # of TZSP, which defines about 15


def take_tunnel(cursor: Cursor, step: cython.int) -> cython.int:
    if lacks(cursor, 8):
        return steps.SKIP_TRUNCATED
    if step == steps.GRE:
        return gre(cursor)
    if step == steps.VXLAN:
        return vxlan(cursor)
    if step == steps.TZSP:
        return tzsp(cursor)
    return geneve(cursor) if step == steps.GENEVE else gtp_u(cursor)


@cython.cfunc
@cython.nogil
def gre(cursor: Cursor) -> cython.int:
    flags: cython.int = u16(cursor, 0)
    protocol: cython.int = u16(cursor, 2)
    if flags & 0x4006:  # source routing, or an unknown version
        return steps.SKIP_MALFORMED
    has_sequence: cython.bint = flags & 0x1000 != 0
    has_acknowledgement: cython.bint = flags & 0x0081 == 0x0081  # PPTP's
    cursor.at += 4 * (1 + (flags >> 15) + (flags >> 13 & 1) + has_sequence + has_acknowledgement)
    if protocol == wire.ETHER_ERSPAN:  # type I has no header, and no sequence number
        return past(cursor, 8 if has_sequence else 0, steps.ETHERNET)
    if protocol == wire.ETHER_ERSPAN_3:
        return erspan_3(cursor)
    return steps.PPP if protocol == wire.ETHER_PPP else steps.after_ethertype(protocol)


@cython.cfunc
@cython.nogil
def erspan_3(cursor: Cursor) -> cython.int:
    if lacks(cursor, 12):
        return steps.SKIP_TRUNCATED
    carries_ip: cython.bint = u8(cursor, 10) >> 2 & 0x1F == 2
    size: cython.int = 20 if u8(cursor, 11) & 1 else 12
    return past(cursor, size, steps.ANY_IP if carries_ip else steps.ETHERNET)


@cython.cfunc
@cython.nogil
def vxlan(cursor: Cursor) -> cython.int:
    flags: cython.int = u8(cursor, 0)
    if not flags & 0x08 or flags & 0x70 or u8(cursor, 7):
        return steps.SKIP_MALFORMED
    carries_ip: cython.bint = flags & 0x04 != 0 and u8(cursor, 3) in (1, 2)  # as GPE may say
    return past(cursor, 8, steps.ANY_IP if carries_ip else steps.ETHERNET)


@cython.cfunc
@cython.nogil
def geneve(cursor: Cursor) -> cython.int:
    if u8(cursor, 0) >> 6:
        return steps.SKIP_MALFORMED
    return past(cursor, 8 + 4 * (u8(cursor, 0) & 0x3F), steps.after_ethertype(u16(cursor, 2)))


@cython.cfunc
@cython.nogil
def gtp_u(cursor: Cursor) -> cython.int:
    flags: cython.int = u8(cursor, 0)
    end: int64_t = cursor.at + 8 + u16(cursor, 2)
    if flags & 0xF0 != 0x30 or u8(cursor, 1) != 0xFF:  # version 1, and a user's packet
        return steps.SKIP_NOT_IP
    if end > cursor.declared_end and not cursor.is_partial:
        return steps.SKIP_MALFORMED
    if not flags & 0x04:
        return past(cursor, 12 if flags & 0x03 else 8, steps.ANY_IP)
    cursor.at += 11  # at the type of the next extension
    for _ in range(MAX_EXTENSIONS + 1):
        if lacks(cursor, 2):
            return steps.SKIP_TRUNCATED
        if not u8(cursor, 0):
            return past(cursor, 1, steps.ANY_IP)
        if not u8(cursor, 1):
            break
        cursor.at += 4 * u8(cursor, 1)
    return steps.SKIP_MALFORMED


@cython.cfunc
@cython.nogil
def tzsp(cursor: Cursor) -> cython.int:
    if u16(cursor, 0) not in (0x0100, 0x0101):  # version 1, and a frame received or to be sent
        return steps.SKIP_MALFORMED
    inside: cython.int = inside_tzsp(u16(cursor, 2))
    cursor.at += 4
    for _ in range(MAX_TAGS):
        if lacks(cursor, 2):
            return steps.SKIP_TRUNCATED
        if u8(cursor, 0) == 1:  # the last tag; it and padding have no length
            return past(cursor, 1, inside)
        cursor.at += 2 + u8(cursor, 1) if u8(cursor, 0) else 1
    return steps.SKIP_MALFORMED


@cython.cfunc
@cython.nogil
def inside_tzsp(encapsulation: cython.int) -> cython.int:
    if encapsulation == 1:
        return steps.ETHERNET
    if encapsulation == 18:
        return steps.WIFI
    if encapsulation == 126:
        return steps.RADIOTAP
    return steps.PRISM if encapsulation in (119, 127) else steps.SKIP_NOT_IP
