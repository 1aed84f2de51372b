"""Ordinary traffic beside an attack is no part of its incident. The model is the default one."""

from collections import defaultdict
from datetime import datetime
from ipaddress import ip_address

import pytest

from tests.features.facts.test_facts import SSH, each, half_open, host, syn
from tests.paths import SHARED
from tests.traffic import START, arp, conversation, in_order, pcap, scan, tcp, udp

PC, SERVER, OTHER = "10.0.0.66", "10.0.0.2", "10.0.0.3"
PC6, SERVER6, OTHER6 = "[fd00::66]", "[fd00::2]", "[fd00::3]"


def incidents_in(records):
    """The first and the last record of each."""
    by_id = defaultdict(list)
    for record in records:
        if record["nidsd"]["class"] in ("portscan", "bruteforce", "dos", "ddos"):
            by_id[record["nidsd"]["incident_id"]].append(record)
    return [(some[0], some[-1]) for some in by_id.values()]


@pytest.fixture
def incidents(nidsd, save):
    return lambda *parts: incidents_in(nidsd("--pcap", save(pcap(in_order(*parts)))).records)


def span(record):
    """Seconds from the start of the traffic to the incident's first and last packet."""
    times = (evidence(record)[edge] for edge in ("first_seen", "last_seen"))
    return [datetime.fromisoformat(time).timestamp() - START for time in times]


def evidence(record):
    return record["nidsd"]["evidence"]


def refused(at, client, server):
    return [syn(at, client, server), tcp(at + 1e-4, server, client, "RA", ack=1)]


def retries(pace, ports, client=PC, server=SERVER, until=900):
    def one(n):
        return refused(n * pace + 0.7, f"{client}:{2000 + n}", f"{server}:{ports[n % len(ports)]}")

    return each(int(until / pace), one)


def arp_sweep(at):
    return each(400, lambda n: arp(at + n / 200, PC, f"10.0.0.{n % 200 + 20}"))


