"""Made-up packets and capture files. They test behaviour, and are never sent anywhere."""

import struct
from functools import cache
from ipaddress import ip_address
from typing import NamedTuple

START = 1_700_000_000  # seconds; packets are timed from here
CLIENT, SERVER = "10.0.0.1:40000", "10.0.0.2:80"
ETHERNET, RAW, SLL, SLL2 = 1, 101, 113, 276
_FLAGS = "FSRPAUEC"


class Sent(NamedTuple):
    at: float
    ip: bytes

    @property
    def microseconds(self):
        return START * 10**6 + round(self.at * 1e6)


@cache
def _end(text):
    host, _, port = text.rpartition(":")
    return ip_address(host.strip("[]")).packed, int(port)


def ip(at, source, target, protocol, body, *, identifier=0, fragment=0, hops=64):
    source, target = _end(source)[0], _end(target)[0]
    if len(source) == 16:
        header = struct.pack("!IHBB", 6 << 28, len(body), protocol, hops)
    else:
        header = struct.pack(
            "!BxHHHBB2x", 0x45, 20 + len(body), identifier, fragment, hops, protocol
        )
    return Sent(at, header + source + target + body)


def tcp(at, source, target, flags="A", payload=0, *, window=1000, seq=0, ack=0, options=0):
    bits = sum(1 << _FLAGS.index(flag) for flag in flags)
    ports = _end(source)[1], _end(target)[1]
    header = struct.pack("!HHIIBBH4x", *ports, seq, ack, 20 + options << 2, bits, window)
    return ip(at, source, target, 6, header + b"\1" * options + bytes(payload))


def udp(at, source, target, payload=10, **fields):
    """`payload` is bytes, or their number; so it is for TCP."""
    header = struct.pack("!HHH2x", _end(source)[1], _end(target)[1], 8 + len(bytes(payload)))
    return ip(at, source, target, 17, header + bytes(payload), **fields)


def icmp(at, source, target, kind=8, code=0, payload=56):
    protocol = 58 if "[" in source else 1
    return ip(at, source, target, protocol, bytes([kind, code]) + bytes(6 + payload))


def arp(at, sender, target, operation=1):
    hosts = (bytes(6) + ip_address(host).packed for host in (sender, target))
    return Sent(at, struct.pack("!HHBBH", 1, 0x0800, 6, 4, operation) + b"".join(hosts))


def conversation(at=0, client=CLIENT, server=SERVER, turns=(100, 200), waits=None):
    """A handshake, turns and a close, 10 ms apart but for `waits` before some turns.

    The client speaks first, unless its first turn is 0.
    """
    up, down = (client, server), (server, client)
    talk = [((up, down)[turn % 2], "PA", size) for turn, size in enumerate(turns)]
    steps = [(up, "S", 0), (down, "SA", 0), (up, "A", 0), *talk]
    steps += [(up, "FA", 0), (down, "FA", 0), (up, "A", 0)]
    sent = {up: 1000, down: 5000}
    packets = []
    for step, (ends, flags, payload) in enumerate(steps):
        at += (waits or {}).get(step - 3, 0)
        numbers = {"seq": sent[ends], "ack": sent[ends[::-1]] * ("A" in flags)}
        packets.append(tcp(at + step / 100, *ends, flags, payload, **numbers))
        sent[ends] += len(bytes(payload)) + (flags[0] in "SF")
    return packets


def scan(at=0, scanner="10.0.0.66", target="10.0.0.2", ports=300, pace=0.002):
    """A SYN scan of closed ports."""
    packets = []
    for port in range(1, ports + 1):
        ends, moment = (f"{scanner}:50000", f"{target}:{port}"), at + port * pace
        packets.append(tcp(moment, *ends, "S", window=1024, options=4))
        packets.append(tcp(moment + 0.0001, *ends[::-1], "RA", window=0, ack=1))
    return packets


def in_order(*groups):
    return sorted((packet for group in groups for packet in group), key=lambda packet: packet.at)


def ethertype(packet):
    return {6: b"\x86\xdd", 0: b"\x08\x06"}.get(packet[0] >> 4, b"\x08\x00")


FRAMINGS = {
    ETHERNET: lambda packet: bytes(12) + ethertype(packet) + packet,
    RAW: lambda packet: packet,
    SLL: lambda packet: bytes(14) + ethertype(packet) + packet,
    SLL2: lambda packet: ethertype(packet) + bytes(18) + packet,
}


def pcap(packets, link=ETHERNET, frame=None, *, order="<", nanoseconds=False, snap=262_144):
    magic, scale = (0xA1B23C4D, 1000) if nanoseconds else (0xA1B2C3D4, 1)
    parts = [struct.pack(order + "IHH8xII", magic, 2, 4, snap, link)]
    for packet in packets:
        data = (frame or FRAMINGS[link])(packet.ip)
        seconds, fraction = divmod(packet.microseconds, 10**6)
        sizes = len(data[:snap]), len(data)
        parts += [struct.pack(order + "4I", seconds, fraction * scale, *sizes), data[:snap]]
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    size = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + size + body + size


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(name="", digits=6, order="<", link=ETHERNET):
    text = name.encode()
    options = struct.pack(order + "HH", 2, len(text)) + text + bytes(-len(text) % 4)
    options += struct.pack(order + "HHB3x", 9, 1, digits)
    return block(1, struct.pack(order + "H2xI", link, 0) + options, order)


def packet_block(packet, number=0, digits=6, order="<"):
    data = FRAMINGS[ETHERNET](packet.ip)
    ticks = divmod(packet.microseconds * 10**digits // 10**6, 1 << 32)
    return block(6, struct.pack(order + "5I", number, *ticks, len(data), len(data)) + data, order)


def pcapng(packets, name="", digits=6, order="<"):
    blocks = [packet_block(packet, 0, digits, order) for packet in packets]
    return b"".join([section(order), interface(name, digits, order), *blocks])
