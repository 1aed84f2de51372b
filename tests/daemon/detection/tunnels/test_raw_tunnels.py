"""Data in pings, and on port 53 without DNS. Made-up traffic shows behaviour."""

import struct

import pytest

from tests.daemon.detection.tunnels.test_tunnels import chance, repeated, verdicts
from tests.messages import LAPTOP, TXT, dns, record
from tests.traffic import conversation, in_order, ip, pcap, udp

SERVER = "203.0.113.9"
CLIENT_END, SERVER_END = f"{LAPTOP}:40000", f"{SERVER}:53"
FILLER = bytes(range(256)) * 6


def data(size=500):
    return chance.randbytes(size)


def echoes(payloads, count=60, pace=1.5, client=LAPTOP, server=SERVER):
    """`payloads` gives a request's and its reply's: bytes, their number, or None for no packet."""

    def exchange(at, n):
        ends = f"{client}:0", f"{server}:0"
        sides = zip((at, at + 0.01), (ends, ends[::-1]), (8, 0), payloads(n), strict=True)
        return [
            ip(time, *hosts, 1, bytes([kind]) + bytes(7) + bytes(payload))
            for time, hosts, kind, payload in sides
            if payload is not None
        ]

    return repeated(exchange, count, pace)


PING_TUNNELS = {
    "uneven": (lambda n: (40, chance.randrange(900)), 1.5),
    "unanswered": (lambda n: (data(), None), 0.1),
    "unanswered, and known by sizes alone": (lambda n: (chance.randrange(99, 900), None), 0.1),
    "in replies": (lambda n: (FILLER[:56], data()), 0.1),
    "in replies of the request's size": (lambda n: (FILLER[:56], data(56)), 1.5),
    "both ways, in one size": (lambda n: (data(), data()), 0.1),
}


@pytest.mark.parametrize("kind", PING_TUNNELS)
def test_pings_that_carry_data_are_an_alert_on_their_client(replay, kind):
    payloads, pace = PING_TUNNELS[kind]
    (alert,), leads = replay(echoes(payloads, 90, pace))
    found = alert["nidsd"]["class"], alert["proto"], alert["src_ip"]
    assert (found, leads) == (("tunnel", "ICMP", LAPTOP), [])


def test_replies_that_leave_the_network_unasked_are_an_alert_on_their_sender(replay):
    (alert,), _ = replay(echoes(lambda n: (None, data()), client=SERVER, server=LAPTOP))
    assert alert["src_ip"] == LAPTOP


ORDINARY_PINGS = {
    "sweep": lambda n: (20 * n, 20 * n),
    "cut": lambda n: (20 * n, min(20 * n, 68)),
    "sweep of a dead host": lambda n: (FILLER[: 1500 - 20 * n], None),
    "searches for the MTU": lambda n: ((1472, 736, 1104, 1288, 1196, 1242, 1219)[n % 7], None),
    "large, to a dead host": lambda n: (data(16) + FILLER[16:1400], None),
    "with a pattern": lambda n: (data(16) + b"\xde\xad\xbe\xef" * 50, None),
    "replies that nobody asked for": lambda n: (None, data()),
}


@pytest.mark.parametrize("kind", ORDINARY_PINGS)
def test_ordinary_pings_are_none(replay, kind):
    assert replay(echoes(ORDINARY_PINGS[kind])) == ([], [])


@pytest.mark.parametrize(
    ("payloads", "count", "pace"),
    [
        (lambda n: [data()] * 2, 60, 1),
        (lambda n: (data(56), None), 60, 1),
        (lambda n: (data(), None), 2000, 0.002),
    ],
    ids=["copied", "small", "flood"],
)
def test_random_pings_that_may_be_no_tunnel_are_a_lead(replay, payloads, count, pace):
    assert verdicts(replay(echoes(payloads, count, pace))) == [0, 1]


