from libc.stdint cimport int64_t, uint32_t, uint64_t

from nidsd.features.names.notes cimport Note
from nidsd.features.names.partials cimport Partials, may_continue
from nidsd.features.names.payloads cimport is_echo
from nidsd.features.names.quic cimport LEAST_DATAGRAM, Initials, is_initial
from nidsd.features.names.web cimport method_of
from nidsd.features.packets cimport wire
from nidsd.features.packets.batches cimport Packet
from nidsd.features.packets.cursor cimport Cursor, lacks, u8, u16, u32

cdef enum Protocol:
    NONE
    DNS
    DNS_IN_TCP
    ECHO
    MDNS
    DHCP
    TLS
    HTTP
    QUIC
    CLAIM       # see claims.py
    UNKNOWN     # a segment that begins no message, but may belong to one


cdef class NameReader:
    cdef list blocks
    cdef Note* ring
    cdef int64_t* times     # of each note's packet, as captured
    cdef int64_t taken_time # of the note that was last asked for
    cdef uint32_t serial, first_serial
    cdef uint32_t unchecked # places of the ring that are taken next, even if their notes wait
    cdef Partials partials
    cdef Initials initials
    cdef readonly uint64_t read_count, malformed, cut_short, overtaken

    cdef uint32_t read(self, Cursor cursor, Packet* packet, int protocol) noexcept nogil
    cdef size_t free_place(self) noexcept nogil
    cdef int join(self, Cursor cursor, Packet* packet, int protocol, Note* note) noexcept nogil
    cdef int join_quic(self, Cursor cursor, Packet* packet, Note* note) noexcept nogil
    cdef Note* note_of(self, uint32_t serial) noexcept nogil


cdef inline bint may_name_at(int port) noexcept nogil:
    return port in (53, 67, 68, 547, 5353)


cdef inline bint may_name_after(int first_byte) noexcept nogil:
    return first_byte in (0x16, c'G', c'P', c'H', c'O', c'D', c'C')


cdef inline int protocol_of(NameReader reader, Cursor cursor, const Packet* packet) noexcept nogil:
    # For every packet with a payload, at which the cursor stands. It is NONE unless one of the
    # three `may_` tests holds, or a datagram has a version of QUIC.
    cdef int sender = packet.tuple.port[0], receiver = packet.tuple.port[1]
    if packet.tuple.protocol == wire.IP_UDP:
        if packet.payload >= LEAST_DATAGRAM and is_initial(cursor):
            return QUIC
        if sender == 53 or receiver == 53:
            return DNS
        if sender == 547 and receiver == 546:
            return CLAIM
        return MDNS if sender == 5353 else DHCP if receiver == 67 or receiver == 68 else NONE
    if packet.tuple.protocol != wire.IP_TCP:
        return ECHO if is_echo(packet.tuple.protocol, packet.icmp_type) else NONE
    cdef int protocol = protocol_in_tcp(cursor, packet, cursor.captured_end - cursor.at < packet.payload)
    return protocol or (UNKNOWN if may_continue(&reader.partials.tables, packet) else NONE)


cdef inline int protocol_in_tcp(Cursor cursor, const Packet* packet, bint is_cut) noexcept nogil:
    # Of a message that begins at the cursor. Under four bytes it is a guess, for more to confirm.
    if packet.tuple.port[0] == 53 or packet.tuple.port[1] == 53:
        return DNS_IN_TCP
    if lacks(cursor, 4):
        if is_cut or lacks(cursor, 1) or not may_name_after(u8(cursor, 0)):
            return NONE
        return TLS if u8(cursor, 0) == 0x16 else HTTP
    if u16(cursor, 0) == 0x1603:
        return TLS
    return HTTP if method_of(u32(cursor, 0)) else NONE
