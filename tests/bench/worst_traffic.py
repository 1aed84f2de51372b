"""The costliest traffic that we can make up for each table. Each kind yields frames without end.

Its addresses are of the lab's ranges, and its frames are addressed to no card.
"""

import random
import struct
from functools import partial
from hashlib import shake_128
from itertools import count, islice

from tests.messages import NULL, A, labels

HOME, OUTSIDE = 10 << 24, 0xC612_0000  # 10.0.0.0/8 and 198.18.0.0/15
GATEWAY = 0x0200_0000_0001, HOME + 1  # a host is a MAC and an address
PACE = 10_000  # packets a second
PORTS = 64_000
_HEADERS = struct.Struct("!6xHIHBxH4xBB2xII")
_ALIAS = b"\xc0\x0c"
_HEX_TO_ESCAPES = bytes.maketrans(b"0123456789abcdef", bytes(range(0xE0, 0xF0)))


def device(number):
    return 0x0200_1000_0000 + number, HOME + 256 + number % 0xFF_0000


def server(number):
    return GATEWAY[0], OUTSIDE + number % 0x2_0000


def ip(source, target, protocol, body):
    hops = 57 if source[1] >= OUTSIDE else 64
    head = 0x0800, 0x45, 20 + len(body), hops, protocol, source[1], target[1]
    return _HEADERS.pack(*divmod(source[0], 1 << 32), *head) + body


def udp(source, target, ports, payload):
    return ip(source, target, 17, struct.pack("!HHH2x", *ports, 8 + len(payload)) + payload)


def tcp(source, target, ports, flags, seq, ack, payload=b""):
    head = struct.pack("!HHIIBBH4x", *ports, seq, ack, 0x50, flags, 1000)
    return ip(source, target, 6, head + payload)


def exchange(client, other, ports, question=b"?", answer=b"!"):
    return udp(client, other, ports, question), udp(other, client, ports[::-1], answer)


def handshake(client, other, ports, payload=b"hi"):
    yield tcp(client, other, ports, 0x02, 0, 0)
    yield tcp(other, client, ports[::-1], 0x12, 0, 1)
    yield tcp(client, other, ports, 0x19, 1, 1, payload)
    yield tcp(other, client, ports[::-1], 0x04, 1, 0)


def port(number):
    return 1024 + number % PORTS


