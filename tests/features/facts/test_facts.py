"""The facts of each class. The model is made up, and either always or never finds an attack."""

import random
from itertools import chain

import pytest

from nidsd.features.facts.patterns import Pattern
from tests import lan
from tests.correlating import MadeUpModel, correlate, seconds
from tests.traffic import arp, conversation, icmp, ip, scan, tcp, udp

CLASSES = ["bruteforce", "ddos", "dos", "portscan"]
ALWAYS = MadeUpModel(lambda row: ("dos", 1.0), CLASSES)
NEVER = MadeUpModel(lambda row: ("dos", 0.0), CLASSES)
INSIDER, OUTSIDER, SERVER = "10.0.0.66", "203.0.113.66", "10.0.0.2"
SSH = (21, 21, 700, 1000, 48, 400, 68, 52, 84, 52)  # up to the answer to a first password


def host(number, first=11):
    return f"{first}.{number * 7 % 256}.{number >> 8 & 255}.{number & 255}"


def each(count, make):
    """The packets of `make(number)`, for so many numbers."""
    made = map(make, range(count))
    return list(chain.from_iterable(one if isinstance(one, list) else [one] for one in made))


def syn(at, client, server):
    return tcp(at, client, server, "S", options=20)


def half_open(at, client, server):
    return [syn(at, client, server), tcp(at + 1e-4, server, client, "SA", ack=1)]


def syn_flood(source, at=0, count=500, target=f"{SERVER}:80"):
    return each(count, lambda n: half_open(at + n / 200, f"{source}:{1024 + n}", target))


def spoofed_flood(count=5000, rate=2000, at=0):
    return each(count, lambda n: syn(at + n / rate, f"{host(n)}:1025", f"{SERVER}:80"))


def guesses(count, pace, client=lambda n: INSIDER):
    ends = lambda n: (f"{client(n)}:{1024 + n}", f"{SERVER}:22")  # noqa: E731
    return each(count, lambda n: conversation(n * pace, *ends(n), SSH, {9: 2}))


def sessions(count, pace, port, turns, waits=None):
    def one(n):
        sizes = turns(n) if callable(turns) else turns
        return conversation(n * pace, f"{INSIDER}:{1024 + n}", f"{SERVER}:{port}", sizes, waits)

    return each(count, one)


def browsing(count=2000, pace=0.05, source=INSIDER):
    ends = lambda n: (f"{source}:{20_000 + n}", f"{host(n, 12)}:443")  # noqa: E731
    return each(count, lambda n: conversation(n * pace, *ends(n), (517, 4000 + n)))


def stream(rate, size, seconds=3):
    return each(rate * seconds, lambda n: udp(n / rate, f"{INSIDER}:5000", f"{SERVER}:5004", size))


def sweep(count, pace, port=23):
    return each(count, lambda n: syn(n * pace, f"{INSIDER}:{1024 + n}", f"{host(n)}:{port}"))


def arp_requests(rounds):
    return each(200 * rounds, lambda n: arp(n / 200, INSIDER, f"10.0.1.{n % 200 + 1}"))


def peer_to_peer():
    pick = random.Random(0)
    ports = [
        pick.choice([6881, pick.randint(1024, 65535), pick.randint(1024, 65535)])
        for _ in range(900)
    ]
    return each(900, lambda n: syn(n / 20, f"{INSIDER}:{1024 + n}", f"{host(n)}:{ports[n]}"))


def monitor_then_outage():
    def ping(n):
        at, ends = n // 200 * 600 + n / 100, (f"{INSIDER}:0", f"10.0.1.{n % 200 + 1}:0")
        return [icmp(at, *ends), *[icmp(at + 0.001, *ends[::-1], 0)] * (n < 200)]

    return each(1000, ping)


