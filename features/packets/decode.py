# cython: legacy_implicit_noexcept=True
"""Frames to packets, with one small step for each protocol.

Every step has one shape: check the length, read, and name the next step or a reason to skip.
Lengths come from the IP header, never from what was captured. Checksums are not read.
Behind those checks stand Cython's own: a read outside the batch is refused and reported.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.native import Bytes, scramble
from cython.cimports.nidsd.features.packets import steps, wire
from cython.cimports.nidsd.features.packets.batches import (
    Frame,
    Frames,
    Packet,
    Packets,
    hash_address,
)
from cython.cimports.nidsd.features.packets.fragments import Fragments

SKIP_REASONS = (
    "not_ip",
    "unknown_link_type",
    "truncated_header",
    "malformed_header",
    "too_deep",
    "filtered",
)


def knows_link(link: int) -> bool:
    return after_link(link) != steps.SKIP_UNKNOWN_LINK


@cython.cfunc
@cython.nogil
def after_link(link: cython.int) -> cython.int:
    if link == wire.LINK_ETHERNET:
        return steps.ETHERNET
    if link in (wire.LINK_RAW, wire.LINK_RAW_BSD, wire.LINK_RAW_OPENBSD):
        return steps.ANY_IP
    if link == wire.LINK_IPV4:
        return steps.IPV4
    if link == wire.LINK_IPV6:
        return steps.IPV6
    if link == wire.LINK_SLL:
        return steps.SLL
    if link == wire.LINK_SLL2:
        return steps.SLL2
    if link == wire.LINK_FILTERED:
        return steps.SKIP_FILTERED
    return steps.SKIP_UNKNOWN_LINK


@cython.cfunc
@cython.nogil
def after_ethertype(ethertype: cython.int) -> cython.int:
    if ethertype == wire.ETHER_IPV4:
        return steps.IPV4
    if ethertype == wire.ETHER_IPV6:
        return steps.IPV6
    if ethertype in (wire.ETHER_VLAN, wire.ETHER_QINQ, wire.ETHER_QINQ_OLD):
        return steps.VLAN
    return steps.SKIP_NOT_IP


@cython.cfunc
@cython.nogil
def after_ip(protocol: cython.int) -> cython.int:
    if protocol == wire.IP_TCP:
        return steps.TCP
    if protocol == wire.IP_UDP:
        return steps.UDP
    if protocol in (wire.IP_ICMP, wire.IP_ICMPV6, wire.IP_IGMP):
        return steps.ICMP
    if protocol == wire.IP_SCTP:
        return steps.SCTP
    return steps.PORTLESS


@cython.cfunc
@cython.nogil
def after_ipv6(protocol: cython.int) -> cython.int:
    if protocol == wire.IP_FRAGMENT:
        return steps.IPV6_FRAGMENT
    if protocol in (
        wire.IP_HOP_BY_HOP,
        wire.IP_ROUTING,
        wire.IP_DESTINATION_OPTIONS,
        wire.IP_AUTHENTICATION,
    ):
        return steps.IPV6_EXTENSION
    return after_ip(protocol)


@cython.final
@cython.cclass
class Decoder:
    frames = cython.declare(uint64_t, visibility="readonly")
    bytes = cython.declare(uint64_t, visibility="readonly")
    outcomes: steps.Outcomes
    seed: uint64_t
    fragments: Fragments

    # The frame in hand. Positions are offsets into data.
    data: Bytes
    packet: cython.pointer[Packet]
    at: int64_t
    captured_end: int64_t
    claimed_end: int64_t  # by the IP header; before one is read, by the length on the wire
    first_fragment: cython.bint
    datagram: uint32_t

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.fragments = Fragments(seed)

    def skips(self) -> dict[str, int]:
        return {reason: self.outcomes[1 + index] for index, reason in enumerate(SKIP_REASONS)}

    def decode(self, frames: Frames, packets: Packets) -> None:
        """Append the frames' packets."""
        if packets.count + frames.count > packets.capacity:
            raise ValueError("the batch of packets is too small for these frames")
        self.data = frames.data
        index: cython.Py_ssize_t
        with cython.nogil:
            for index in range(frames.count):
                self.packet = packets.items + packets.count
                outcome: cython.int = self.decode_frame(frames.items + index)
                self.outcomes[outcome] += 1
                packets.count += outcome == steps.DONE
                self.bytes += frames.items[index].length
        self.frames += frames.count
        self.data = b""

    @cython.cfunc
    @cython.nogil
    def decode_frame(self, frame: cython.pointer[Frame]) -> cython.int:
        memset(self.packet, 0, cython.sizeof(Packet))
        self.packet.time = frame.time
        self.packet.interface = frame.interface
        self.at = frame.offset
        self.captured_end = self.at + frame.captured
        length: int64_t = max(frame.length, frame.captured)
        self.claimed_end = self.at + min(length, steps.MAX_LENGTH)
        self.first_fragment = False
        step: cython.int = after_link(frame.link)
        for _ in range(steps.MAX_LAYERS):
            if step < steps.FIRST_LAYER:
                return step
            step = self.take(step)
        return step if step < steps.FIRST_LAYER else steps.SKIP_TOO_DEEP

    @cython.cfunc
    @cython.nogil
    def take(self, step: cython.int) -> cython.int:
        if step == steps.ETHERNET:
            return self.typed_header(14, 12)
        elif step == steps.VLAN:
            return self.typed_header(4, 2)
        elif step == steps.SLL:
            return self.typed_header(16, 14)
        elif step == steps.SLL2:
            return self.typed_header(20, 0)
        elif step == steps.ANY_IP:
            return self.any_ip()
        elif step == steps.IPV4:
            return self.ipv4()
        elif step == steps.IPV6:
            return self.ipv6()
        elif step == steps.IPV6_EXTENSION:
            return self.ipv6_extension()
        elif step == steps.IPV6_FRAGMENT:
            return self.ipv6_fragment()
        elif step == steps.LATER_FRAGMENT:
            self.fragments.restore_ports(self.packet, self.datagram)
            return self.finish(0)
        elif step == steps.TCP:
            return self.tcp()
        elif step == steps.UDP:
            return self.ports(8)
        elif step == steps.SCTP:
            return self.ports(12)
        elif step == steps.ICMP:
            return self.icmp()
        return self.finish(0)

    @cython.cfunc
    @cython.nogil
    def typed_header(self, size: cython.int, ethertype_at: cython.int) -> cython.int:
        if self.lacks(size):
            return steps.SKIP_TRUNCATED
        ethertype: cython.int = self.u16(ethertype_at)
        self.at += size
        return after_ethertype(ethertype)

    @cython.cfunc
    @cython.nogil
    def any_ip(self) -> cython.int:
        if self.lacks(1):
            return steps.SKIP_TRUNCATED
        version: cython.int = self.u8(0) >> 4
        return steps.IPV4 if version == 4 else steps.IPV6 if version == 6 else steps.SKIP_NOT_IP

    @cython.cfunc
    @cython.nogil
    def ipv4(self) -> cython.int:
        if self.lacks(20):
            return steps.SKIP_TRUNCATED
        size: cython.int = (self.u8(0) & 0x0F) * 4
        if self.u8(0) >> 4 != 4 or size < 20:
            return steps.SKIP_MALFORMED
        total: cython.int = self.u16(2)
        if total:  # segmentation offload leaves it 0
            self.claimed_end = self.at + total
        self.packet.tuple.version = 4
        self.packet.tuple.protocol = self.u8(9)
        self.packet.tuple.address[0].low = self.u32(12)
        self.packet.tuple.address[1].low = self.u32(16)
        self.datagram = self.packet.identifier = self.u16(4)
        fragment: cython.int = self.u16(6)
        self.at += size
        if fragment & 0x1FFF:
            return steps.LATER_FRAGMENT
        self.first_fragment = fragment & 0x2000 != 0
        return after_ip(self.packet.tuple.protocol)

    @cython.cfunc
    @cython.nogil
    def ipv6(self) -> cython.int:
        if self.lacks(40):
            return steps.SKIP_TRUNCATED
        if self.u8(0) >> 4 != 6:
            return steps.SKIP_MALFORMED
        payload: cython.int = self.u16(4)
        if payload or self.u8(6) == wire.IP_NO_NEXT_HEADER:  # offload and jumbograms leave it 0
            self.claimed_end = self.at + 40 + payload
        self.packet.tuple.version = 6
        self.packet.tuple.protocol = self.u8(6)
        end: cython.int
        for end in range(2):
            self.packet.tuple.address[end].high = self.u64(8 + 16 * end)
            self.packet.tuple.address[end].low = self.u64(16 + 16 * end)
        self.at += 40
        return after_ipv6(self.packet.tuple.protocol)

    @cython.cfunc
    @cython.nogil
    def ipv6_extension(self) -> cython.int:
        if self.lacks(2):
            return steps.SKIP_TRUNCATED
        unit: cython.int = 4 if self.packet.tuple.protocol == wire.IP_AUTHENTICATION else 8
        self.packet.tuple.protocol = self.u8(0)
        self.at += 8 + unit * self.u8(1)
        return after_ipv6(self.packet.tuple.protocol)

    @cython.cfunc
    @cython.nogil
    def ipv6_fragment(self) -> cython.int:
        if self.lacks(8):
            return steps.SKIP_TRUNCATED
        self.packet.tuple.protocol = self.u8(0)
        fragment: cython.int = self.u16(2)
        self.datagram = self.u32(4)
        self.at += 8
        if fragment & 0xFFF8:
            return steps.LATER_FRAGMENT
        self.first_fragment = fragment & 1 != 0
        return after_ipv6(self.packet.tuple.protocol)

    @cython.cfunc
    @cython.nogil
    def tcp(self) -> cython.int:
        # A scanner may cut the header itself into fragments; the first still has the ports.
        if self.first_fragment and self.claimed_end - self.at < 16:
            return self.ports(20)
        if self.lacks(16):
            return steps.SKIP_TRUNCATED
        size: cython.int = (self.u8(12) >> 4) * 4
        if size < 20:
            return steps.SKIP_MALFORMED
        self.packet.sequence = self.u32(4)
        self.packet.acknowledged = self.u32(8)
        self.packet.flags = self.u8(13)
        self.packet.window = self.u16(14)
        return self.ports(size)

    @cython.cfunc
    @cython.nogil
    def ports(self, header: cython.int) -> cython.int:
        if self.lacks(4):
            return steps.SKIP_TRUNCATED
        self.packet.tuple.port[0] = self.u16(0)
        self.packet.tuple.port[1] = self.u16(2)
        if self.first_fragment:
            self.fragments.remember(self.packet, self.datagram)
            header = max(min(header, self.claimed_end - self.at), 4)
        return self.finish(header)

    @cython.cfunc
    @cython.nogil
    def icmp(self) -> cython.int:
        if self.lacks(2):
            return steps.SKIP_TRUNCATED
        self.packet.icmp_type = self.u8(0)
        self.packet.icmp_code = self.u8(1)
        return self.finish(8)

    @cython.cfunc
    @cython.nogil
    def finish(self, header: cython.int) -> cython.int:
        packet: cython.pointer[Packet] = self.packet
        if self.claimed_end < self.at + header:
            return steps.SKIP_MALFORMED
        packet.header = header
        packet.payload = self.claimed_end - self.at - header
        seed: uint64_t = self.seed + (packet.tuple.version << 8 | packet.tuple.protocol)
        sender: uint64_t = hash_address(seed, cython.address(packet.tuple.address[0]))
        receiver: uint64_t = hash_address(seed, cython.address(packet.tuple.address[1]))
        sender = scramble(sender + packet.tuple.port[0])
        receiver = scramble(receiver + packet.tuple.port[1])
        packet.hash = sender + receiver
        packet.direction = sender > receiver
        return steps.DONE

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def lacks(self, size: cython.int) -> cython.bint:
        return self.at + size > self.captured_end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def u8(self, offset: cython.int) -> cython.int:
        return self.data[self.at + offset]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def u16(self, offset: cython.int) -> cython.int:
        return self.data[self.at + offset] << 8 | self.data[self.at + offset + 1]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def u32(self, offset: cython.int) -> int64_t:
        return cython.cast(int64_t, self.u16(offset)) << 16 | self.u16(offset + 2)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def u64(self, offset: cython.int) -> uint64_t:
        return cython.cast(uint64_t, self.u32(offset)) << 32 | self.u32(offset + 4)
