# cython: legacy_implicit_noexcept=True
"""A client's MAC, host name and address in DHCP (RFC 2131, 2132)."""

import cython
from cython.cimports.libc.stdint import uint32_t
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.packets.batches import Address
from cython.cimports.nidsd.features.packets.cursor import Cursor, lacks, mac_at, u8, u16, u32

OPTIONS_AT = cython.declare(cython.int, 240)
COOKIE = cython.declare(uint32_t, 0x63825363)
ETHERNET = cython.declare(cython.int, 0x0106)  # the kind of hardware, and its addresses' length
HOST_NAME = cython.declare(cython.int, 12)
MESSAGE_TYPE = cython.declare(cython.int, 53)
END = cython.declare(cython.int, 255)
ACKNOWLEDGEMENT = cython.declare(cython.int, 5)


def read_dhcp(cursor: Cursor, note: cython.pointer[Note]) -> cython.int:
    if lacks(cursor, OPTIONS_AT):
        return notes.INCOMPLETE
    if u32(cursor, OPTIONS_AT - 4) != COOKIE or u16(cursor, 1) != ETHERNET:
        return notes.NOTHING
    note.mac, note.version = mac_at(cursor, 28), 4
    note.addresses[0] = Address(0, u32(cursor, 16))
    cursor.at += OPTIONS_AT
    while not lacks(cursor, 2) and u8(cursor, 0) != END:
        option: cython.int = u8(cursor, 0)
        size: cython.int = u8(cursor, 1) if option else -1  # padding has no length
        if lacks(cursor, 2 + size):
            break
        if option == MESSAGE_TYPE and size == 1:
            note.count = u8(cursor, 2) == ACKNOWLEDGEMENT and note.addresses[0].low != 0
        elif option == HOST_NAME and not note.size:
            at: cython.int
            for at in range(2, 2 + size):
                notes.append(note, u8(cursor, at))
        cursor.at += 2 + size
    return notes.LEASE if note.mac and (note.size or note.count) else notes.NOTHING
