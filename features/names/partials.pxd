from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.packets cimport wire
from nidsd.features.packets.batches cimport Packet
from nidsd.features.packets.cursor cimport Cursor

cdef enum:
    PARTIALS = 512      # messages that await more segments
    WAYS = 4            # places for each
    MAX_MESSAGE = 4096  # bytes that are read of one
    OPENINGS = 8192     # connections that await their first byte

cdef struct Partial:
    uint64_t stream     # the flow's hash and the direction
    uint64_t mac
    uint64_t sender     # its address, folded
    int64_t time        # of its latest segment
    uint32_t start      # the sequence number of its first byte
    uint16_t size       # up to the first gap
    uint16_t end        # of the furthest segment
    bint is_awaited     # false once it has been read

cdef struct Tables:     # a tag is a sequence number plus a part of its stream's hash
    uint32_t tags[<int>PARTIALS]        # of each one's first byte
    uint32_t openings[<int>OPENINGS]    # of the byte after a SYN; in each set, the newest first
    uint32_t openers[<int>OPENINGS]     # 16 bits for the MAC, above 16 for the address
    Partial partials[<int>PARTIALS]


cdef class Partials:
    cdef Block block
    cdef Tables tables
    cdef uint8_t* messages  # for each: its bytes, and then whether each of those has come
    cdef Cursor joined

    cdef Partial* of_stream(self, Packet* packet, int direction) noexcept nogil
    cdef bint is_answer(self, Packet* packet) noexcept nogil
    cdef int64_t place_of(self, Partial* partial) noexcept nogil
    cdef Partial* continued_by(self, Packet* packet) noexcept nogil
    cdef uint32_t take_opening(self, Packet* packet) noexcept nogil
    cdef Partial* begin(self, Packet* packet, uint32_t start) noexcept nogil
    cdef bint add(self, Partial* partial, Cursor segment, int64_t offset, int64_t time) noexcept nogil


cdef inline size_t first_way(const Packet* packet) noexcept nogil:
    return packet.hash % (PARTIALS // WAYS) * WAYS


cdef inline uint32_t first_byte_of(const Packet* packet) noexcept nogil:
    return packet.sequence + (packet.flags & wire.TCP_SYN != 0)


cdef inline uint32_t tag_of(const Packet* packet, uint32_t sequence) noexcept nogil:
    return (packet.hash >> 32) + (<uint32_t>packet.direction << 31) + sequence


cdef inline size_t first_opening(const Packet* packet) noexcept nogil:
    return packet.hash % (OPENINGS // WAYS) * WAYS


cdef inline void watch_opening(Tables* tables, const Packet* packet) noexcept nogil:
    # For every packet. A client's SYN tells where its first message will start. Of a set's four
    # places, one address takes at most two and one MAC three; then it replaces its own oldest.
    if packet.flags & (wire.TCP_SYN | wire.TCP_ACK) != wire.TCP_SYN:
        return
    cdef uint32_t* tags = &tables.openings[first_opening(packet)]
    cdef uint32_t* openers = &tables.openers[first_opening(packet)]
    cdef uint32_t opener = <uint32_t>packet.mac * 0x9E37_79B1u & 0xFFFF_0000u
    opener |= <uint32_t>packet.tuple.address[0].low * 0x9E37_79B1u >> 16
    cdef uint32_t tag = tag_of(packet, packet.sequence + 1), moved = opener
    cdef int way, of_address = 0, of_mac = 0
    for way in range(WAYS):
        of_address += openers[way] == opener
        of_mac += (openers[way] ^ opener) >> 16 == 0
        tags[way], tag = tag, tags[way]
        openers[way], moved = moved, openers[way]
        if of_address == 2 or of_mac == 3:
            break


cdef inline uint32_t least_offset(const uint32_t* tags, uint32_t tag) noexcept nogil:
    return min(tag - tags[0], tag - tags[1], tag - tags[2], tag - tags[3])


cdef inline bint may_continue(const Tables* tables, const Packet* packet) noexcept nogil:
    # False only if the packet lies in no partial message, and near no opening.
    cdef uint32_t tag = tag_of(packet, packet.sequence)
    return MAX_MESSAGE > min(
        least_offset(&tables.tags[first_way(packet)], tag),
        least_offset(&tables.openings[first_opening(packet)], tag),
    )
