# cython: legacy_implicit_noexcept=True
"""A client's MAC, host name and address in DHCP (RFC 2131, 2132, 4702).

A request gives a note with no address, and an acknowledgement one with the address that it leases.
`data_hash` is the transaction's id, by which the one answers the other. An offer or an
acknowledgement of an address also claims to give the client its gateway and resolvers.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.packets.batches import Address
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, mac_at, u8, u16, u32

SERVER_NAME_AT = cython.declare(cython.int, 44)  # this field and the next may hold more options
FILE_AT = cython.declare(cython.int, 108)
OPTIONS_AT = cython.declare(cython.int, 240)
COOKIE = cython.declare(uint32_t, 0x63825363)
ETHERNET = cython.declare(cython.int, 0x0106)  # the kind of hardware, and its addresses' length
FROM_A_CLIENT = cython.declare(cython.int, 1)
ROUTERS = cython.declare(cython.int, 3)
RESOLVERS = cython.declare(cython.int, 6)
HOST_NAME = cython.declare(cython.int, 12)
OVERLOAD = cython.declare(cython.int, 52)
MESSAGE_TYPE = cython.declare(cython.int, 53)
FULL_NAME = cython.declare(cython.int, 81)
IN_LABELS = cython.declare(cython.int, 4)  # a flag of that option
END = cython.declare(cython.int, 255)
OFFER = cython.declare(cython.int, 2)
ACKNOWLEDGEMENT = cython.declare(cython.int, 5)


def read_dhcp(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    if lacks(cursor, OPTIONS_AT):
        return notes.INCOMPLETE
    if u32(cursor, OPTIONS_AT - 4) != COOKIE or u16(cursor, 1) != ETHERNET:
        return notes.NOTHING
    start: int64_t = cursor.at
    is_request: cython.bint = u8(cursor, 0) == FROM_A_CLIENT
    note.mac, note.version, note.data_hash = mac_at(cursor, 28), 4, u32(cursor, 4)
    notes.begin_offer(note)
    note.addresses[0] = Address(0, 0 if is_request else u32(cursor, 16))
    notes.add_setting(note, notes.RELAY, notes.RESOLVERS, Address(0, u32(cursor, 24)))
    overload: cython.int = read_options(cursor, start + OPTIONS_AT, cursor.captured_end, note)
    if overload & 1:
        read_options(cursor, start + FILE_AT, start + OPTIONS_AT - 4, note)
    if overload & 2:
        read_options(cursor, start + SERVER_NAME_AT, start + FILE_AT, note)
    note.identifier, note.hints = cursor.vlan, (note.hints - note.count) * (note.claim != 0)
    if note.mac and (is_request or note.count):
        return notes.LEASE
    return notes.BARE_CLAIM if note.mac and note.claim else notes.NOTHING


@cython.cfunc
@cython.nogil
def read_options(
    cursor: Cursor, start: int64_t, end: int64_t, note: cython.pointer[Note]
) -> cython.int:
    """Returns the value of the option that says which other fields hold options."""
    overload: cython.int = 0
    cursor.at = start
    while cursor.at + 2 <= end and u8(cursor, 0) != END:
        option: cython.int = u8(cursor, 0)
        size: cython.int = u8(cursor, 1) if option else -1  # padding has no length
        if cursor.at + 2 + size > end:
            break
        if option == MESSAGE_TYPE and size == 1:
            note.count = u8(cursor, 2) == ACKNOWLEDGEMENT and note.addresses[0].low != 0
            is_offer: cython.bint = u8(cursor, 2) == OFFER and note.addresses[0].low != 0
            note.claim = notes.DHCP_OFFER if is_offer or note.count else notes.UNCLAIMED
        elif option == ROUTERS and size >= 4:
            notes.add_setting(note, notes.GATEWAY, notes.RELAY, Address(0, u32(cursor, 2)))
        elif option == RESOLVERS:
            at: cython.int
            for at in range(2, size - 1, 4):
                resolver: Address = Address(0, u32(cursor, at))
                notes.add_setting(note, notes.RESOLVERS, notes.PREFIXES, resolver)
        elif option == OVERLOAD and size == 1:
            overload = u8(cursor, 2)
        elif option == HOST_NAME and size:
            take_name(cursor, 2, 2 + size, -1, note)
        elif option == FULL_NAME and size > 4 and not note.size:
            if u8(cursor, 2) & IN_LABELS:
                take_name(cursor, 6, min(6 + u8(cursor, 5), 2 + size), -1, note)
            else:
                take_name(cursor, 5, 2 + size, ord("."), note)
        cursor.at += 2 + size
    return overload


@cython.cfunc
@cython.nogil
def take_name(
    cursor: Cursor, start: cython.int, end: cython.int, stop: cython.int, note: cython.pointer[Note]
) -> cython.void:
    """Up to the letter `stop`."""
    note.size = 0
    while start < end and u8(cursor, start) != stop:
        notes.append(note, u8(cursor, start))
        start += 1
