# The shortcut for nearly every frame: Ethernet, whole IP without options or extensions, and TCP or
# UDP. It gives what the decoder's steps would, in few instructions.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from nidsd.features.names.quic cimport is_version
from nidsd.features.names.reader cimport may_name_after, may_name_at
from nidsd.features.native.primitives cimport be16, be32, be64
from nidsd.features.packets cimport steps, wire
from nidsd.features.packets.batches cimport Address, Frame, Packet

cdef enum:
    IP = 14         # where its header starts
    READ = 70       # bytes that may be read, even of a shorter frame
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
    packet.outer.version = packet.note = packet.status = 0


cdef inline int read_plain(
    const uint8_t* data, int64_t size, const Frame* frame, const Hints* hints, Packet* packet
) noexcept nogil:
    # -1 for any other frame. Otherwise its hints; all that was captured of it is within the data.
    if frame.link != wire.LINK_ETHERNET or max(frame.captured, <uint32_t>READ) > size - frame.offset:
        return -1
    cdef const uint8_t* head = data + frame.offset
    packet.mac = 0 if head[6] & 1 else be64(head + 4) & 0xFFFF_FFFF_FFFFULL
    if be32(head + 12) >> 8 == 0x0800_45 and not be16(head + 20) & 0x3FFF:
        packet.tuple.version, packet.identifier, packet.hops = 4, be16(head + 18), head[22]
        packet.tuple.address[0] = Address(0, be32(head + 26))
        packet.tuple.address[1] = Address(0, be32(head + 30))
        return read_transport(head, frame.captured, 20, head[23], be16(head + 16) - 20, hints, packet)
    if be32(head + 12) >> 12 == 0x86DD_6:
        packet.tuple.version, packet.identifier, packet.hops = 6, 0, head[21]
        packet.tuple.address[0] = Address(be64(head + 22), be64(head + 30))
        packet.tuple.address[1] = Address(be64(head + 38), be64(head + 46))
        return read_transport(head, frame.captured, 40, head[20], be16(head + 18), hints, packet)
    return -1


cdef inline int read_transport(
    const uint8_t* head,
    uint32_t captured,
    uint32_t ip_header,
    uint32_t protocol,
    int size,
    const Hints* hints,
    Packet* packet,
) noexcept nogil:
    cdef uint32_t start = IP + ip_header, header = 8
    cdef uint32_t sender = be16(head + start), receiver = be16(head + start + 2)
    cdef int hint = hints.by_port[sender % PORTS] | hints.by_port[receiver % PORTS]
    if protocol == wire.IP_TCP:
        header = (head[start + 12] >> 4) * 4
        if header < 20 or captured < start + 16:
            return -1
        hint |= hints.by_first_byte[head[min(start + header, captured - 1)]]
        packet.sequence, packet.acknowledged = be32(head + start + 4), be32(head + start + 8)
        packet.flags, packet.window = head[start + 13], be16(head + start + 14)
    elif protocol == wire.IP_UDP:
        if captured < start + 8 or (hint & TUNNEL and steps.inside_udp(sender, receiver)):
            return -1
        hint |= NAME * is_version(be32(head + start + 9))
        packet.sequence = packet.acknowledged = packet.flags = packet.window = 0
    else:
        return -1
    if size < <int>header:
        return -1
    packet.ip_header, packet.header, packet.payload = ip_header, header, size - header
    packet.icmp_type = packet.icmp_code = 0
    packet.tuple.port[0], packet.tuple.port[1], packet.tuple.protocol = sender, receiver, protocol
    return hint
