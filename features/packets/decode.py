# cython: legacy_implicit_noexcept=True
"""Frames to packets, with one small step for each protocol.

Every step has one shape: check the length, read, and name the next step or a reason to skip.
Lengths come from the IP header, never from what was captured. Checksums are not read.
Behind those checks stand Cython's own: a read outside the batch is refused and reported.

A packet is the innermost that can be read. If a tunnel holds none, it is the tunnel's own.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.names.claims import is_dhcp_answer, is_discovery
from cython.cimports.nidsd.features.names.partials import Tables, may_continue, watch_opening
from cython.cimports.nidsd.features.names.reader import CLAIM, NameReader, protocol_of
from cython.cimports.nidsd.features.names.web import status_of
from cython.cimports.nidsd.features.native.primitives import be16, be32
from cython.cimports.nidsd.features.packets import plain, steps, wire
from cython.cimports.nidsd.features.packets.batches import (
    ARP_PORT,
    ARP_PROTOCOL,
    Address,
    Frame,
    Frames,
    Packet,
    Packets,
    identify,
)
from cython.cimports.nidsd.features.packets.cursor import (
    Cursor,
    bytes_at,
    lacks,
    mac_at,
    past,
    u8,
    u16,
    u32,
    u64,
)
from cython.cimports.nidsd.features.packets.fragments import MAX_NESTED, Fragments, Keys, key_of
from cython.cimports.nidsd.features.packets.links import after_link, take_link
from cython.cimports.nidsd.features.packets.tunnels import take_tunnel

from nidsd.features.packets.skips import DECODER_SKIPS


def knows_link(link: int) -> bool:
    return after_link(link) != steps.SKIP_UNKNOWN_LINK


@cython.final
@cython.cclass
class Decoder(Cursor):  # type: ignore[misc]  # to mypy, whatever is cimported is Any
    """The header parser, which turns batches of frames into packets and counts those skipped."""

    frames = cython.declare(uint64_t, visibility="readonly")
    bytes = cython.declare(uint64_t, visibility="readonly")
    opens_tunnels = cython.declare(cython.bint, visibility="public")
    reads_names = cython.declare(cython.bint, visibility="public")
    names = cython.declare(NameReader, visibility="readonly")
    outcomes: steps.Outcomes
    seed: uint64_t
    fragments: Fragments
    hints: plain.Hints

    # Of the frame in hand.
    ip_start: int64_t
    datagram: uint64_t  # the key of the latest fragment header
    firsts: Keys  # and of each first fragment so far
    first_count: cython.int
    in_tunnel: cython.bint
    carrier: Packet  # the innermost tunnel, as a packet of its own

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.fragments = Fragments()
        self.names = NameReader(seed)
        plain.fill_hints(cython.address(self.hints))
        self.opens_tunnels = True
        self.subframe = self.next_subframe = 0

    def skips(self) -> dict[str, int]:
        return {reason: self.outcomes[1 + index] for index, reason in enumerate(DECODER_SKIPS)}

    def decode(self, frames: Frames, packets: Packets) -> None:
        """Append the frames' packets. Each subframe of an aggregate counts as a frame."""
        if packets.count + frames.count > packets.capacity:
            raise ValueError("the batch of packets is too small for these frames")
        self.data = frames.data
        index: cython.Py_ssize_t = -1
        with cython.nogil:
            while (index := self.decode_plain(frames, index + 1, packets)) < frames.count:
                self.packet = packets.items + packets.count
                outcome: cython.int = self.decode_frame(frames.items + index)
                self.outcomes[outcome] += 1
                packets.count += outcome == steps.DONE
                self.bytes += frames.items[index].length
                if self.next_subframe:
                    with cython.gil:
                        self.decode_aggregate(frames, index, packets)
        self.frames += frames.count
        self.data = b""

    @cython.cfunc
    @cython.nogil
    def decode_plain(
        self, frames: Frames, first: cython.Py_ssize_t, packets: Packets
    ) -> cython.Py_ssize_t:
        """Take a run of plain frames. Returns the index of the first other one."""
        size: int64_t = len(self.data)
        data = cython.cast(
            cython.pointer[uint8_t], cython.address(self.data[0]) if size else cython.NULL
        )
        frame: cython.pointer[Frame] = frames.items + first
        end: cython.pointer[Frame] = frames.items + frames.count
        packet: cython.pointer[Packet] = packets.items + packets.count
        hints: cython.pointer[plain.Hints] = cython.address(self.hints)
        tables: cython.pointer[Tables] = cython.address(self.names.partials.tables)
        self.vlan = 0
        while (
            frame < end  # type: ignore[operator]
            and (hint := plain.read_plain(data, size, frame, hints, packet)) >= 0
        ):
            plain.begin_packet(frame, packet)
            identify(packet, self.seed)
            self.bytes += frame.length
            watch_opening(tables, packet)
            may_name: cython.bint = hint >= plain.NAME or may_continue(tables, packet)
            if may_name and packet.payload and (self.reads_names or is_dhcp_answer(packet)):
                start: int64_t = frame.offset
                self.packet, self.captured_end = packet, start + frame.captured
                start += plain.IP + packet.ip_header
                self.declared_end = start + packet.header + packet.payload
                self.read_name()
            frame, packet = frame + 1, packet + 1
        taken: cython.Py_ssize_t = frame - frames.items - first
        self.outcomes[cython.cast(cython.int, steps.DONE)] += taken
        packets.count += taken
        return first + taken

    @cython.cfunc
    @cython.exceptval(-1)
    def decode_aggregate(
        self, frames: Frames, index: cython.Py_ssize_t, packets: Packets
    ) -> cython.int:
        """Go on after a frame's first subframe. The packets share the frame's length out."""
        frame: cython.pointer[Frame] = frames.items + index
        if self.next_subframe > 0:
            self.packet.frame = self.next_subframe - frame.offset
        taken: cython.int = 1
        while self.next_subframe > 0:
            self.subframe, self.next_subframe = self.next_subframe, 0
            if packets.count + frames.count - index > packets.capacity:
                packets.grow()
            self.packet = packets.items + packets.count
            outcome: cython.int = steps.SKIP_TOO_DEEP
            if taken < steps.MAX_SUBFRAMES:
                outcome = self.decode_frame(frame)
                end: int64_t = cython.cast(int64_t, frame.offset) + self.packet.frame
                end = self.next_subframe if self.next_subframe > 0 else end
                self.packet.frame = end - self.subframe
            self.outcomes[outcome] += 1
            packets.count += outcome == steps.DONE
            self.frames += 1
            taken += 1
        self.subframe = self.next_subframe = 0
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def decode_frame(self, frame: cython.pointer[Frame]) -> cython.int:
        plain.begin_packet(frame, self.packet)
        self.packet.mac = self.vlan = 0
        self.at = frame.offset
        self.captured_end = self.at + frame.captured
        self.declared_end = self.at + self.packet.frame
        self.is_partial = self.in_tunnel = False
        self.first_count = 0
        step: cython.int = after_link(frame.link)
        layers: cython.int = 0
        while step > steps.FIRST_LAYER:
            if layers == steps.MAX_LAYERS:
                return steps.SKIP_TOO_DEEP
            step = self.take(step)
            layers += 1
        if step != steps.DONE and not self.in_tunnel:
            return step
        if step != steps.DONE:
            self.packet[0] = self.carrier
        identify(self.packet, self.seed)
        first: cython.int
        for first in range(self.first_count):
            self.fragments.remember(self.firsts[first], self.packet)
        watch_opening(cython.address(self.names.partials.tables), self.packet)
        may_read: cython.bint = self.reads_names or is_dhcp_answer(self.packet)
        if may_read and step == steps.DONE and self.packet.payload and self.packet.header:
            self.read_name()
        return steps.DONE

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def read_name(self) -> cython.void:
        self.at = self.declared_end - self.packet.payload
        self.captured_end = min(self.captured_end, self.declared_end)
        self.packet.status = status_of(self) * self.reads_names
        kind: cython.int = protocol_of(self.names, self, self.packet) if self.reads_names else CLAIM
        if kind:
            self.packet.note = self.names.read(self, self.packet, kind)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def take(self, step: cython.int) -> cython.int:
        if step == steps.ETHERNET:
            self.packet.mac = 0 if lacks(self, 12) else mac_at(self, 6)
            return self.typed_header(14)
        elif step == steps.IPV4:
            return self.ipv4()
        elif step == steps.TCP:
            return self.tcp()
        elif step == steps.UDP:
            return self.udp()
        elif step == steps.IPV6:
            return self.ipv6()
        elif step == steps.VLAN:
            self.vlan = self.vlan * 4099 + (0 if lacks(self, 2) else u16(self, 0) & 0x0FFF)
            return self.typed_header(4)
        elif step == steps.ANY_IP:
            return self.any_ip()
        elif step == steps.EXTENSION:
            return self.extension()
        elif step == steps.IPV6_FRAGMENT:
            return self.ipv6_fragment()
        elif step == steps.LATER_FRAGMENT:
            self.fragments.restore(self.datagram, self.packet)
            return self.finish(0)
        elif step == steps.SCTP:
            return self.ports(12)
        elif step == steps.ICMP:
            return self.icmp()
        elif step == steps.PORTLESS:
            return self.finish(0)
        elif step == steps.ARP:
            return self.arp()
        elif step == steps.IP_TUNNEL:
            return self.enter(self.finish(0), steps.inside_ip(self.packet.tuple.protocol))
        return take_tunnel(self, step) if step > steps.FIRST_TUNNEL else take_link(self, step)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def typed_header(self, size: cython.int) -> cython.int:
        if lacks(self, size):
            return steps.SKIP_TRUNCATED
        return past(self, size, steps.after_ethertype(u16(self, size - 2)))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def any_ip(self) -> cython.int:
        if lacks(self, 1):
            return steps.SKIP_TRUNCATED
        version: cython.int = u8(self, 0) >> 4
        return steps.IPV4 if version == 4 else steps.IPV6 if version == 6 else steps.SKIP_NOT_IP

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def ipv4(self) -> cython.int:
        if lacks(self, 20):
            return steps.SKIP_TRUNCATED
        size: cython.int = (u8(self, 0) & 0x0F) * 4
        if u8(self, 0) >> 4 != 4 or size < 20 or not self.begin_ip(4, u8(self, 9), u16(self, 2)):
            return steps.SKIP_MALFORMED
        self.packet.tuple.address[0] = Address(0, u32(self, 12))
        self.packet.tuple.address[1] = Address(0, u32(self, 16))
        self.packet.identifier = u16(self, 4)
        self.packet.hops = u8(self, 8)
        place: cython.int = u16(self, 6)
        self.at += size
        if place & 0x3FFF:
            return self.fragment(self.packet.identifier, place & 0x1FFF, True)
        return steps.after_ip(self.packet.tuple.protocol, 4)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def ipv6(self) -> cython.int:
        if lacks(self, 40):
            return steps.SKIP_TRUNCATED
        protocol: cython.int = u8(self, 6)
        payload: cython.int = u16(self, 4)
        total: cython.int = 40 + payload if payload or protocol == wire.IP_NO_NEXT_HEADER else 0
        if u8(self, 0) >> 4 != 6 or not self.begin_ip(6, protocol, total):
            return steps.SKIP_MALFORMED
        self.packet.tuple.address[0] = Address(u64(self, 8), u64(self, 16))
        self.packet.tuple.address[1] = Address(u64(self, 24), u64(self, 32))
        self.packet.hops = u8(self, 7)
        return past(self, 40, steps.after_ip(protocol, 6))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def arp(self) -> cython.int:
        if self.in_tunnel or lacks(self, 28):
            return steps.SKIP_NOT_IP
        sender: uint32_t = u32(self, 14)
        target: uint32_t = u32(self, 24)
        # IPv4 over Ethernet; and no host that only probes for an address.
        if u32(self, 2) != 0x0800_0604 or not sender:
            return steps.SKIP_NOT_IP
        self.begin_ip(4, ARP_PROTOCOL, 28)
        self.packet.tuple.address[0] = Address(0, sender)
        self.packet.tuple.address[1] = Address(0, target)
        self.packet.tuple.port[0] = self.packet.tuple.port[1] = ARP_PORT
        self.packet.icmp_type = u8(self, 7)
        self.packet.hops = 255  # no router forwards it
        self.packet.note = self.names.read(self, self.packet, CLAIM) if self.packet.mac else 0
        return self.finish(28)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def begin_ip(self, version: cython.int, protocol: cython.int, total: cython.int) -> cython.bint:
        """False if the packet cannot be what its tunnel holds. Offloads leave `total` 0."""
        if total and (not self.in_tunnel or self.at + total <= self.declared_end):
            self.declared_end = self.at + total
        elif total and not self.is_partial:
            return False
        packet: cython.pointer[Packet] = self.packet
        self.ip_start = self.at
        packet.tuple.version = version
        packet.tuple.protocol = protocol
        packet.tuple.port[0] = packet.tuple.port[1] = 0
        packet.sequence = packet.acknowledged = packet.identifier = packet.window = 0
        packet.flags = packet.icmp_type = packet.icmp_code = 0
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def extension(self) -> cython.int:
        if lacks(self, 2):
            return steps.SKIP_TRUNCATED
        unit: cython.int = 4 if self.packet.tuple.protocol == wire.IP_AUTHENTICATION else 8
        self.packet.tuple.protocol = u8(self, 0)
        step: cython.int = steps.after_ip(self.packet.tuple.protocol, self.packet.tuple.version)
        return past(self, 8 + unit * u8(self, 1), step)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def ipv6_fragment(self) -> cython.int:
        if lacks(self, 8):
            return steps.SKIP_TRUNCATED
        self.packet.tuple.protocol = u8(self, 0)
        place: cython.int = u16(self, 2)
        return past(self, 8, self.fragment(u32(self, 4), place & 0xFFF8, place & 1 != 0))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def fragment(self, identifier: uint32_t, offset: cython.int, more: cython.bint) -> cython.int:
        self.datagram = key_of(self.seed, cython.address(self.packet.tuple), identifier)
        if offset:
            return steps.LATER_FRAGMENT
        if more and self.first_count == MAX_NESTED:
            return steps.SKIP_MALFORMED
        if more:
            self.is_partial = True
            self.firsts[self.first_count] = self.datagram
            self.first_count += 1
        return steps.after_ip(self.packet.tuple.protocol, self.packet.tuple.version)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def tcp(self) -> cython.int:
        # A scanner may cut the header itself into fragments; the first still has the ports.
        if self.is_partial and self.declared_end - self.at < 16:
            return self.ports(20)
        if lacks(self, 16):
            return steps.SKIP_TRUNCATED
        head: cython.pointer[uint8_t] = bytes_at(self, 16)
        size: cython.int = (head[12] >> 4) * 4
        if size < 20:
            return steps.SKIP_MALFORMED
        self.packet.sequence, self.packet.acknowledged = be32(head + 4), be32(head + 8)
        self.packet.flags, self.packet.window = head[13], be16(head + 14)
        return self.ports(size)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def udp(self) -> cython.int:
        outcome: cython.int = self.ports(8)
        inside: cython.int = steps.inside_udp(self.packet.tuple.port[0], self.packet.tuple.port[1])
        return past(self, 8, self.enter(outcome, inside)) if inside else outcome

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def ports(self, header: cython.int) -> cython.int:
        if lacks(self, 4):
            return steps.SKIP_TRUNCATED
        both: uint32_t = u32(self, 0)
        self.packet.tuple.port[0], self.packet.tuple.port[1] = both >> 16, both & 0xFFFF
        if self.is_partial:
            header = max(min(header, self.declared_end - self.at), 4)
        return self.finish(header)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def icmp(self) -> cython.int:
        if lacks(self, 2):
            return steps.SKIP_TRUNCATED
        self.packet.icmp_type = u8(self, 0)
        self.packet.icmp_code = u8(self, 1)
        outcome: cython.int = self.finish(8)
        if outcome == steps.DONE and is_discovery(self.packet):
            self.captured_end = min(self.captured_end, self.declared_end)
            self.packet.note = self.names.read(self, self.packet, CLAIM)
        return outcome

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def finish(self, header: cython.int) -> cython.int:
        if self.declared_end < self.at + header:
            return steps.SKIP_MALFORMED
        self.packet.ip_header = self.at - self.ip_start
        self.packet.header = header
        self.packet.payload = self.declared_end - self.at - header
        return steps.DONE

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def enter(self, outcome: cython.int, inside: cython.int) -> cython.int:
        """Go on into a tunnel, given the outcome of its own packet."""
        if outcome != steps.DONE or not self.opens_tunnels:
            return outcome
        self.carrier = self.packet[0]
        self.captured_end = min(self.captured_end, self.declared_end)
        if not self.in_tunnel:
            self.packet.outer.address = self.packet.tuple.address
            self.packet.outer.version = self.packet.tuple.version
        self.in_tunnel = True
        self.packet.mac = 0
        return inside
