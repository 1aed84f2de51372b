# cython: legacy_implicit_noexcept=True
"""The steps for every link layer and tag but plain Ethernet and VLAN."""

import cython
from cython.cimports.nidsd.features.packets import steps, wire
from cython.cimports.nidsd.features.packets.batches import tap_of
from cython.cimports.nidsd.features.packets.cursor import (
    Cursor,
    lacks,
    little_u16,
    mac_at,
    past,
    u8,
    u16,
    u32,
)

MAC_SIZE = cython.declare(cython.int, 6)
MAX_ATTRIBUTES = cython.declare(cython.int, 64)  # of an NFLOG record; the kernel has about 20
SUBFRAME_HEADER = cython.declare(cython.int, 14)  # two addresses and a length


def after_link(link: cython.int) -> cython.int:
    if link == wire.LINK_ETHERNET:
        return steps.ETHERNET
    elif link in (wire.LINK_RAW, wire.LINK_RAW_BSD, wire.LINK_RAW_OPENBSD):
        return steps.ANY_IP
    elif link == wire.LINK_IPV4:
        return steps.IPV4
    elif link == wire.LINK_IPV6:
        return steps.IPV6
    elif link == wire.LINK_SLL:
        return steps.SLL
    elif link == wire.LINK_SLL2:
        return steps.SLL2
    elif link in (wire.LINK_NULL, wire.LINK_LOOP):
        return steps.LOOPBACK
    elif link in (wire.LINK_PPP, wire.LINK_PPP_HDLC):
        return steps.PPP
    elif link == wire.LINK_PPP_DIRECTED:
        return steps.PPP_DIRECTED
    elif link == wire.LINK_PPPOE:
        return steps.PPPOE
    elif link == wire.LINK_CISCO_HDLC:
        return steps.CISCO_HDLC
    elif link == wire.LINK_FDDI:
        return steps.FDDI
    elif link == wire.LINK_ATM_LLC:
        return steps.LLC
    elif link == wire.LINK_MPLS:
        return steps.MPLS
    elif link == wire.LINK_NFLOG:
        return steps.NFLOG
    elif link == wire.LINK_PFLOG:
        return steps.PFLOG
    elif link == wire.LINK_WIFI:
        return steps.WIFI
    elif link == wire.LINK_RADIOTAP:
        return steps.RADIOTAP
    elif link in (wire.LINK_PRISM, wire.LINK_AVS):
        return steps.PRISM
    elif link == wire.LINK_PPI:
        return steps.PPI
    elif link == wire.LINK_FILTERED:
        return steps.SKIP_FILTERED
    return steps.SKIP_UNKNOWN_LINK


def take_link(cursor: Cursor, step: cython.int) -> cython.int:
    if step == steps.SLL:
        return sll(cursor)
    elif step == steps.SLL2:
        return sll2(cursor)
    elif step == steps.TAG_OF_6:
        return typed_header(cursor, 6, 4)
    elif step == steps.TAG_OF_8:
        return typed_header(cursor, 8, 6)
    elif step == steps.CISCO_METADATA:
        return cisco_metadata(cursor)
    elif step == steps.ARISTA_TIME:
        return arista_time(cursor)
    elif step == steps.BACKBONE:
        return past(cursor, 4, steps.ETHERNET)
    elif step == steps.CISCO_HDLC:
        return typed_header(cursor, 4, 2)
    elif step == steps.FDDI:
        return past(cursor, 13, steps.LLC)
    elif step == steps.PPP_DIRECTED:
        return past(cursor, 1, steps.PPP)
    elif step == steps.PPPOE:
        return past(cursor, 6, steps.PPP)
    elif step == steps.LOOPBACK:
        return loopback(cursor)
    elif step == steps.LLC:
        return llc(cursor)
    elif step == steps.MPLS:
        return mpls(cursor)
    elif step == steps.PPP:
        return ppp(cursor)
    elif step == steps.NFLOG:
        return nflog(cursor)
    elif step == steps.PFLOG:
        return pflog(cursor)
    elif step == steps.WIFI:
        return wifi(cursor)
    elif step == steps.RADIOTAP:
        return radiotap(cursor)
    elif step == steps.PRISM:
        return prism(cursor)
    return ppi(cursor)


@cython.cfunc
@cython.nogil
def typed_header(cursor: Cursor, size: cython.int, ethertype_at: cython.int) -> cython.int:
    if lacks(cursor, size):
        return steps.SKIP_TRUNCATED
    return past(cursor, size, steps.after_ethertype(u16(cursor, ethertype_at)))