def routine_arp(pace, is_answered):
    def one(n):
        at, neighbour = n * pace + 0.3, f"10.0.0.{n % 6 + 1}"
        return [arp(at, PC, neighbour), *[arp(at + 0.001, neighbour, PC, 2)] * is_answered]

    return each(900 // pace, one)


def sweep(at, network, port=445):
    return each(120, lambda n: syn(at + n / 100, f"{PC}:50000", f"{network}.{n + 20}:{port}"))


def guesses(at, count=15, pace=1):
    def one(n):
        return conversation(at + n * pace, f"{PC}:{1024 + at + n}", f"{SERVER}:22", SSH, {9: 2})

    return each(count, one)


# An attack at 100 s and another at 460 s, and what their source does all the while.
TWICE = {
    "answered ARP": lambda: (arp_sweep(100), scan(460), routine_arp(7, True)),
    "ARP whose answers go unseen": lambda: (arp_sweep(100), scan(460), routine_arp(20, False)),
    "the same ARP sweep, and a neighbour that has left": lambda: (
        *(arp_sweep(100), arp_sweep(460), routine_arp(7, True)),
        [arp(300, PC, "10.0.0.250")],
    ),
    "retries of a closed port": lambda: (scan(100), scan(460, target=OTHER), retries(4, [80])),
    "retries of several": lambda: (scan(100), scan(460, target=OTHER), retries(3, range(20, 28))),
    "retries in IPv6": lambda: (
        *(scan(100, PC6, SERVER6), scan(460, PC6, OTHER6)),
        retries(30, [8080], PC6, SERVER6),
    ),
    "the same scan, and a new failure now and then": lambda: (
        *(scan(100), scan(460)),
        retries(140, range(8000, 8010)),
    ),
    "a small scan": lambda: (
        *(scan(100, ports=45), scan(460, target=OTHER, ports=45)),
        retries(60, [8080, 8443]),
    ),
    "a file server that is down": lambda: (
        *(sweep(100, "10.0.1"), sweep(460, "10.0.2")),
        retries(20, [445]),
    ),
}


@pytest.mark.parametrize("name", TWICE)
def test_a_second_scan_has_its_own_alert_and_each_lasts_seconds(incidents, name):
    spans = [span(last) for _, last in incidents(*TWICE[name]())]
    assert spans == [pytest.approx([at + 1, at + 1], abs=4) for at in (100, 460)]


def test_mistyped_passwords_are_no_part_of_guessing(incidents):
    mistyped = [guesses(at, count=1) for at in (0, 330, 470, 610)]
    found = incidents(guesses(200), guesses(700), *mistyped)
    assert [evidence(last)["tries"] for _, last in found] == [15, 15]
    assert [round(span(last)[0]) for _, last in found] == [200, 700]


@pytest.mark.parametrize("pace", [5, 60, 400])
def test_a_slow_scan_is_one_incident_without_its_sources_retries(incidents, pace):
    ((_, last),) = incidents(scan(ports=60, pace=pace), retries(13, [1], until=90 * pace))
    assert evidence(last)["ports"] == 60
    assert evidence(last)["flows"] <= 62
    assert span(last)[1] == pytest.approx(60 * pace, abs=1)


def test_a_slow_scan_in_bursts_is_one_incident(incidents):
    def probe(n):
        return refused(n // 6 * 200 + n / 100, f"{PC}:50000", f"{SERVER}:{n + 1}")

    ((_, last),) = incidents(each(90, probe))
    assert evidence(last)["ports"] == 90


def test_a_scan_that_slows_down_is_one_incident(incidents):
    slow = each(40, lambda n: refused(30 + 30 * n, f"{PC}:50000", f"{SERVER}:{1000 + n}"))
    ((_, last),) = incidents(scan(), slow)
    assert evidence(last)["ports"] == 340


def test_a_scan_that_is_repeated_every_two_minutes_is_one_incident(incidents):
    def probe(n):
        at, client = n // 100 * 120 + n % 100 / 500, f"{PC}:{50_000 + n // 100}"
        return refused(at, client, f"{SERVER}:{n % 100 + 1}")

    ((_, last),) = incidents(each(800, probe))
    assert span(last) == pytest.approx([0, 840], abs=0.5)
    assert evidence(last)["flows"] == pytest.approx(800, rel=0.01)


def test_a_scan_that_goes_on_at_another_host_keeps_its_first_probes(incidents):
    ((_, last),) = incidents(scan(), scan(100, target=OTHER))
    assert evidence(last)["flows"] == 600


FLOOD_START, FLOOD_SECONDS = 70, 4


def inside(n):
    return f"10.0.{1 + n // 200}.{n % 200 + 1}"


def outside(n):
    return f"198.51.{100 + n // 200}.{n % 200 + 1}"


def outside6(n):
    return f"[2001:db8:1:{n:x}::1]"


def senders(address, count, rate, server=SERVER, *, keep_ports=True):
    """So many hosts, which each send `rate` log lines a second for 100 s."""

    def line(n):
        port = 30_000 + (0 if keep_ports else n // count)
        return udp(n / rate / count, f"{address(n % count)}:{port}", f"{server}:514", 120)

    return each(int(100 * rate * count), line)


def clients(address, count, rate, since=0):
    """So many hosts, which together try `rate` connections a second, with three SYNs each."""

    def one(n):
        ends = f"{address(n % count)}:{2000 + n}", f"{SERVER}:443"
        return [syn(since + n / rate + wait, *ends) for wait in (0, 1, 3)]

    return each((100 - since) * rate, one)


def bare_syn(at, client, server):
    return tcp(at, client, server, "S")


def flood(make, address=host, rate=1000, server=SERVER):
    def one(n):
        return make(FLOOD_START + n / rate, f"{address(n)}:{1024 + n}", f"{server}:443")

    return each(FLOOD_SECONDS * rate, one)


# The severity, the flood, and the bystanders.
FLOODS = {
    "log senders": lambda: (2, flood(half_open), senders(inside, 120, 4)),
    "log senders outside": lambda: (2, flood(half_open), senders(outside, 120, 4)),
    "log senders that are most of a flood already": lambda: (
        *(2, flood(half_open)),
        senders(inside, 120, 2.5, keep_ports=False),
    ),
    "telemetry and a UDP flood": lambda: (
        *(2, flood(udp, rate=3000)),
        senders(outside, 50, 2, keep_ports=False),
    ),
    "few bots": lambda: (2, flood(half_open, lambda n: host(n % 40)), senders(outside, 10, 60)),
    "a flood from inside": lambda: (
        *(1, flood(bare_syn, lambda n: inside(400 + n % 60))),
        senders(inside, 120, 4),
    ),
    "IPv6": lambda: (
        *(2, flood(half_open, lambda n: f"[2001:db8:2:{n:x}::1]", server=SERVER6)),
        senders(outside6, 120, 4, SERVER6),
    ),
    "clients that were failing": lambda: (2, flood(bare_syn, rate=3000), clients(outside, 20, 40)),
    "clients that it shuts out": lambda: (
        *(2, flood(bare_syn, rate=3000)),
        clients(inside, 30, 60, since=FLOOD_START),
    ),
}


@pytest.mark.parametrize("name", FLOODS)
def test_bystanders_are_not_the_example_the_direction_or_the_times_of_a_flood(incidents, name):
    severity, attack, bystanders = FLOODS[name]()
    ((alert, last),) = incidents(attack, bystanders)
    assert (alert["nidsd"]["class"], alert["alert"]["severity"]) == ("ddos", severity)
    assert span(alert)[0] == pytest.approx(FLOOD_START, abs=0.5)
    assert span(last) == pytest.approx([FLOOD_START, FLOOD_START + FLOOD_SECONDS], abs=1)
    innocent = {one.ip[12:16] if one.ip[0] >> 4 == 4 else one.ip[8:24] for one in bystanders}
    blamed = [alert["src_ip"], *(one["ip"] for one in evidence(last)["top_sources"])]
    assert not innocent & {ip_address(one).packed for one in blamed}


def test_a_flooders_own_retries_do_not_prolong_its_flood(incidents):
    earlier = half_open(40, f"{PC}:999", f"{SERVER}:443")
    attack = flood(half_open, lambda n: PC)
    ((_, last),) = incidents(earlier, attack, retries(0.5, [8080], until=150))
    # The flood's last flows are observed a second after they begin.
    assert span(last) == pytest.approx([FLOOD_START, FLOOD_START + FLOOD_SECONDS], abs=1.5)


def test_a_flood_that_weakens_or_comes_in_pulses_is_one_incident(incidents):
    def pulse(at, count):
        ends = lambda n: (f"{host(n)}:{1024 + at}", f"{SERVER}:80")  # noqa: E731
        return each(count, lambda n: half_open(at + n / count, *ends(n)))

    ((_, last),) = incidents(pulse(0, 5000), *(pulse(at, 400) for at in range(100, 700, 100)))
    assert span(last) == pytest.approx([0, 601], abs=0.5)


def situations(nidsd, *names):
    files = [SHARED / "situations" / f"{name}.pcap.gz" for name in names]
    return incidents_in(nidsd(*(word for file in files for word in ("--pcap", file))).records)


@pytest.mark.needs("shared")
def test_a_recorded_second_scan(nidsd):
    found = situations(nidsd, "lan-scan", "monitoring", "second-scan")
    first, second = [last for _, last in found if last["nidsd"]["class"] == "portscan"]
    assert " in 2 s" in evidence(first)["summary"]
    assert second["dest_ip"] == "192.168.1.8"


@pytest.mark.needs("shared")
def test_a_flood_beside_120_log_senders(nidsd):
    ((alert, last),) = situations(nidsd, "flood-beside-log-senders")
    assert (alert["nidsd"]["class"], alert["alert"]["severity"]) == ("ddos", 2)
    assert alert["nidsd"]["direction"] == "inbound"
    assert evidence(last)["summary"].endswith("to port 443 on 1 host in 6 s")