@pytest.mark.parametrize(
    ("payloads", "counts"),
    [
        (lambda n: (40, 800 + n), (3, 4)),
        (lambda n: (40, 58 + n % 5), (19, 20)),
        (lambda n: (data(), None), (19, 20)),
    ],
    ids=["4 bursts", "2,000 bytes", "20 packets"],
)
def test_an_alert_needs(replay, payloads, counts):
    assert [len(replay(echoes(payloads, count))[0]) for count in counts] == [0, 1]


def test_uneven_pings_show_in_headers_alone(replay):
    assert verdicts(replay(echoes(PING_TUNNELS["uneven"][0]), "--no-names")) == [1, 0]


def test_a_ping_may_be_cut_anywhere(nidsd, save):
    whole = in_order(echoes(lambda n: (data(30 + n), None), 80, 0.1))
    cut = [one._replace(ip=one.ip[: -1 - n % 30]) for n, one in enumerate(whole * 3)]
    assert nidsd("--pcap", save(pcap(cut))).status == 0


def datagrams(sent, returned, client=CLIENT_END, server=SERVER_END):
    def exchange(at, n):
        packets = [udp(at, client, server, sent())] if sent else []
        return packets + ([udp(at + 0.01, server, client, returned())] if returned else [])

    return repeated(exchange, 60, 0.2)


def stream(turns):
    chance.seed(1)
    return conversation(0, CLIENT_END, SERVER_END, turns())


NOT_DNS = {
    "udp": lambda: datagrams(data, data),
    "one way": lambda: datagrams(data, None),
    "after a question": lambda: datagrams(lambda: dns("example.com") + data(), None),
    "tcp": lambda: stream(lambda: [data() for _ in range(30)]),
    "tcp download": lambda: stream(lambda: [data(), *[x for _ in range(30) for x in (data(), 0)]]),
}


@pytest.mark.parametrize("kind", NOT_DNS)
def test_other_data_on_port_53_is_an_alert(replay, kind):
    (alert,), _ = replay(NOT_DNS[kind]())
    found = alert["src_ip"], alert["dest_port"], alert["nidsd"]["evidence"]["facts"]
    assert found == (LAPTOP, 53, "not_dns")


def framed(message):
    return len(message).to_bytes(2) + message


def zone_transfer():
    zone = framed(dns("example.com", 252, [record(TXT, data(200)) for _ in range(250)]))
    segments = [x for at in range(0, len(zone), 1400) for x in (zone[at : at + 1400], 0)]
    return [framed(dns("example.com", 252)), *segments]


def with_cookie():
    question = dns("example.com")
    option = b"\0" + struct.pack("!HHIHHH", 41, 1232, 0, 44, 10, 40) + data(40)
    return question[:11] + b"\1" + question[12:] + option


ONLY_DNS = {
    "zone transfer": lambda: stream(zone_transfer),
    "updates": lambda: datagrams(lambda: data(2) + b"\x28\0\0\1" + data(), None),
    "cookies": lambda: datagrams(with_cookie, None),
    "padded with zeros": lambda: datagrams(lambda: dns("example.com").ljust(512, b"\0"), None),
    "reflected at a host": lambda: datagrams(None, data),
}


@pytest.mark.parametrize("kind", ONLY_DNS)
def test_unusual_dns_is_none(replay, kind):
    assert verdicts(replay(ONLY_DNS[kind]())) == [0, 0]


def test_an_outsider_who_sends_it_to_a_server_here_is_a_lead(replay):
    assert verdicts(replay(datagrams(data, None, f"{SERVER}:40000", f"{LAPTOP}:53"))) == [0, 1]


def test_a_capture_must_keep_a_dns_header_to_show_that_it_is_none(nidsd, save):
    packets = in_order(datagrams(lambda: data(900), data))
    found = [nidsd("--pcap", save(pcap(packets, snap=snap))).alerts for snap in (46, 96)]
    assert verdicts(found) == [0, 1]