@cython.cfunc
@cython.nogil
def sll(cursor: Cursor) -> cython.int:
    """It names no interface. The kind of hardware is the nearest to that."""
    if lacks(cursor, 16):
        return steps.SKIP_TRUNCATED
    cursor.packet.tap = tap_of(cursor.packet.tap, u16(cursor, 2), u8(cursor, 1))
    cursor.packet.mac = mac_at(cursor, 6) if u16(cursor, 4) == MAC_SIZE else 0
    return typed_header(cursor, 16, 14)


@cython.cfunc
@cython.nogil
def sll2(cursor: Cursor) -> cython.int:
    if lacks(cursor, 20):
        return steps.SKIP_TRUNCATED
    cursor.packet.tap = tap_of(cursor.packet.tap, u32(cursor, 4), u8(cursor, 10))
    cursor.packet.mac = mac_at(cursor, 12) if u8(cursor, 11) == MAC_SIZE else 0
    return typed_header(cursor, 20, 0)


@cython.cfunc
@cython.nogil
def cisco_metadata(cursor: Cursor) -> cython.int:
    if lacks(cursor, 2):
        return steps.SKIP_TRUNCATED
    size: cython.int = 4 + 4 * u8(cursor, 1)
    return typed_header(cursor, size, size - 2)


@cython.cfunc
@cython.nogil
def arista_time(cursor: Cursor) -> cython.int:
    if lacks(cursor, 4):
        return steps.SKIP_TRUNCATED
    if u16(cursor, 0) != 1:  # another of the vendor's protocols
        return steps.SKIP_NOT_IP
    size: cython.int = 14 if u8(cursor, 3) >> 4 == 1 else 12  # with a stamp of 64 or 48 bits
    return typed_header(cursor, size, size - 2)


@cython.cfunc
@cython.nogil
def loopback(cursor: Cursor) -> cython.int:
    if lacks(cursor, 4):
        return steps.SKIP_TRUNCATED
    family: cython.int = u8(cursor, 0) | u8(cursor, 3)  # in either byte order
    # Each system has its own number for IPv6.
    return past(cursor, 4, steps.ANY_IP if family in (2, 10, 23, 24, 28, 30) else steps.SKIP_NOT_IP)


@cython.cfunc
@cython.nogil
def is_snap(cursor: Cursor, offset: cython.int) -> cython.bint:
    """An LLC header that has an Ethernet type."""
    if lacks(cursor, offset + 8) or u16(cursor, offset) != 0xAAAA:
        return False
    return u16(cursor, offset + 2) == 0x0300 and u16(cursor, offset + 4) in (0, 0xF8)


@cython.cfunc
@cython.nogil
def llc(cursor: Cursor) -> cython.int:
    return typed_header(cursor, 8, 6) if is_snap(cursor, 0) else steps.SKIP_NOT_IP


@cython.cfunc
@cython.nogil
def mpls(cursor: Cursor) -> cython.int:
    if lacks(cursor, 5):
        return steps.SKIP_TRUNCATED
    if not u8(cursor, 2) & 1:
        return past(cursor, 4, steps.MPLS)
    # Nothing says what the last label carries. Routers go by the first four bits too.
    first: cython.int = u8(cursor, 4) >> 4
    if first in (4, 6):
        return past(cursor, 4, steps.ANY_IP)
    has_control_word: cython.bint = not lacks(cursor, 6) and not u16(cursor, 4)
    return past(cursor, 8 if has_control_word else 4, steps.ETHERNET)


@cython.cfunc
@cython.nogil
def ppp(cursor: Cursor) -> cython.int:
    if lacks(cursor, 2):
        return steps.SKIP_TRUNCATED
    protocol: cython.int = u16(cursor, 0)
    if protocol == 0xFF03:  # address and control
        return past(cursor, 2, steps.PPP)
    if protocol in (0x0F00, 0x8F00):
        return steps.CISCO_HDLC
    size: cython.int = 1 if protocol & 0x0100 else 2
    protocol = u8(cursor, 0) if size == 1 else protocol
    if protocol in (0x0281, 0x0283):
        return past(cursor, size, steps.MPLS)
    return past(cursor, size, steps.ANY_IP if protocol in (0x21, 0x57) else steps.SKIP_NOT_IP)


@cython.cfunc
@cython.nogil
def nflog(cursor: Cursor) -> cython.int:
    """Its attributes are in the writer's byte order, which their small type numbers give away."""
    cursor.at += 4
    for _ in range(MAX_ATTRIBUTES):
        if lacks(cursor, 4):
            return steps.SKIP_NOT_IP
        is_little: cython.bint = u8(cursor, 2) & 0x3F != 0
        size: cython.int = little_u16(cursor, 0) if is_little else u16(cursor, 0)
        if u8(cursor, 2 if is_little else 3) == 9:  # the payload
            return past(cursor, 4, steps.ANY_IP)
        if size < 4:
            return steps.SKIP_MALFORMED
        cursor.at += (size + 3) & ~3
    return steps.SKIP_TOO_DEEP


