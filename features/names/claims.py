# cython: legacy_implicit_noexcept=True
"""Claims on the link: ARP, neighbour discovery (RFC 4861, 8106) and DHCPv6 (RFC 8415).

The cursor stands at the ARP or ICMPv6 header, or at a datagram's payload. notes.pxd has the layout.
"""

import cython
from cython.cimports.libc.stdint import uint32_t
from cython.cimports.nidsd.features.names import claims, notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import ARP_REQUEST, Address, Packet, is_arp
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, mac_at, u8, u16, u32, u64

EVERYONE = cython.declare(uint32_t, 0xFFFF_FFFF)
OVERRIDE = cython.declare(cython.int, 0x20)  # a flag of a neighbour advertisement
# The options of neighbour discovery.
SOURCE_MAC = cython.declare(cython.int, 1)
TARGET_MAC = cython.declare(cython.int, 2)
PREFIX = cython.declare(cython.int, 3)
RESOLVERS = cython.declare(cython.int, 25)
# DHCPv6's two answers, and an option.
ADVERTISE = cython.declare(cython.int, 2)
REPLY = cython.declare(cython.int, 7)
DHCPV6_RESOLVERS = cython.declare(cython.int, 23)


def read_claim(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    packet: cython.pointer[Packet] = cursor.packet
    note.identifier, note.version = cursor.vlan, packet.tuple.version
    if is_arp(cython.address(packet.tuple)):
        return read_arp(cursor, note)
    notes.begin_offer(note)
    if claims.is_dhcp_answer(packet):  # names are off, so its payload stays unread
        note.claim = notes.DHCP_OFFER
    elif packet.tuple.protocol == wire.IP_UDP:
        read_dhcpv6(cursor, note)
    elif packet.icmp_type == claims.ROUTER_ADVERTISEMENT:
        read_router(cursor, note)
    else:
        read_neighbour(cursor, note)
    return notes.BARE_CLAIM if note.claim and packet.mac else notes.NOTHING


@cython.cfunc
@cython.nogil
def read_arp(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    sender: uint32_t = u32(cursor, 14)
    target: uint32_t = u32(cursor, 24)
    note.addresses[0], note.addresses[1] = Address(0, sender), Address(0, target)
    note.mac, note.count, note.hints = mac_at(cursor, 8), 1, 1
    if target == sender or (u8(cursor, 7) != ARP_REQUEST and target in (0, EVERYONE)):
        note.claim = notes.TELLS_ALL
    else:
        note.claim = notes.ASKS if u8(cursor, 7) == ARP_REQUEST else notes.TELLS
    # A reply may be a proxy's, so only a request tells the inventory whose an address is.
    return notes.ANNOUNCEMENT if note.claim == notes.ASKS else notes.BARE_CLAIM


@cython.cfunc
@cython.nogil
def read_neighbour(cursor: Cursor, note: cython.pointer[Note]) -> cython.void:
    if lacks(cursor, 24):
        return
    packet: cython.pointer[Packet] = cursor.packet
    source, receiver = packet.tuple.address[0], packet.tuple.address[1]
    note.mac, note.hints = packet.mac, 2
    if packet.icmp_type == claims.SOLICITATION:
        note.addresses[0], note.addresses[1] = source, address_at(cursor, 8)
        note.claim = notes.ASKS if source.high else notes.UNCLAIMED
    else:
        note.addresses[0], note.addresses[1] = address_at(cursor, 8), receiver
        note.claim = notes.TELLS_ALL if receiver.high >> 56 == 0xFF else notes.TELLS
        note.claim = note.claim if u8(cursor, 4) & OVERRIDE else notes.DEFERS
    wanted: cython.int = SOURCE_MAC if packet.icmp_type == claims.SOLICITATION else TARGET_MAC
    cursor.at += 24
    size: cython.int
    while size := option_size(cursor):
        if u8(cursor, 0) == wanted:
            note.mac = mac_at(cursor, 2)
        cursor.at += size


@cython.cfunc
@cython.nogil
def read_router(cursor: Cursor, note: cython.pointer[Note]) -> cython.void:
    source: Address = cursor.packet.tuple.address[0]
    if lacks(cursor, 16) or source.high >> 54 != 0x3FA:  # hosts take only a link-local one
        return
    note.claim, note.type = notes.ROUTER_OFFER, ((u8(cursor, 5) >> 3) + 2) & 3  # 3 is the highest
    if u16(cursor, 6):  # its lifetime as a default router
        notes.add_setting(note, notes.GATEWAY, notes.RELAY, source)
    cursor.at += 16
    size: cython.int
    while size := option_size(cursor):
        is_valid: cython.bint = u32(cursor, 4) != 0  # both options have a lifetime there
        if u8(cursor, 0) == PREFIX and size == 32 and is_valid:
            notes.add_setting(note, notes.PREFIXES, notes.PLACES, Address(u64(cursor, 16), 0))
        elif u8(cursor, 0) == RESOLVERS and is_valid:
            add_resolvers(cursor, 8, size, note)
        cursor.at += size


@cython.cfunc
@cython.nogil
def read_dhcpv6(cursor: Cursor, note: cython.pointer[Note]) -> cython.void:
    if note.version != 6 or lacks(cursor, 4) or u8(cursor, 0) not in (ADVERTISE, REPLY):
        return
    cursor.at += 4
    while not lacks(cursor, 4) and not lacks(cursor, 4 + u16(cursor, 2)):
        size: cython.int = 4 + u16(cursor, 2)
        if u16(cursor, 0) == DHCPV6_RESOLVERS:
            note.claim = notes.DHCPV6_OFFER
            add_resolvers(cursor, 4, size, note)
        cursor.at += size


@cython.cfunc
@cython.nogil
def option_size(cursor: Cursor) -> cython.int:
    """0 unless a whole one stands at the cursor."""
    return 0 if lacks(cursor, 8) or lacks(cursor, 8 * u8(cursor, 1)) else 8 * u8(cursor, 1)


@cython.cfunc
@cython.nogil
def add_resolvers(
    cursor: Cursor, start: cython.int, end: cython.int, note: cython.pointer[Note]
) -> cython.void:
    at: cython.int
    for at in range(start, end - 15, 16):
        notes.add_setting(note, notes.RESOLVERS, notes.PREFIXES, address_at(cursor, at))


@cython.cfunc
@cython.nogil
def address_at(cursor: Cursor, offset: cython.int) -> Address:
    return Address(u64(cursor, offset), u64(cursor, offset + 8))