def lookup(number, client, name, records=(), kind=A):
    """With no records, there is no such name."""
    question = labels(name) + struct.pack("!HH", kind, 1)
    asked = struct.pack("!6H", 7, 0x0100, 1, 0, 0, 0) + question
    answer = struct.pack("!6H", 7, 0x8180 if records else 0x8183, 1, len(records), 0, 0) + question
    answer += b"".join(_ALIAS + struct.pack("!HHIH", kind, 1, 60, len(x)) + x for x in records)
    return exchange(client, server(number // PORTS), (port(number), 53), asked, answer)


def escapes(number):
    """A label of 60 bytes, each of which takes four letters as text."""
    return (b"%060x" % number).translate(_HEX_TO_ESCAPES)


def coded(number):
    """A label of 60 letters, which are all new."""
    return shake_128(b"%d" % number).hexdigest(30).encode()


def long_name(number, domain):
    return b".".join([escapes(number)] * 3 + [escapes(domain), b"com"])


def dotted_name(number, domain):
    return b"_." * 100 + b".".join(bytes([x]) for x in b"%020x" % number) + b".d%x.com" % domain


def plain_name(number, domain):
    return b"www.site%x.co.uk" % number


def questions(name_of):
    """64 names under each domain, which nobody answers."""
    for n in count():
        yield lookup(n, device(1), name_of(n, n // 64))[0]


def missing_names():
    """600 devices, each of which asks for a thousand."""
    for n in count():
        yield from lookup(n, device(n % 600), long_name(n, n)[:-4])


def many_addresses():
    for n in count():
        addresses = [server(16 * n + at)[1].to_bytes(4) for at in range(16)]
        yield from lookup(n, device(2), long_name(n, n), addresses)


def _hello(name):
    named = struct.pack("!HHHBH", 0, len(name) + 5, len(name) + 3, 0, len(name)) + name
    body = b"\3\3" + bytes(32) + b"\0\0\2\x13\1\1\0" + len(named).to_bytes(2) + named
    return b"\x16\3\1" + (len(body) + 4).to_bytes(2) + b"\1" + len(body).to_bytes(3) + body


def _request(name):
    return b"GET / HTTP/1.1\r\nHost: " + name + b"\r\n\r\n"


def claims(message_of):
    """Lone segments, each of which names a new server."""
    for n in count():
        yield tcp(device(3), server(n), (port(n), 443), 0x18, 1, 1, message_of(long_name(n, n)))


def named_peers():
    """8,000 devices look up new domains, and talk to them."""
    for n in count():
        client, other = device(n % 8000), server(n)
        yield from lookup(n, client, long_name(n, n), [other[1].to_bytes(4)])
        yield from exchange(client, other, (port(n), 443))


def new_peers(devices):
    for n in count():
        yield from exchange(device(n % devices), server(n), (port(n), 443))


def settled(kind):
    """The first device has kept to its habits for six days."""
    for _ in range(6):
        yield from handshake(device(0), server(0), (port(0), 443))
        yield None
    yield from kind()


def new_devices():
    for n in count():
        yield from handshake(device(n), server(n), (port(n), 443))


def new_addresses(macs):
    for n in count():
        client = device(n % macs)[0], device(0x10_0000 + n)[1]
        yield from handshake(client, server(0), (port(n), 443))


def _device_name(number):
    return "\U0001f600".encode() + "\U000e0001".encode() * 10 + b"%x" % number + b"\1" * 150


def _dhcp(client, name, is_answer):
    head = bytes([1 + is_answer, 1, 6, 0]) + bytes(12) + (client[1] * is_answer).to_bytes(4)
    head += bytes(8) + client[0].to_bytes(6).ljust(208, b"\0") + b"\x63\x82\x53\x63"
    return head + bytes([53, 1, 3 + 2 * is_answer, 12, len(name)]) + name + b"\xff"


def leases():
    for n in count():
        messages = (_dhcp(device(n), _device_name(n), is_answer) for is_answer in (False, True))
        yield from exchange(device(n), GATEWAY, (68, 67), *messages)


def changing_macs():
    """A phone with a thousand peers takes its address again and again, under a new random MAC."""
    for n in count():
        client = device(n)[0], device(4)[1]
        messages = (_dhcp(client, b"phone", is_answer) for is_answer in (False, True))
        yield from exchange(client, GATEWAY, (68, 67), *messages)
        for other in range(0 if n % 50_000 else 1000):
            yield from handshake(client, server(other), (port(n), 443))


def announcements():
    """Names that are nearly serial numbers, or that are full of escapes."""
    for n in count():
        client = device(n % 500)
        name = _device_name(n)[:63] if n // 500 % 2 else b"0a-1b-2c-3d-4e-_" * 3 + b"%x" % n
        record = labels(name + b".local") + struct.pack("!HHIHI", A, 1, 60, 4, client[1])
        yield udp(client, GATEWAY, (5353, 5353), struct.pack("!6H", 0, 0x8400, 0, 1, 0, 0) + record)


def arp(macs):
    for n in count():
        mac = device(n % macs)[0].to_bytes(6)
        request = struct.pack("!HHBBH6sI6xI", 1, 0x0800, 6, 4, 1, mac, device(n)[1], GATEWAY[1])
        yield bytes(6) + mac + b"\x08\x06" + request


def tunnels():
    """Each has just enough names for an alert."""
    for n in count():
        name = coded(n).translate(_HEX_TO_ESCAPES) + long_name(n, n // 41)[60:]
        yield lookup(n, device(n // 41 % 200), name, kind=NULL)[0]


def _in_rounds(burst, rounds, talks):
    """So many talks take turns that each pauses for over a second between its bursts."""
    for first in count(0, talks):
        for turn in range(rounds):
            for n in range(first, first + talks):
                yield from burst(n, turn)


def beacons(devices):
    """Once it has been answered, each packet of a talk is a check-in."""

    def burst(n, turn):
        return exchange(device(n % devices), server(n), (port(n), 8000))[: 1 if turn else 2]

    return _in_rounds(burst, 17, PACE * 6 // 5)


def pings(rounds, repeats):
    """Four uneven bursts make an alert, if the pairs are so few that their table holds them."""

    def burst(n, turn):
        client, other = device(n % 199), server(n)
        request = ip(client, other, 1, b"\x08" + bytes(9))
        return [request, ip(other, client, 1, bytes(600 + turn))] * repeats

    return _in_rounds(burst, rounds, PACE * 3 // 5 // repeats)


def syn_flood():
    pick = random.Random(1)
    for n in count():
        yield tcp(server(pick.getrandbits(17)), device(n % 50_000), (port(n), 80), 0x02, n, 0)


KINDS = {
    "names of escapes": partial(questions, long_name),
    "names of 120 labels": partial(questions, dotted_name),
    "random domains": partial(questions, plain_name),
    "missing names": missing_names,
    "answers of 16 addresses": many_addresses,
    "hellos": partial(claims, _hello),
    "requests": partial(claims, _request),
    "leases": leases,
    "one phone's new MACs": changing_macs,
    "announcements": announcements,
    "ARP from new MACs": partial(arp, 1 << 24),
    "ARP from new addresses": partial(arp, 500),
    "new devices": new_devices,
    "new addresses of one device": partial(new_addresses, 1),
    "new addresses of 8,000 devices": partial(new_addresses, 8000),
    "new peers of one device": partial(new_peers, 1),
    "new peers of 500 devices": partial(new_peers, 500),
    "new peers of a settled device": partial(settled, partial(new_peers, 1)),
    "named peers": named_peers,
    "new pairs that ping": partial(pings, 1, 1),
    "ping tunnels": partial(pings, 5, 2),
    "DNS tunnels": tunnels,
    "beacons of 15 devices": partial(beacons, 15),
    "beacons of 300 devices": partial(beacons, 300),
}


def everything(packets):
    """Each kind in turn, so that it fills its tables; then all of them at once, in a SYN flood."""
    yield from islice(syn_flood(), packets)
    kinds = [make() for make in KINDS.values()]
    for kind in kinds:
        yield from islice(kind, packets)
    for frames in islice(zip(*kinds, *[syn_flood()] * len(kinds), strict=True), packets // 8):
        yield from frames