@cython.cfunc
@cython.nogil
def pflog(cursor: Cursor) -> cython.int:
    if lacks(cursor, 1):
        return steps.SKIP_TRUNCATED
    return past(cursor, (u8(cursor, 0) + 3) & ~3, steps.ANY_IP)


@cython.cfunc
@cython.nogil
def wifi(cursor: Cursor) -> cython.int:
    if lacks(cursor, 2):
        return steps.SKIP_TRUNCATED
    kind: cython.int = u8(cursor, 0)
    flags: cython.int = u8(cursor, 1)
    if kind & 0x4F != 0x08:  # not a frame with data
        return steps.SKIP_NOT_IP
    size: cython.int = 30 if flags & 3 == 3 else 24
    is_aggregate: cython.bint = False
    if kind & 0x80:  # QoS, which may announce an aggregate and bring HT control
        if lacks(cursor, size + 2):
            return steps.SKIP_TRUNCATED
        is_aggregate = u8(cursor, size) & 0x80 != 0
        size += 2 + (4 if flags & 0x80 else 0)
    if is_aggregate and cursor.subframe and not cursor.next_subframe:
        cursor.at = cursor.subframe
        return subframe(cursor)
    # Drivers pad the header and leave the cipher's on what they decrypt; a mesh adds its own.
    extra: cython.int
    for extra in range(0, 22, 2):
        if is_aggregate and subframe_header(cursor, size + extra):
            cursor.at += size + extra
            return subframe(cursor)
        if not is_aggregate and is_snap(cursor, size + extra):
            return past(cursor, size + extra, steps.LLC)
    return steps.SKIP_NOT_IP


@cython.cfunc
@cython.nogil
def subframe_header(cursor: Cursor, offset: cython.int) -> cython.int:
    """The size of an aggregate's subframe header with any mesh control; 0 if there is none."""
    if is_snap(cursor, offset + SUBFRAME_HEADER):
        return SUBFRAME_HEADER
    if lacks(cursor, offset + SUBFRAME_HEADER + 1):
        return 0
    addresses: cython.int = u8(cursor, offset + SUBFRAME_HEADER)
    size: cython.int = SUBFRAME_HEADER + 6 + 6 * addresses
    fits: cython.bint = size <= SUBFRAME_HEADER + u16(cursor, offset + 12) <= 2400
    return size if addresses <= 2 and fits and is_snap(cursor, offset + size) else 0


@cython.cfunc
@cython.nogil
def subframe(cursor: Cursor) -> cython.int:
    if lacks(cursor, SUBFRAME_HEADER + 8):
        return steps.SKIP_TRUNCATED
    if not cursor.next_subframe:  # or else this aggregate is in a tunnel in another
        padded: cython.int = (SUBFRAME_HEADER + u16(cursor, 12) + 3) & ~3
        # What may follow the last, a cipher's and the frame's check, is shorter than this.
        has_more: cython.bint = cursor.at + padded + SUBFRAME_HEADER + 8 <= cursor.declared_end
        cursor.next_subframe = cursor.at + padded if has_more else -1
    size: cython.int = subframe_header(cursor, 0)
    return past(cursor, size, steps.LLC) if size else steps.SKIP_NOT_IP


@cython.cfunc
@cython.nogil
def radiotap(cursor: Cursor) -> cython.int:
    if lacks(cursor, 4):
        return steps.SKIP_TRUNCATED
    return past(cursor, little_u16(cursor, 2), steps.WIFI)


@cython.cfunc
@cython.nogil
def prism(cursor: Cursor) -> cython.int:
    if lacks(cursor, 8):
        return steps.SKIP_TRUNCATED
    is_little: cython.bint = u16(cursor, 4) != 0  # the AVS header is the same, but big-endian
    return past(cursor, little_u16(cursor, 4) if is_little else u16(cursor, 6), steps.WIFI)


@cython.cfunc
@cython.nogil
def ppi(cursor: Cursor) -> cython.int:
    if lacks(cursor, 8):
        return steps.SKIP_TRUNCATED
    step: cython.int = after_link(little_u16(cursor, 4))
    known: cython.bint = step != steps.SKIP_FILTERED
    return past(cursor, little_u16(cursor, 2), step if known else steps.SKIP_UNKNOWN_LINK)
