"""Sends a counted flood from addresses that its own host owns. Its order comes as JSON.

hping3 can only forge one address, or addresses from the whole Internet.
"""

import json
import random
import socket
import struct
import sys
import time

FLAGS = {"syn": 0x02, "synack": 0x12, "ack": 0x10, "rst": 0x04}
OPTIONS = bytes.fromhex("020405b40402080a000000010000000001030307")  # as Linux sends with a SYN
PIECES = {"all": slice(None), "first": slice(1), "later": slice(1, None)}


def checksum(data):
    return -int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF


def transport(kind, addresses, source_port, port, size, options):
    if kind == "udp":
        return 17, struct.pack("!3H2x", source_port, port, 8 + size) + bytes(size)
    if kind == "icmp":
        return 1, struct.pack("!2BH", 8, 0, checksum(b"\x08\0")) + bytes(4 + size)
    extra = OPTIONS if options else b""
    numbers = random.getrandbits(32), random.getrandbits(32) * (kind != "syn")
    head = struct.pack(
        "!2H2I2BH", source_port, port, *numbers, 20 + len(extra) << 2, FLAGS[kind], 8192
    )
    total = checksum(addresses + struct.pack("!2H", 6, 20 + len(extra)) + head + extra)
    return 6, head + struct.pack("!H2x", total) + extra


def flood(
    kind,
    sources,
    target,
    ports,
    source_ports,
    sizes,
    count,
    rate,
    options=False,
    fragment=1480,
    pieces="all",
):
    """`count` and `rate` are of datagrams. Of the fragments of each, only `pieces` are sent."""
    for source in sources:  # binding fails for an address that is not this host's
        with socket.socket() as proof:
            proof.bind((source, 0))
    targets = [target] if isinstance(target, str) else target
    wire = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)
    began = time.monotonic()
    for sent in range(count):
        victim = random.choice(targets)
        addresses = socket.inet_aton(random.choice(sources)) + socket.inet_aton(victim)
        source_port, port, size = (random.randint(*span) for span in (source_ports, ports, sizes))
        protocol, body = transport(kind, addresses, source_port, port, size, options)
        for start in range(0, len(body), fragment)[PIECES[pieces]]:
            piece = start // 8 | 0x2000 * (start + fragment < len(body))
            header = struct.pack("!B3xHHBB2x", 0x45, sent % 0xFFFF + 1, piece, 64, protocol)
            wire.sendto(header + addresses + body[start : start + fragment], (victim, 0))
        if (early := began + sent / rate - time.monotonic()) > 0.002:
            time.sleep(early)


if __name__ == "__main__":
    flood(**json.load(sys.stdin))
