"""Made-up traffic between the lab's hosts, with the mix of `real`, which must not be sent."""

import random
from ipaddress import ip_network

from tests.bench.captures import FULL_HEADER, SERVER_HELLO, browser_hello, tls_record
from tests.bench.recordings import made_up, write_merged
from tests.features.names.quic_packets import initials
from tests.messages import end, lookup
from tests.traffic import Sent, arp, conversation, ethertype, icmp, in_order, pcap, tcp, udp

# By `python -m tests.bench.mix`: in a thousand packets of `real`, whose mean length is 490 bytes.
MIX_OF_REAL = {
    "TCP": 540,
    "UDP": 427,
    "IPv6": 142,
    "under 128 bytes": 545,
    "128 to 1,023 bytes": 263,
    "1,024 bytes or more": 193,
    "first of a flow": 59,
    "in flows of 1 to 4": 86,
    "in flows of 5 to 99": 277,
    "in flows of 100 or more": 616,
    "DNS messages": 55,
    "TLS hellos": 5.4,
    "HTTP requests": 2.7,
    "QUIC Initials": 1.6,
}
CLIENTS = ip_network("10.8.0.0/15"), ip_network("fd00:8::/64")
SERVERS = ip_network("198.18.0.0/15"), ip_network("2001:db8:8::/64")
DEVICES, SCANNERS, SITES, IPV6_SHARE = 500, 4, 10_000, 0.145
ROUTER = 1  # among the clients' numbers
PIECE = 250_000  # packets that are made one by one. Then they come again, with other ports.


class Talk:
    """A device and a site, chosen at random. Each method makes one kind of flow between them."""

    def __init__(self, pick, is_ipv6):
        self.pick, self.at = pick, pick.uniform(0, 100)
        site, self.home = int(SITES ** pick.random()), CLIENTS[is_ipv6]  # by Zipf's law
        self.client = str(self.home[10 + pick.randrange(DEVICES)])
        self.server = str(SERVERS[is_ipv6][site])
        self.name = f"{pick.choice(('www', 'api', 'cdn', 'static.eu'))}.site{site}.example"

    def ends(self, port):
        return end(self.client), end(self.server, port)

    def sizes(self, count):
        ranges = self.pick.choices([(1, 50), (90, 800), (1300, 1430)], [45, 31.5, 23.5], k=count)
        return [self.pick.randrange(*one) for one in ranges]

    def dns(self, _):
        kind = 28 if ":" in self.server else 1
        asking = {"client": self.client, "server": str(self.home[ROUTER]), "kind": kind}
        return lookup(self.at, self.name, self.server, **asking)

    def probe(self, _):
        scanner = end(str(self.home[2 + self.pick.randrange(SCANNERS)]))
        ends = scanner, end(self.client, self.pick.randrange(1, 10_000))
        return [tcp(self.at, *ends, "S"), tcp(self.at + 0.001, *ends[::-1], "RA")]

    def tcp(self, packets, port=8883, opening=(), wrap=bytes):
        rest = map(wrap, map(self.pick.randbytes, self.sizes(packets - 6 - len(opening))))
        return conversation(self.at, *self.ends(port), [*opening, *rest])

    def tls(self, packets):
        opening = browser_hello(self.name, self.pick), SERVER_HELLO
        return self.tcp(packets, 443, opening, lambda data: tls_record(23, data))

    def http(self, packets):
        request = f"GET /index.html HTTP/1.1\r\nHost: {self.name}\r\nAccept: */*\r\n\r\n".encode()
        return self.tcp(packets, 80, (request, b"HTTP/1.1 200 OK\r\n\r\n" + bytes(500)))

    def udp(self, packets, port=3478, opening=()):
        ends = self.ends(port)
        rest = (b"\x40" + self.pick.randbytes(size) for size in self.sizes(packets - len(opening)))
        return [
            udp(self.at + turn / 50, *ends[:: (-1) ** turn], data)
            for turn, data in enumerate([*opening, *rest])
        ]

    def quic(self, packets):
        hello = browser_hello(self.name, self.pick)[5:]
        return self.udp(packets, 443, initials(hello, first_id=self.pick.randbytes(8)))

    def ping(self, packets):
        ends, kinds = self.ends(0), (128, 129) if ":" in self.server else (8, 0)
        turns = range(packets)
        return [icmp(self.at + n / 2, *ends[:: (-1) ** n], kinds[n % 2]) for n in turns]

    def arp(self, _):
        asker = CLIENTS[0][10 + self.pick.randrange(DEVICES)]
        message = arp(0, asker, CLIENTS[0][ROUTER]).ip
        return [Sent(self.at, message[:8] + mac_of(asker.packed) + message[14:])]


# Each kind of flow, how many there are in a thousand packets, and its packets.
FLOWS = [
    (Talk.dns, 27.5, 2),
    (Talk.probe, 14, 2),
    (Talk.tls, 4.6, 30),
    (Talk.tls, 0.8, 390),
    (Talk.http, 2.7, 12),
    (Talk.tcp, 3, 10),
    (Talk.quic, 1.6, 100),
    (Talk.udp, 5, 14),
    (Talk.udp, 0.29, 490),
    (Talk.ping, 1, 10),
    (Talk.arp, 21, 1),
]


def mac_of(address):
    """No card has these MACs, so the gateway sees the frames and forwards none."""
    is_client = address[0] in (0x0A, 0xFD)
    return b"\0\x11\x32\0" + (address[-2:] if is_client else ROUTER.to_bytes(2))


def frame(packet):
    places = {4: (12, 16, 4), 6: (8, 24, 16), 0: (14, 24, 4)}  # IPv4, IPv6 and ARP
    source, target, size = places[packet[0] >> 4]
    macs = (mac_of(packet[at : at + size]) for at in (target, source))
    return b"".join([*macs, ethertype(packet), packet])


def piece_of(packets, seed):
    """A pcap's bytes."""
    pick, talks = random.Random(seed), []
    for make, share, length in FLOWS:
        for number in range(round(share * packets / 1000)):
            is_ipv6 = (number * IPV6_SHARE + 0.5) % 1 < IPV6_SHARE
            talks.append(make(Talk(pick, is_ipv6), length))
    return pcap(in_order(*talks), frame=frame)


def write_like_real(path, packets, seed):
    """At least so many packets, so that a sender need not repeat a flow."""
    piece = made_up(piece_of(PIECE, seed))
    with path.open("wb") as file:
        file.write(FULL_HEADER)
        for repeat in range(-(-packets // len(piece.times))):
            write_merged(file, [piece], [repeat * piece.times[-1]], repeat)
