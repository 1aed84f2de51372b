"""Both sides of each number that docs/detection.md gives for the facts.

The numbers are written out here, so that a threshold cannot change unnoticed. Counts decay as they
grow, so the traffic on either side is up to about a tenth away from its threshold.
"""

from collections.abc import Callable
from typing import NamedTuple

import pytest

from tests.correlating import correlate
from tests.features.facts.test_facts import (
    ALWAYS,
    INSIDER,
    NEVER,
    SERVER,
    SSH,
    each,
    guesses,
    half_open,
    host,
    sessions,
    sweep,
    syn,
)
from tests.traffic import arp, conversation, icmp, scan, tcp, udp

HOUR = 3600
WEB = f"{SERVER}:80"
POP3_LOGIN = (0, 30, 12, 5, 14, 20, 6, 9, 6, 20)  # of one size, and with no delay


def insider(number):
    return f"{INSIDER}:{1024 + number}"


def stranger(number):
    return f"{host(number)}:{1024 + number % 60_000}"


def at_once(count, make, client=insider, server=lambda n: WEB):
    """So many of `make(time, client, server)` within a tenth of a second."""
    return each(count, lambda n: make(n / count / 10, client(n), server(n)))


def steadily(rate, make, seconds=20, client=insider):
    return each(round(rate * seconds), lambda n: make(n / rate, client(n), WEB))


def refused(at, client, server):
    return [syn(at, client, server), tcp(at + 1e-4, server, client, "RA", ack=1)]


def query(at, client, server):
    return [udp(at, client, server, 30), udp(at + 1e-4, server, client, 90)]


def asking(addresses, times):
    return each(addresses * times, lambda n: arp(n / 1000, INSIDER, f"10.0.1.{n // times + 1}"))


def subnet_scan(services):
    return at_once(services, syn, server=lambda n: f"10.0.1.{n % 12}:{n // 12 + 1}")


