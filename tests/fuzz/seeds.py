"""Valid inputs for the fuzzer to start from."""

from tests import claims
from tests.features.names.messages import HTTPS, announcement, binding, in_records, offering
from tests.features.names.quic_packets import ACK, ACK_WITH_ECN, PING, V1, V2, crypto, initial
from tests.fuzz.names import CARRIERS
from tests.fuzz.pipeline import Settings
from tests.fuzz.script import EXCHANGES, Step, Varies
from tests.fuzz.target import CAPTURE, NAMES, SCRIPT
from tests.messages import AAAA, CNAME, TXT, A, dhcp, dns, hello, labels, record
from tests.traffic import (
    RAW,
    conversation,
    icmp,
    interface,
    ip,
    packet_block,
    pcap,
    pcapng,
    section,
    udp,
)
from tests.wrappings import LINKS, TUNNELS

SIX = "[2001:db8::1]:1", "[2001:db8::2]:2"
MAC = "00:00:00:00:00:02"
FOUR = "10.0.0.1:1", "10.0.0.2:2"


def reader_seeds():
    packets = [conversation()[3], udp(0, *SIX), icmp(0, *FOUR), udp(0, *FOUR, fragment=0x2000)]
    packets += [ip(0, *SIX, 44, b"\x11\0\0\1" + bytes(20)), ip(0, *FOUR, 132, bytes(20))]
    wrappings = [*LINKS.values(), *((RAW, wrap) for wrap in TUNNELS.values())]
    yield from (link.to_bytes(2) + wrap(one.ip) for link, wrap in wrappings for one in packets)
    yield section() + interface() * 3 + packet_block(packets[0], 2)
    for order in "<>":
        yield pcap(conversation(), order=order, snap=60)
        yield pcapng(conversation(), "eth0", 9, order)


def name_seeds():
    answers = [
        dns(
            "www.example.com", A, [record(CNAME, labels("a.example.net")), record(A, "203.0.113.1")]
        ),
        dns("example.com", AAAA, [record(AAAA, "2001:db8::1")]),
        dns(f"{'9f' * 30}.t.example.com", TXT, [record(TXT, bytes(range(120)))]),
        dns("qxz.example.org", missing=True),
        dns("example.com", HTTPS, [record(HTTPS, binding("203.0.113.1", "2001:db8::1"))]),
    ]
    encrypted = hello("example.com").replace(b"\0\x17\0\0", b"\xfe\x0d\0\0")
    to_proxies = [
        b"GET http://u:p@example.com:80/ HTTP/1.1\r\n",
        b"CONNECT a.test:443 HTTP/1.1\r\n",
    ]
    offer = offering()[5:]
    pieces = crypto(offer, 90), ACK_WITH_ECN, bytes(3), crypto(offer, 0, 99), b"\x1c\0\0\0"
    coalesced = [initial(frames, version=V2, token=b"token", size=0) for frames in pieces[::3]]
    messages = {
        "dns": answers,
        "dns in tcp": [len(answer).to_bytes(2) + answer for answer in answers[:1]],
        "web": [
            hello("example.com"),
            offering(),
            b"GET / HTTP/1.1\r\nHost: example.com:80\r\n\r\n",
        ],
        # The first nine bytes go in a packet of their own.
        "quic frames": [ACK + PING * 2 + crypto(offer), crypto(offer, 0, 6) + b"".join(pieces)],
        "quic datagram": [initial(crypto(offer), version=V1, size=0), b"".join(coalesced)],
        "web out of order": [in_records(encrypted, 20), *to_proxies],
        "dhcp": [dhcp("00:00:00:00:00:02", b"pi", address) for address in (None, "192.168.1.17")],
        "arp": [claims.arp_message(kind, MAC, "192.168.1.17", "192.168.1.1") for kind in (1, 2)],
        "discovery": [
            claims.solicitation(MAC, "fe80::1"),
            claims.advertisement(MAC, "fe80::1"),
            claims.router_advertisement("2001:db8::", "fe80::1"),
        ],
        "dhcp offer": [claims.dhcp_offer(MAC, "192.168.1.17", "192.168.1.1", ["192.168.1.1"] * 5)],
        "dhcpv6": [claims.dhcpv6_reply("fe80::1")],
        "mdns": [announcement(("pi.local", "fe80::1"), ("pi.local", "192.168.1.17"))],
    }
    for carrier, some in messages.items():
        yield from (NAMES + bytes([list(CARRIERS).index(carrier), 16, 9, 20]) + one for one in some)


def step(exchange, rounds, varies=0, **fields):
    return Step(list(EXCHANGES).index(exchange), rounds, varies, **fields)


def script(*steps, **settings):
    return SCRIPT + bytes(Settings(**settings)) + b"".join(map(bytes, steps))


def scan(client=1, varies=0, **fields):
    return step("refused", 32, Varies.SERVER_PORT | varies, client=client, **fields)


NEW_PORT, CROWD = Varies.CLIENT_PORT, Varies.CLIENT | Varies.CLIENT_PORT
SCANS = [scan(client, jump=21) for client in range(20, 27)]

CAPTURES = [CAPTURE + bytes(Settings()) + form(conversation()) for form in (pcap, pcapng)]

# Each is named for what it reaches.
SCRIPTS = {
    "alerts of portscan": script(scan(), step("arp", 40, Varies.SERVER, client=7), extra=1),
    "alerts of dos": script(step("half open", 70, NEW_PORT, client=200, pace=12), flows=0x31),
    "alerts of ddos": script(step("syn", 180, CROWD, client=201, pace=9), flows=0x22),
    "alerts of bruteforce": script(step("ssh login", 20, NEW_PORT, port=1, pace=21), flows=0x23),
    "leads": script(step("request", 40, NEW_PORT, size=60, pace=18), extra=2),
    "leads of beacon": script(step("request", 20, NEW_PORT, size=60, pace=25), model=64, extra=2),
    "updates": script(scan(varies=Varies.IPV6, pace=22), extra=2),
    "rows": script(*(step(name, 8, CROWD, size=8) for name in EXCHANGES), model=1, flows=0x20),
    "copies": script(scan(files=3), scan(3, Varies.WITH_THE_LAST, files=6)),
    "flows evicted": script(step("held", 60, NEW_PORT, size=20, pace=14), table=0, batch=1),
    "tuples forgotten": script(step("text login", 60, NEW_PORT, port=2, size=3), table=0),
    "incidents evicted": script(*SCANS),
    "hosts forgotten": script(
        step("datagram", 120, CROWD | Varies.SWAPPED_PORTS, port=4, size=250)
    ),
    "withheld by rate": script(*SCANS[:6], model=32),
    "withheld by rule": script(scan(), model=16),
    "bad_stamp": script(scan(), step("icmp", 0, size=8, jump=50), scan(3, jump=128 + 50)),
    "step_back": script(scan(), scan(3, jump=128 + 22), scan(5, jump=128 + 40)),
    "jump_back": script(step("syn", 200, NEW_PORT, swing=192 + 55)),
}