ATTACKS = {
    "a port every five minutes": ("portscan", Pattern.PORTS, lambda: scan(ports=30, pace=300)),
    "a host every five minutes": ("portscan", Pattern.HOSTS, lambda: sweep(40, 300)),
    "a scan amid browsing": ("portscan", Pattern.PORTS, lambda: browsing() + scan(at=50, ports=30)),
    "a web sweep after browsing": (
        "portscan",
        Pattern.HOSTS,
        lambda: browsing(pace=0.001) + sweep(600, 0.01, 443),
    ),
    "a few ports of a few hosts": (
        "portscan",
        Pattern.SUBNET,
        lambda: each(
            84, lambda n: syn(n / 50, f"{INSIDER}:{2000 + n}", f"10.0.1.{n % 12}:{n // 12 + 1}")
        ),
    ),
    "a guess every two minutes": ("bruteforce", Pattern.LOGINS, lambda: guesses(15, 120)),
    "guessing amid browsing": ("bruteforce", Pattern.LOGINS, lambda: browsing() + guesses(15, 5)),
    "passwords of many lengths": (
        "bruteforce",
        Pattern.LOGINS,
        lambda: sessions(30, 5, 110, lambda n: (0, 30, 12, 5, 10 + n % 7, 40)),
    ),
    "many tries in one connection": (
        "bruteforce",
        Pattern.LOGINS,
        lambda: sessions(1, 1, 143, [0, 30, *chain(*((20 + n % 9, 45) for n in range(40)))]),
    ),
    "small remote desktop sessions": (
        "bruteforce",
        Pattern.LOGINS,
        lambda: sessions(15, 120, 3389, (47, 19, 200, 1200, 300, 80, 600, 37)),
    ),
    "half-open handshakes": ("dos", Pattern.HALF_OPEN, lambda: syn_flood(INSIDER)),
    "connections held idle": (
        "dos",
        Pattern.HELD,
        lambda: each(80, lambda n: conversation(n / 20, f"{INSIDER}:{1024 + n}")[:4]),
    ),
    "a stream that fills a link": ("dos", Pattern.PACKETS, lambda: stream(10_000, 900)),
    "a spoofed flood": ("ddos", Pattern.UNANSWERED, spoofed_flood),
    "bots that each reach many hosts": (
        "ddos",
        Pattern.UNANSWERED,
        lambda: each(
            30_000, lambda n: syn(n / 5000, f"{host(n % 450)}:{2000 + n}", f"10.5.0.{n % 251}:443")
        ),
    ),
    "a flood over a prefix": (
        "ddos",
        Pattern.REFLECTED,
        lambda: each(
            30_000,
            lambda n: udp(
                n / 10_000, f"{host(n % 700)}:123", f"10.5.{n % 3}.{n % 251}:{2000 + n}", 440
            ),
        ),
    ),
}
ORDINARY = {
    "a traceroute": lambda: each(
        90,
        lambda n: udp(
            n / 50, f"{INSIDER}:{5000 + n}", f"11.0.0.1:{40_000 + n}", 32, hops=1 + n // 3
        ),
    ),
    "a monitor whose hosts go down": monitor_then_outage,
    "retries of one closed port": lambda: each(
        900, lambda n: syn(n / 15, f"{INSIDER}:{1024 + n}", f"{SERVER}:6379")
    ),
    "a workstation in an outage": lambda: each(
        400, lambda n: syn(n, f"{INSIDER}:{1024 + n}", f"{host(n % 90)}:443")
    ),
    "peer-to-peer": peer_to_peer,
    "a poller": lambda: sessions(900, 1 / 15, 8123, (50, 640)),
    "a banner check": lambda: sessions(100, 10, 22, (25, 41)),
    "a mail client": lambda: sessions(100, 60, 110, (0, 30, 12, 5, 14, 20, 6, 9, 6, 20)),
    "key logins with a slow command": lambda: sessions(
        40,
        5,
        22,
        (21, 21, 700, 1000, 48, 400, 68, 52, 140, 100, 300, 28, 112, 248, 44, 72, 36, 96),
        {17: 2},
    ),
    "uploads": lambda: sessions(32, 0.1, 22, (*SSH, 60_000, 52), {9: 2}),
    "guesses between working sessions": lambda: sessions(
        60, 10, 22, lambda n: SSH if n % 2 else (*SSH, 60_000, 52), {9: 2}
    ),
    "one command on many files": lambda: sessions(
        1, 1, 21, [0, 20, 12, 34, 14, 23, 8, 31, *chain(*((20 + n % 9, 35) for n in range(40)))]
    ),
    "late answers to closed sockets": lambda: each(
        60, lambda n: udp(n * 60, "10.0.0.3:49152", f"{SERVER}:{40_000 + n}", 150)
    ),
    "a device that checks in on its own port": lambda: sessions(100, 120, 8886, SSH, {9: 2}),
    "video": lambda: stream(2000, 1316, 10),
    "a router that asks for its subnet": lambda: arp_requests(3),
}