def scan_with_conversations(count):
    """Of 30 ports: 15, then conversations on others, then 15 more."""
    talks = each(count, lambda n: conversation(5, insider(n), f"{SERVER}:{500 + n}"))
    return each(30, lambda n: syn(n // 15 * 10, insider(n), f"{SERVER}:{1 + n}")) + talks


def halves(packets, pause):
    """The packets, with a pause of so many seconds in their middle."""
    middle = len(packets) // 2
    return packets[:middle] + [one._replace(at=one.at + pause) for one in packets[middle:]]


def guesses_around_work(count):
    """One session in the middle uploads a file."""
    return sessions(count + 1, 5, 22, lambda n: (*SSH, 60_000, 52) if n == 6 else SSH, {9: 2})


def check_ins(count):
    return sessions(count, 1, 8886, SSH, {9: 2})


def kept_alive(requests):
    """So many requests over 20 connections, within half a second."""
    turns = (50, 90) * (requests // 20)
    packets = each(20, lambda n: conversation(0, insider(n), WEB, turns))
    return [one._replace(at=one.at / 20) for one in packets]


def busy_clients(rate):
    """Ten clients, which each connect so many times a second."""
    return each(10, lambda c: steadily(rate, conversation, 10, lambda n: f"{host(c)}:{1024 + n}"))


def carpet(count):
    return at_once(count, syn, stranger, lambda n: f"10.5.{n % 7}.{n % 251}:80")


def one_way(rate, size):
    return each(rate * 3 // 2, lambda n: udp(n / rate, insider(0), f"{SERVER}:5004", size))


def reflection(reflectors, packets, size):
    def answers(at, client, server):
        return [udp(at + n / 1000, client, server, size) for n in range(packets)]

    return at_once(reflectors, answers, lambda n: f"{host(n)}:123", lambda n: f"{SERVER}:5000")


def part_of_a_crowd(percent):
    """One source makes so much of 500 half-open handshakes, evenly among the others'."""
    is_own = lambda n: n * percent % 100 < percent  # noqa: E731
    return at_once(500, half_open, lambda n: f"11.0.0.1:{1024 + n}" if is_own(n) else stranger(n))


class Threshold(NamedTuple):
    """`traffic(passes)` is reported as `attack`, and `traffic(fails)` is not."""

    attack: str
    fails: float
    passes: float
    traffic: Callable
    model: object = ALWAYS
    reports: str = "starts"


SCANS = {
    "20 ports": (19, 21, lambda n: scan(ports=n)),
    "25 hosts in TCP": (24, 26, lambda n: sweep(n, 0.01)),
    "50 hosts in UDP": (46, 52, lambda n: at_once(n, udp, server=lambda n: f"{host(n)}:161")),
    "200 hosts on a web port": (185, 210, lambda n: sweep(n, 0.01, 443)),
    "50 services of a /24": (47, 53, subnet_scan),
    "50 addresses asked for twice": (47, 53, lambda n: asking(n, 2)),
    "an address asked for once counts a quarter": (185, 215, lambda n: asking(n, 1)),
    "asking three times is only a lead": (3, 2, lambda times: asking(100, times)),
    "a conversation takes 2 away": (6, 4, scan_with_conversations),
    "ports decay in a day": (39 * HOUR, 31 * HOUR, lambda pause: halves(scan(ports=32), pause)),
    "hosts decay in a day": (28 * HOUR, 23 * HOUR, lambda pause: halves(sweep(36, 0.01), pause)),
    "web hosts decay in 10 minutes": (700, 550, lambda pause: halves(sweep(292, 0.01, 443), pause)),
    "addresses decay in 10 minutes": (720, 580, lambda pause: halves(asking(74, 2), pause)),
    "twice the ports need no model": (38, 42, lambda n: scan(ports=n), NEVER),
    "half the ports are a lead": (9, 11, lambda n: scan(ports=n), ALWAYS, "leads"),
}
GUESSING = {
    "10 tries": (9, 10, lambda n: guesses(n, 5)),
    "work takes 3 tries away": (12, 13, guesses_around_work),
    "tries decay in 3 hours": (12_000, 10_000, lambda pause: halves(guesses(14, 5), pause)),
    "on other ports in 10 minutes": (660, 540, lambda pause: halves(check_ins(14), pause)),
    "logins twice a second": (0.55, 0.45, lambda pace: sessions(30, pace, 110, POP3_LOGIN)),
}
FLOODS = {
    "40 half-open handshakes": (39, 42, lambda n: at_once(n, half_open)),
    "40 SYNs of no TCP stack": (39, 42, lambda n: at_once(n, lambda *ends: tcp(*ends, "S"))),
    "600 ignored flows": (590, 630, lambda n: at_once(n, syn)),
    "1,500 refused flows": (1480, 1560, lambda n: at_once(n, refused)),
    "600 every five seconds": (110, 135, lambda rate: steadily(rate, syn)),
    "40 held connections": (39, 41, lambda n: at_once(n, lambda *ends: conversation(*ends)[:3])),
    "120 alike requests every five seconds": (22, 27, lambda rate: steadily(rate, conversation)),
    "1,000 requests of any kind": (1000, 1100, lambda n: at_once(n, query)),
    "10,000 requests within connections": (9500, 10_500, kept_alive),
    "2,500 packets of ICMP": (2400, 2600, lambda n: at_once(n, icmp)),
    "2,500 packets of stray TCP": (2400, 2600, lambda n: at_once(n, tcp, lambda n: insider(0))),
    "8,000 packets a second": (7600, 8400, lambda rate: one_way(rate, 100)),
    "2,000 small packets a second": (1900, 2100, lambda rate: one_way(rate, 99)),
    "30% of a crowd's load": (27, 33, part_of_a_crowd),
}
CROWDS = {
    "3.4 times 40 handshakes": (130, 145, lambda n: at_once(n, half_open, stranger)),
    "3.4 times 3.4 times 600 flows over a /16": (6800, 7300, carpet),
    "20 connections a second from each": (18, 22, busy_clients),
    "3.4 times 500 reflected packets": (80, 90, lambda n: reflection(n, 20, 48)),
    "3.4 times 200 kB of them": (92, 104, lambda n: reflection(n, 5, 1400)),
}
THRESHOLDS = {
    **{name: Threshold("portscan", *row) for name, row in SCANS.items()},
    **{name: Threshold("bruteforce", *row) for name, row in GUESSING.items()},
    **{name: Threshold("dos", *row) for name, row in FLOODS.items()},
    **{name: Threshold("ddos", *row) for name, row in CROWDS.items()},
    "a request every second is a lead": Threshold(
        "repetition", 0.9, 1.1, lambda rate: steadily(rate, conversation, 90), NEVER, "leads"
    ),
}


@pytest.mark.parametrize("name", THRESHOLDS)
def test_a_threshold_lies_between_its_two_sides(name):
    attack, fails, passes, traffic, model, reports = THRESHOLDS[name]

    def attacks(amount):
        packets = traffic(amount)
        later = udp(
            max(one.at for one in packets) + 1, "10.9.9.1:9", "10.9.9.2:9"
        )  # none in flight
        events = correlate([*packets, later], model)
        return [event.finding.attack for event in getattr(events, reports)]

    assert attack not in attacks(fails)
    assert attack in attacks(passes)
