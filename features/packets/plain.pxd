# The shortcut for nearly every frame: Ethernet, whole IPv4 without options, and TCP or UDP. It gives
# what the decoder's steps would, in few instructions.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from nidsd.features.names.reader cimport may_name_after, may_name_at
from nidsd.features.native.primitives cimport be16, be32, be64
from nidsd.features.packets cimport steps, wire
from nidsd.features.packets.batches cimport Address, Frame, Packet

cdef enum:
    TRANSPORT = 34  # where its header starts
    READ = 50       # bytes that may be read, even of a shorter frame
    PORTS = 2048    # hints, by the low bits of a port
    TUNNEL = 1
    NAME = 2

cdef struct Hints:  # whether a frame may hold a TUNNEL or a NAME
    uint8_t by_port[<int>PORTS]
    uint8_t by_first_byte[256]


cdef inline void fill_hints(Hints* hints) noexcept nogil:
    # They must be zeros.
    cdef int value
    for value in range(1 << 16):
        hints.by_port[value % PORTS] |= TUNNEL * (steps.inside_udp(value, value) != steps.DONE)
        hints.by_port[value % PORTS] |= NAME * may_name_at(value)
    for value in range(256):
        hints.by_first_byte[value] = NAME * may_name_after(value)


cdef inline void begin_packet(const Frame* frame, Packet* packet) noexcept nogil:
    # Of any frame.
    packet.time, packet.interface, packet.tap = frame.time, frame.interface, frame.tap
    packet.frame = min(max(frame.length, frame.captured), <uint32_t>steps.MAX_LENGTH)
    packet.outer.version = packet.note = 0


cdef inline int read_plain(
    const uint8_t* data, int64_t size, const Frame* frame, const Hints* hints, Packet* packet
) noexcept nogil:
    # -1 for any other frame. Otherwise its hints; all that was captured of it is within the data.
    if frame.link != wire.LINK_ETHERNET or max(frame.captured, <uint32_t>READ) > size - frame.offset:
        return -1
    cdef const uint8_t* head = data + frame.offset
    if be32(head + 12) >> 8 != 0x0800_45 or be16(head + 20) & 0x3FFF:
        return -1
    cdef uint32_t protocol = head[23], header = 8, captured = frame.captured
    cdef uint32_t sender = be16(head + TRANSPORT), receiver = be16(head + TRANSPORT + 2)
    cdef int hint = hints.by_port[sender % PORTS] | hints.by_port[receiver % PORTS]
    if protocol == wire.IP_TCP:
        header = (head[46] >> 4) * 4
        if header < 20 or captured < READ:
            return -1
        hint |= hints.by_first_byte[head[min(TRANSPORT + header, captured - 1)]]
        packet.sequence, packet.acknowledged = be32(head + 38), be32(head + 42)
        packet.flags, packet.window = head[47], be16(head + 48)
    elif protocol == wire.IP_UDP:
        if captured < TRANSPORT + 8 or (hint & TUNNEL and steps.inside_udp(sender, receiver)):
            return -1
        packet.sequence = packet.acknowledged = packet.flags = packet.window = 0
    else:
        return -1
    cdef int payload = be16(head + 16) - 20 - <int>header
    if payload < 0:
        return -1
    packet.ip_header, packet.header, packet.payload = 20, header, payload
    packet.icmp_type = packet.icmp_code = 0
    packet.identifier, packet.hops = be16(head + 18), head[22]
    packet.mac = 0 if head[6] & 1 else be64(head + 4) & 0xFFFF_FFFF_FFFFULL
    packet.tuple.address[0] = Address(0, be32(head + 26))
    packet.tuple.address[1] = Address(0, be32(head + 30))
    packet.tuple.port[0], packet.tuple.port[1] = sender, receiver
    packet.tuple.version, packet.tuple.protocol = 4, protocol
    return hint
