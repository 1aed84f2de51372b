"""A few bytes as a script of traffic, which unfolds into capture files of thousands of packets.

Every byte string is a valid script, and one changed byte changes one thing about one step.
"""

import struct
from enum import IntFlag
from typing import NamedTuple

from tests import traffic
from tests.traffic import CLIENT, SERVER, conversation, icmp, ip, tcp, udp

MAX_PACKETS = 4000  # from one script
FILES = 3
SWING_PACKETS = 8  # between two jumps of a swinging clock: enough for each to be believed
PORTS = 80, 22, 21, 23, 53, 123, 443, 445, 3389, 4789, 50_000, 0
SSH_TURNS = 21, 21, 700, 1000, 48, 400, 68, 52, 84, 52  # up to the answer to a first password

# What one round of a step sends, given a byte for its size or its flags.
EXCHANGES = {
    "syn": lambda size: [tcp(0, CLIENT, SERVER, "S", options=size % 2 * 20)],
    "refused": lambda _: traffic.scan(0, "10.0.0.1", ports=1, pace=0),
    "half open": lambda _: conversation()[:2],
    "held": lambda size: conversation(turns=[size])[:-3],
    "request": lambda size: conversation(turns=(size, 5 * size)),
    "ssh login": lambda _: conversation(turns=SSH_TURNS, waits={9: 2}),
    "text login": lambda size: conversation(turns=(0, 30, *[12, 25] * (size % 9)), waits={5: 2}),
    "any flags": lambda bits: [tcp(0, CLIENT, SERVER, _flags(bits), bits % 3, seq=bits << 24)],
    "datagram": lambda size: [udp(0, CLIENT, SERVER, 5 * size)],
    "query": lambda size: [udp(0, CLIENT, SERVER, 30), udp(0.001, SERVER, CLIENT, 5 * size)],
    "fragments": lambda _: [udp(0, CLIENT, SERVER, 8, fragment=at) for at in (0x2000, 2)],
    "icmp": lambda kind: [icmp(0, CLIENT, SERVER, kind)],
    "any protocol": lambda number: [ip(0, CLIENT, SERVER, number, bytes(20))],
    "arp": lambda operation: [traffic.arp(0, "10.0.0.1", "10.0.0.2", 1 + operation % 2)],
}


class Varies(IntFlag):
    """What differs from one round to the next; and three things that hold for all of them."""

    CLIENT = 1
    SERVER = 2
    CLIENT_PORT = 4
    SERVER_PORT = 8
    IPV6 = 16
    SWAPPED_PORTS = 32
    WITH_THE_LAST = 64  # it begins when the step before it did


class Step(NamedTuple):
    """Rounds of one exchange. Each field is a byte. A time is a power of two, in microseconds."""

    exchange: int = 0
    rounds: int = 0  # squared, over 16
    varies: int = 0
    client: int = 1  # from 128 on, it is outside the home networks
    server: int = 2
    port: int = 0
    size: int = 0
    pace: int = 10
    jump: int = 0  # before it; from 128 on, back in time
    swing: int = 0  # from 192 on, the clock jumps forward and back all through it
    files: int = 1  # a bit for each file that has a copy


def steps_in(script):
    size = len(Step._fields)
    return [Step(*script[at : at + size]) for at in range(0, len(script) - size + 1, size)]


def captures_of(script):
    """The bytes of a pcapng file for each source that has any packet."""
    files, room = [[] for _ in range(FILES)], MAX_PACKETS
    began = now = traffic.START * 10**6
    for step in steps_in(script):
        now = began if step.varies & Varies.WITH_THE_LAST else now
        began = now = max(now + _time(step.jump) * (-1 if step.jump & 128 else 1), 0)
        frames = sorted(_frames_of(step, room), key=lambda frame: frame[0])
        swing = _time(step.swing) * (step.swing >= 192)
        blocks = [
            _block(began + offset + swing * (number // SWING_PACKETS % 2), frame)
            for number, (offset, frame) in enumerate(frames)
        ]
        for number, file in enumerate(files):
            if (step.files % 2**FILES or 1) >> number & 1:
                file += blocks
        room -= len(frames)
        now += frames[-1][0] if frames else 0
    return [
        b"".join([traffic.section(), traffic.interface(f"eth{number}"), *blocks])
        for number, blocks in enumerate(files)
        if blocks
    ]


def _frames_of(step, room):
    exchange = list(EXCHANGES.values())[step.exchange % len(EXCHANGES)](step.size)
    moves = [bool(step.varies & flag) for flag in list(Varies)[:4]]
    is_six, order = step.varies & Varies.IPV6, -1 if step.varies & Varies.SWAPPED_PORTS else 1
    for number in range(min(1 + step.rounds**2 // 16, room // len(exchange))):
        client, server, client_port, server_port = (number * move for move in moves)
        hosts = _address(step.client, client, is_six), _address(step.server, server, is_six)
        ports = 40_000 + client_port, PORTS[step.port % len(PORTS)] + server_port
        ports = [port.to_bytes(2) for port in ports[::order]]
        for packet in exchange:
            yield number * _time(step.pace) + int(packet.at * 1e6), _frame(packet.ip, hosts, ports)


def _frame(packet, hosts, ports):
    """The packet of an exchange, between other ends."""
    if packet[0] != 0x45:
        arp = packet[:14] + hosts[0][-4:] + packet[18:24] + hosts[1][-4:]
        return bytes(12) + b"\x08\x06" + arp
    way = 1 if packet[15] == 1 else -1
    body = b"".join(ports[::way]) + packet[24:] if packet[9] in (6, 17) else packet[20:]
    head = b"\x08\x00" + packet[:12]
    if len(hosts[0]) == 16:
        head = struct.pack("!HIHBB", 0x86DD, 6 << 28, len(body), packet[9], 64)
    return b"".join([bytes(12), head, *hosts[::way], body])


def _address(host, moved, is_six):
    if is_six:
        prefix = 0x2001_0DB8 if host & 128 else 0xFD00_0000
        return struct.pack("!IIQ", prefix, host + moved * (host & 1), 1 + moved)
    return ((203 if host & 128 else 10) << 24 | host + moved * (257 if host & 1 else 1)).to_bytes(4)


def _block(time, frame):
    kept = frame[:96]
    head = struct.pack(
        "<5I", 0, time >> 32 & 0xFFFF_FFFF, time & 0xFFFF_FFFF, len(kept), len(frame)
    )
    return traffic.block(6, head + kept)


def _time(power):
    return (1 << power % 64) - 1


def _flags(bits):
    return [flag for at, flag in enumerate("FSRPAUEC") if bits >> at & 1]