@pytest.mark.parametrize("name", ATTACKS)
def test_an_attack_is_one_alert_with_both_witnesses_and_a_lead_with_the_facts_alone(name):
    attack, pattern, packets = ATTACKS[name]
    (alert,) = (events := correlate(packets(), ALWAYS)).starts
    assert (alert.finding.attack, alert.evidence.details.facts) == (attack, pattern.name.lower())
    assert attack == "ddos" or str(alert.finding.flow.client) == INSIDER
    assert events[-1].evidence.details.summary
    doubted = correlate(packets(), NEVER)
    assert ([lead.finding.attack for lead in doubted.leads], doubted.starts) == ([attack], [])


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_traffic_is_no_alert_whatever_the_model_says(name):
    assert correlate(ORDINARY[name](), ALWAYS).starts == []


@pytest.mark.parametrize(("name", "lead"), [("a poller", "repetition"), ("video", "dos")])
def test_what_headers_cannot_settle_is_a_lead(name, lead):
    assert [one.finding.attack for one in correlate(ORDINARY[name](), NEVER).leads] == [lead]


@pytest.mark.parametrize("packets", [lambda: sweep(60, 300), lambda: arp_requests(2)])
def test_a_decisive_count_needs_no_model(packets):
    assert [alert.finding.attack for alert in correlate(packets(), NEVER).starts] == ["portscan"]


def test_sources_that_are_forged_again_and_again_are_no_scanners():
    def flood(turn):
        def one(n):
            source = host((n + 200 * turn) % 1000)
            return syn(30 * turn + n / 8000, f"{source}:{1025 + n}", f"10.0.0.{2 + turn}:81")

        return each(4000, one)

    assert {one.finding.attack for one in correlate(each(32, flood), ALWAYS).starts} == {"ddos"}


def test_a_spoofed_flood_wipes_no_slow_attacks_memory():
    pick = random.Random(0)
    forged = each(
        300_000,
        lambda n: syn(
            1300 + n / 2000,
            f"{host(n, 20 + n // 65_536)}:1025",
            f"{SERVER}:{pick.randint(1, 65535)}",
        ),
    )
    slow = scan(ports=24, pace=100, target="10.0.0.3") + guesses(12, 200, lambda n: OUTSIDER)
    assert sorted(one.finding.attack for one in correlate(forged + slow, ALWAYS).starts) == [
        *("bruteforce", "ddos", "portscan")
    ]


@pytest.mark.parametrize(("home", "alerts"), [([], 1), (["2001:db8::/32"], 0)])
def test_a_64_outside_home_is_one_source(home, alerts):
    packets = each(
        15,
        lambda n: conversation(n * 5, f"[2001:db8::{n + 1:x}]:1024", "[fd00::2]:22", SSH, {9: 2}),
    )
    assert len(correlate(packets, ALWAYS, home_networks=home).starts) == alerts


def test_a_scan_of_a_flooded_host_is_its_own_alert_and_lists_the_open_ports():
    probes = [packet for packet in scan(at=3) if packet.ip[20:22] not in (b"\0\x16", b"\0\xfa")]
    opened = [
        tcp(3 + port * 0.002 + 1e-4, f"{SERVER}:{port}", f"{INSIDER}:50000", "SA")
        for port in (22, 250)
    ]
    events = correlate(spoofed_flood(12_000) + probes + opened, ALWAYS)
    assert [(one.finding.attack, one.finding.severity) for one in events.starts] == [
        ("ddos", 2),
        ("portscan", 1),
    ]
    last = [event for event in events if event.finding.attack == "portscan"][-1]
    assert last.evidence.details.summary.endswith("refused, 2 answered; open: 22, 250")


@pytest.mark.parametrize(
    "first", [lambda: syn_flood(OUTSIDER, count=2000), lambda: spoofed_flood(20_000)]
)
def test_a_new_attacker_of_the_same_target_gets_its_own_alert(first):
    earlier, later = correlate(first() + syn_flood(INSIDER, at=5), ALWAYS).starts
    assert (earlier.finding.severity, earlier.finding.direction) == (2, "inbound")
    assert (later.finding.attack, str(later.finding.flow.client), later.finding.severity) == (
        "dos",
        INSIDER,
        1,
    )


