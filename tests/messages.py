"""Made-up messages that hold names, and the packets of a small network with MACs."""

import random
import ssl
import struct
from contextlib import suppress
from ipaddress import ip_address
from itertools import count

from tests.traffic import conversation, ethertype, in_order, pcap, udp

A, CNAME, NULL, MX, TXT, AAAA = 1, 5, 10, 15, 16, 28
LAPTOP, RESOLVER = "192.168.1.66", "192.168.1.53"
CLOUD, STRANGER = "203.0.113.5", "198.51.100.9"
HOUR, DAY = 3600, 86_400
ROUTER_MAC = "02:00:00:00:00:01"
_ports = count()


def end(host, port=None):
    port = 32768 + next(_ports) % 28000 if port is None else port
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def labels(name):
    name = name.encode() if isinstance(name, str) else name
    return b"".join(bytes([len(label)]) + label for label in name.split(b".")) + b"\0"


def record(kind, data, owner=b"\xc0\x0c"):
    data = ip_address(data).packed if kind in (A, AAAA) else data
    return owner + struct.pack("!HHIH", kind, 1, 60, len(data)) + data


def dns(name, kind=A, records=None, *, missing=False):
    """A question; or, with records or `missing`, its answer."""
    flags = 0x8183 if missing else 0x0100 if records is None else 0x8180
    head = struct.pack("!6H", 7, flags, 1, len(records or ()), 0, 0)
    return head + labels(name) + struct.pack("!HH", kind, 1) + b"".join(records or ())


def lookup(at, name, *data, kind=A, client=LAPTOP, server=RESOLVER, alias=None):
    """With no data, there is no such name."""
    ends = end(client), end(server, 53)
    records = [record(CNAME, labels(alias))] if alias else []
    records += [record(kind, one) for one in data]
    answer = dns(name, kind, records, missing=not data)
    return [udp(at, *ends, dns(name, kind)), udp(at + 0.004, *ends[::-1], answer)]


def hello(name, protocols=()):
    """OpenSSL's own."""
    context, sent = ssl.create_default_context(), ssl.MemoryBIO()
    context.set_alpn_protocols(protocols)
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name).do_handshake()
    return sent.read()


def long_hello(name):
    """With its name last, after a key share as large as today's browsers send."""
    server_name = struct.pack("!HHHBH", 0, len(name) + 5, len(name) + 3, 0, len(name)) + name
    extensions = struct.pack("!HH", 51, 1600) + bytes(1600) + server_name
    body = b"\3\3" + bytes(32) + b"\0\0\2\x13\1\1\0" + len(extensions).to_bytes(2) + extensions
    return b"\x16\3\1" + (len(body) + 4).to_bytes(2) + b"\1" + len(body).to_bytes(3) + body


def mac_bytes(mac):
    return bytes.fromhex(mac.replace(":", ""))


def dhcp(mac, name=b"", address=None):
    """A request; or, with an address, its acknowledgement."""
    head = bytes([2 if address else 1, 1, 6, 0]) + bytes(12) + ip_address(address or 0).packed
    head += bytes(8) + mac_bytes(mac).ljust(208, b"\0") + b"\x63\x82\x53\x63"
    named = bytes([12, len(name)]) + name if name else b""
    return head + bytes([53, 1, 5 if address else 3, 0]) + named + b"\xff"


def lease(at, mac, address, name=b""):
    request = udp(at, "0.0.0.0:68", "255.255.255.255:67", dhcp(mac, name))
    return [request, udp(at + 0.01, "192.168.1.1:67", end(address, 68), dhcp(mac, address=address))]


def mdns(name, address):
    return struct.pack("!6H", 0, 0x8400, 0, 1, 0, 0) + record(A, address, labels(name))


def visit(at, server, port=443, turns=(300, 500), client=LAPTOP):
    return conversation(at, end(client), end(server, port), turns)


def with_macs(packets, macs):
    """A capture. `macs` are by the sender's address; any other sender is behind the router."""

    def frame(packet):
        sender = ip_address(packet[12:16] if packet[0] >> 4 == 4 else packet[8:24])
        return bytes(6) + mac_bytes(macs.get(str(sender), ROUTER_MAC)) + ethertype(packet) + packet

    return pcap(in_order(packets), frame=frame)


def check_ins(at=0, server=STRANGER, period=60, jitter=0, varied=False, **where):
    chance, packets = random.Random(1), []
    for _ in range(40):
        at += period * chance.uniform(1 - jitter, 1 + jitter)
        turns = 200, chance.randrange(100, 9000) if varied else 300
        packets += visit(at, server, turns=turns, **where)
    return packets


def habits(days, at=0):
    """A gadget that calls its maker some ten times a day, with no rhythm."""
    chance = random.Random(at)
    times = sorted(at + chance.uniform(0, days * DAY) for _ in range(10 * days))
    return [
        packet
        for time in times
        for packet in lookup(time, "api.maker.com", CLOUD)
        + visit(time + 1, CLOUD, turns=(chance.randrange(99, 2000), chance.randrange(99, 9000)))
    ]
