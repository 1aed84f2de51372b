# The shortcut for nearly every frame: Ethernet, whole IPv4 without options, and TCP or UDP. It gives
# what the decoder's steps would, with few branches for the CPU to guess.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from nidsd.features.native.primitives cimport be16, be32, choose
from nidsd.features.packets cimport steps, wire
from nidsd.features.packets.batches cimport Address, Frame, Packet

cdef enum:
    TRANSPORT = 34  # where its header starts
    READ = 50       # bytes that may be read, even of a shorter frame


cdef inline void begin_packet(const Frame* frame, Packet* packet) noexcept nogil:
    # Of any frame.
    packet.time, packet.interface, packet.tap = frame.time, frame.interface, frame.tap
    packet.frame = min(max(frame.length, frame.captured), <uint32_t>steps.MAX_LENGTH)
    packet.outer.version = packet.note = 0


cdef inline bint read_plain(
    const uint8_t* data, int64_t size, const Frame* frame, Packet* packet
) noexcept nogil:
    # False for any other frame. Otherwise all that was captured of it is within the data.
    if frame.link != wire.LINK_ETHERNET or max(frame.captured, <uint32_t>READ) > size - frame.offset:
        return False
    cdef const uint8_t* head = data + frame.offset
    cdef int protocol = head[23], total = be16(head + 16)
    cdef bint is_tcp = protocol == wire.IP_TCP
    cdef int header = choose(is_tcp, (head[46] >> 4) * 4, 8)
    cdef uint32_t ports = be32(head + TRANSPORT)
    cdef bint is_plain = (
        (be32(head + 12) >> 8 == 0x0800_45)
        & (not be16(head + 20) & 0x3FFF)
        & ((is_tcp & (header >= 20)) | (protocol == wire.IP_UDP))
        & (frame.captured >= choose(is_tcp, READ, TRANSPORT + 8))
        & (total >= 20 + header)
    )
    if not is_plain or (not is_tcp and steps.inside_udp(ports >> 16, ports & 0xFFFF)):
        return False
    packet.mac = 0 if head[6] & 1 else <uint64_t>be16(head + 6) << 32 | be32(head + 8)
    packet.tuple.version, packet.tuple.protocol = 4, protocol
    packet.tuple.address[0] = Address(0, be32(head + 26))
    packet.tuple.address[1] = Address(0, be32(head + 30))
    packet.tuple.port[0], packet.tuple.port[1] = ports >> 16, ports & 0xFFFF
    packet.identifier, packet.hops = be16(head + 18), head[22]
    packet.sequence = choose(is_tcp, be32(head + 38), 0)
    packet.acknowledged = choose(is_tcp, be32(head + 42), 0)
    packet.flags, packet.window = choose(is_tcp, head[47], 0), choose(is_tcp, be16(head + 48), 0)
    packet.icmp_type = packet.icmp_code = 0
    packet.ip_header, packet.header, packet.payload = 20, header, total - 20 - header
    return True