@pytest.mark.parametrize(("sources", "attack"), [(1, "dos"), (300, "ddos")])
def test_fragments_of_datagrams_that_never_began_are_a_flood(sources, attack):
    def fragment(n):
        ends = f"{host(n % sources)}:0", f"{SERVER}:0"
        return ip(n / 1000, *ends, 17, bytes(1400), identifier=n, fragment=185)

    (alert,) = correlate(each(8000, fragment), ALWAYS).starts
    assert (alert.finding.attack, alert.evidence.details.facts) == (attack, "packets")


@pytest.mark.parametrize(("sweeper", "findings"), [(lan.GATEWAY, 0), (lan.LAPTOP, 1)])
def test_a_routers_own_arp_sweep_is_no_scan(nidsd, save, sweeper, findings):
    asked = each(400, lambda n: arp(20 + n / 200, sweeper, f"192.168.1.{n % 200 + 50}"))
    records = nidsd(
        "-r", save(lan.capture(lan.morning(), lan.honest(asked))), "--leads", "-"
    ).records
    assert [one["nidsd"]["state"] for one in records].count("start") == findings


def test_a_botnet_is_one_alert():
    bots = [syn_flood(host(n), at=n / 5000, count=200) for n in range(30)]
    assert [one.finding.attack for one in correlate(chain(*bots), ALWAYS).starts] == ["ddos"]


@pytest.mark.parametrize(
    "flood", [lambda: syn_flood(OUTSIDER, count=2000), lambda: spoofed_flood(20_000)]
)
def test_clients_that_a_flood_shuts_out_are_not_blamed(flood):
    def retries(n):
        return [
            syn(n / 20 + wait, f"10.0.0.{9 + n % 2}:{1024 + n}", f"{SERVER}:80")
            for wait in (0, 0.5, 3)
        ]

    events = correlate(flood() + each(200, retries), ALWAYS)
    assert [
        (one.finding.severity, one.finding.flow.client.packed[0] == 10) for one in events.starts
    ] == [(2, False)]


def test_the_ordinary_client_of_a_slowloris_target_is_not_blamed():
    held = each(80, lambda n: conversation(n / 20, f"{OUTSIDER}:{1024 + n}")[:4])
    busy = each(100, lambda n: conversation(n / 10, f"10.0.0.9:{1024 + n}", turns=(90, 900) * 20))
    assert [str(one.finding.flow.client) for one in correlate(held + busy, ALWAYS).starts] == [
        OUTSIDER
    ]


@pytest.mark.parametrize(("number", "verified"), [(5001, True), (7777, False)])
def test_a_source_is_verified_by_the_right_acknowledgement_alone(number, verified):
    def connect(n):
        ends = f"{OUTSIDER}:{1024 + n}", f"{SERVER}:80"
        return [*conversation(n / 20, *ends)[:2], tcp(n / 20 + 0.02, *ends, seq=1001, ack=number)]

    (alert,) = correlate(each(80, connect), ALWAYS).starts
    assert alert.evidence.verified is verified


def test_four_ssh_connections_alert_within_twenty_tries():
    turns, waits = (*SSH, *(84, 52) * 5), dict.fromkeys(range(9, 20, 2), 2.3)
    packets = each(
        4, lambda n: conversation(n / 10, f"{INSIDER}:{1024 + n}", f"{SERVER}:22", turns, waits)
    )
    (alert,) = correlate(packets, ALWAYS).starts
    assert 4 * (seconds(alert) // 2.3) <= 20


def test_a_lead_that_grows_ends_and_becomes_an_alert_with_all_its_evidence():
    events = correlate(guesses(12, 120), ALWAYS)
    steps = [(one.finding.is_lead, one.state) for one in events if one.state != "update"]
    assert steps == [(True, "start"), (True, "end"), (False, "start"), (False, "end")]
    assert events[-1].record.nidsd.evidence.tries == 12


@pytest.mark.parametrize("settings", [{"batch_size": 1}, {"batch_size": 70, "threads": 2}])
def test_batches_change_no_event(settings):
    packets = spoofed_flood() + scan(at=1) + guesses(12, 1, lambda n: OUTSIDER) + arp_requests(2)

    def told(**settings):
        events = correlate(packets, ALWAYS, **settings)
        return [one.record for one in events]

    assert told(**settings) == told()
