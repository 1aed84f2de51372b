from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.names.notes cimport Note
from nidsd.features.packets cimport wire
from nidsd.features.packets.batches cimport Packet
from nidsd.features.packets.cursor cimport Cursor, lacks, u16, u32

cdef enum Protocol:
    NONE
    DNS
    DNS_IN_TCP
    MDNS
    DHCP
    TLS
    HTTP

cdef enum:
    PARTIALS = 512      # messages that await their next segment
    WAYS = 4            # places for each, which are taken in turn
    MAX_MESSAGE = 4096  # bytes that are read of one

cdef struct Partial:
    uint64_t stream     # the flow's hash and the direction
    uint32_t sequence   # of the next segment
    uint16_t size
    uint8_t protocol
    uint8_t turn        # in the first of its ways: the next to be taken


cdef class NameReader:
    cdef list blocks
    cdef Note* ring
    cdef uint32_t serial, first_serial
    cdef Partial partials[<int>PARTIALS]
    cdef uint32_t tags[<int>PARTIALS]   # of the segment that each awaits
    cdef uint8_t* messages
    cdef Cursor joined
    cdef readonly uint64_t read_count, malformed, cut_short, overtaken

    cdef uint32_t read(self, Cursor cursor, Packet* packet, int protocol) noexcept nogil
    cdef int join(self, Cursor cursor, Packet* packet, int protocol, Note* note) noexcept nogil
    cdef Note* note_of(self, uint32_t serial) noexcept nogil


cdef inline size_t first_way(const Packet* packet) noexcept nogil:
    return packet.hash % (PARTIALS // WAYS) * WAYS


cdef inline Partial* ways_of(NameReader reader, const Packet* packet) noexcept nogil:
    return &reader.partials[first_way(packet)]


cdef inline Partial* continued_by(NameReader reader, const Packet* packet) noexcept nogil:
    cdef Partial* ways = ways_of(reader, packet)
    cdef int way
    for way in range(WAYS):
        if (ways[way].stream == packet.hash + packet.direction) & (
            ways[way].sequence == packet.sequence
        ):
            return ways + way
    return NULL


cdef inline uint32_t tag_of(const Packet* packet, uint32_t sequence) noexcept nogil:
    return (packet.hash >> 32) + sequence


cdef inline bint may_continue(NameReader reader, const Packet* packet) noexcept nogil:
    # False only where `continued_by` gives NULL.
    cdef const uint32_t* tags = &reader.tags[first_way(packet)]
    cdef uint32_t tag = tag_of(packet, packet.sequence)
    return tags[0] == tag or tags[1] == tag or tags[2] == tag or tags[3] == tag


cdef inline bint may_name_at(int port) noexcept nogil:
    return port in (53, 67, 68, 5353)


cdef inline bint may_name_after(int first_byte) noexcept nogil:
    return first_byte in (0x16, c'G', c'P', c'H', c'O', c'D', c'C')


cdef inline int protocol_of(NameReader reader, Cursor cursor, const Packet* packet) noexcept nogil:
    # For every packet with a payload, at which the cursor stands. It is NONE unless one of the
    # three `may_` tests holds.
    cdef int sender = packet.tuple.port[0], receiver = packet.tuple.port[1]
    if packet.tuple.protocol == wire.IP_UDP:
        if sender == 53 or receiver == 53:
            return DNS
        return MDNS if sender == 5353 else DHCP if receiver == 67 or receiver == 68 else NONE
    if packet.tuple.protocol != wire.IP_TCP:
        return NONE
    cdef Partial* partial = continued_by(reader, packet)
    if partial:
        return partial.protocol
    if sender == 53 or receiver == 53:
        return DNS_IN_TCP
    if lacks(cursor, 4):
        return NONE
    if u16(cursor, 0) == 0x1603:
        return TLS
    # GET, POST, HEAD, PUT, OPTIONS, DELETE, PATCH and CONNECT.
    return HTTP if u32(cursor, 0) in (
        0x47455420, 0x504F5354, 0x48454144, 0x50555420,
        0x4F505449, 0x44454C45, 0x50415443, 0x434F4E4E,
    ) else NONE
