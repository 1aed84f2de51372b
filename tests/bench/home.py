"""The peak memory of a made-up home of 50 devices, over 60 days of capture time.

Every device checks in with three servers by the clock. Twelve also browse, among 200,000 sites of
ten hosts each, half of the time from an IPv6 address that changes daily. Servers' addresses change
daily too. Every call is a look-up and a TLS connection. Real devices call more often, and with more
data, but it is the number of different peers and names that fills the tables.
"""

import os
import random
import re
import time
from functools import partial
from ipaddress import ip_address

import numpy as np

from tests.bench.captures import FULL_HEADER, SERVER_HELLO, browser_hello, tls_record
from tests.bench.disk import BROWSERS, GADGETS, ROUTER, frame, renewal
from tests.bench.measure import measure, megabytes_of
from tests.bench.recordings import DAY, SECOND, Recording, made_up, write_merged
from tests.lab import LAN, Lab
from tests.lab.sensor import Sensor
from tests.messages import AAAA, A, lookup, mac_bytes, visit
from tests.paths import NIDSD
from tests.traffic import ethertype, pcap

DAYS, SITES, HOSTS = 60, 200_000, 10
PERIODS = 300, 900, 3600  # of the check-ins, in seconds
VISITS = 1500  # of a browsing device in a day
SHAPES = 4  # of a call: so many sets of sizes for each version of IP
# A live sensor hands its batch over ten times a second, so at home it never fills a large one.
LIVE_SETTINGS = "--max-flows", 100_000, "--batch-size", 256, "--threads", 2
# What a call's template has in place of its device, its server and its name.
MAC, ROUTER_MAC, NAME = "00:11:32:00:00:fe", "00:11:32:00:00:01", "h0.site000000.example"
CLIENTS, SERVERS = ("10.8.0.254", "fd00:8::fefe:fefe"), ("198.18.254.254", "2001:db8:8::fefe:fefe")
RESOLVERS = ROUTER, "fd00:8::1"


def template(is_ipv6, pick):
    client, server = CLIENTS[is_ipv6], SERVERS[is_ipv6]

    def with_macs(packet):
        is_sent = packet.index(ip_address(client).packed) in (8, 12)
        macs = (ROUTER_MAC, MAC) if is_sent else (MAC, ROUTER_MAC)
        return b"".join([*map(mac_bytes, macs), ethertype(packet), packet])

    data = (tls_record(23, bytes(pick.randrange(100, 1200))) for _ in range(2))
    turns = browser_hello(NAME, pick), SERVER_HELLO, *data
    asking = {"client": client, "server": RESOLVERS[is_ipv6], "kind": AAAA if is_ipv6 else A}
    packets = lookup(0, NAME, server, **asking) + visit(0.02, server, turns=turns, client=client)
    return made_up(pcap(packets, frame=with_macs))


def stamped(call, is_ipv6, day, times, devices, sites, hosts):
    """A copy of the template `call` for each item of the arrays, which are in order of time."""
    rows = np.tile(np.frombuffer(call.records, np.uint8), (len(times), 1))

    def fill(mark, values):
        """The end of each `mark` becomes a row of `values`."""
        for found in re.finditer(re.escape(mark), call.records):
            rows[:, found.end() - values.shape[1] : found.end()] = values

    def octets(numbers, size):
        return numbers[:, None] >> np.arange(8 * size - 8, -1, -8) & 255

    fill(mac_bytes(MAC), octets(devices, 1))
    fill(ip_address(CLIENTS[is_ipv6]).packed, octets(devices + 256 * day, 4 if is_ipv6 else 1))
    fill(ip_address(SERVERS[is_ipv6]).packed, octets(1 + (sites * 7919 + day * hosts) % 65_000, 2))
    for dot in b".", b"\x0a":  # in a hello, and in DNS
        fill(b"h0" + dot + b"site000000", ord("0") + sites[:, None] // 10 ** np.r_[5:-1:-1] % 10)
        for found in re.finditer(re.escape(b"h0" + dot + b"site"), call.records):
            rows[:, found.start() + 1] = ord("0") + hosts
    numbers = np.arange(len(times))[:, None]
    apart = numbers * (call.times[-1] + 1)  # so that each call ends before the next begins
    times = np.maximum.accumulate(times[:, None] - apart) + apart + call.times
    starts = numbers * len(call.records)
    places = np.append(starts + call.places[:-1], rows.size)
    ports = 32_768 + (call.ports + 2 * numbers) % 32_768
    return Recording(
        rows.ravel(), places, times.ravel(), (starts + call.port_places).ravel(), ports.ravel()
    )


def calls_of_a_day(chance):
    """Columns: the microsecond, the device, the site, its host, and the number of the template."""
    calls = []
    for number in range(GADGETS + BROWSERS):
        habit, device = random.Random(number), 10 + number
        for period in PERIODS:
            times = np.arange(habit.randrange(period * SECOND), DAY, period * SECOND)
            calls.append((times, device, SITES + habit.randrange(60), 1, habit.randrange(SHAPES)))
        if number >= GADGETS:
            times = chance.integers(7 * DAY // 24, 23 * DAY // 24, VISITS)
            sites = (SITES ** chance.random(VISITS)).astype(int)  # by Zipf's law
            hosts, shapes = (chance.integers(most, size=VISITS) for most in (HOSTS, 2 * SHAPES))
            calls.append((times, device, sites, hosts, shapes))
    columns = np.hstack([np.broadcast_arrays(*one) for one in calls])
    return columns[:, columns[0].argsort()]


def pour(days, pipe):
    """The days end now, so that a live sensor finds the state current."""
    pick, chance = random.Random(1), np.random.default_rng(1)
    templates = [template(number >= SHAPES, pick) for number in range(2 * SHAPES)]
    renewals = made_up(
        pcap([one for n in range(GADGETS + BROWSERS) for one in renewal(n, n)], frame=frame)
    )
    first_dawn = (int(time.time()) - 60) * SECOND - days * DAY
    with pipe:
        pipe.write(FULL_HEADER)
        for day in range(days):
            *columns, shapes = calls_of_a_day(chance)
            parts = [
                stamped(call, number >= SHAPES, day, *(one[shapes == number] for one in columns))
                for number, call in enumerate(templates)
            ]
            write_merged(pipe, [renewals, *parts], [first_dawn + day * DAY] * (1 + len(parts)), day)


def run(folder):
    print("\n| a home of 50 devices, with a state | peak MB | CPU s |")
    print("| --- | ---: | ---: |")
    for days in DAYS // 10, DAYS:
        state = folder / f"home{days}"
        cost = measure(
            [NIDSD, "--pcap", "-", "--state", state, *LIVE_SETTINGS], partial(pour, days)
        )
        print(f"| a replay of {days} days | {cost.megabytes:.0f} | {cost.cpu:.0f} |", flush=True)
    print("\nThe replays have a live sensor's settings, but no capture ring and no web server.")
    if os.geteuid() == 0:
        estimate_live(state, cost.megabytes, folder)


def estimate_live(state, peak, folder):
    """The replay's `peak`, and what a live sensor takes beyond a replay when both are idle."""
    (empty := folder / "empty.pcap").write_bytes(FULL_HEADER)
    replayed = measure([NIDSD, "--pcap", empty, "--state", state, *LIVE_SETTINGS]).megabytes
    with Lab() as lab:
        sensor = Sensor(lab.gateway, LAN.interface, "--state", state)
        sensor.samples()
        live = megabytes_of(sensor.process.pid, "VmHWM")
        sensor.stop()
    print(
        f"Started on that state with no traffic, a live sensor takes {live:.0f} MB and a replay"
        f" {replayed:.0f} MB. So live, the home would take about {peak + live - replayed:.0f} MB."
    )
