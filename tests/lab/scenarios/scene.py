"""What a scenario works with: a lab with randomly drawn conditions, a recording, and labels."""

import itertools
import math
import random
import time
from contextlib import contextmanager
from ipaddress import ip_network
from typing import NamedTuple

from tests.lab import LAN, WAN, Host, Lab, record
from tests.lab.actors.cast import start_player

SCENARIOS = {}


class Scenario(NamedTuple):
    name: str
    kind: str  # benign or attack
    play: object
    fast: bool  # too many packets for the delay line
    outbound: bool  # its clients are on the LAN, so it can be seen from outside a NAT
    nat: bool  # it is, whatever the seed


def scenario(kind, *, fast=False, outbound=False, nat=False):
    def register(play):
        SCENARIOS[play.__name__] = Scenario(play.__name__, kind, play, fast, outbound, nat)
        return play

    return register


class Crowd(NamedTuple):
    """One host that stands for many."""

    host: Host
    prefix: str
    addresses: list[str]


class Scene(random.Random):
    """The seed's lowest bit turns offloads on, the next NAT; every third seed is IPv6."""

    snap_length = 128

    def __init__(self, scenario, seed, path, seconds):
        super().__init__(f"{scenario.name} {seed}")
        self.seconds = seconds
        self.number = seed
        self.rules = []
        self._path = path
        self._names = (f"host{number}" for number in itertools.count())
        self._blocks = itertools.count(1)
        self._draw_conditions(scenario)

    def _draw_conditions(self, scenario):
        seed = self.number
        self.six = seed % 3 == 2 and not scenario.nat
        nat = scenario.nat or (scenario.outbound and bool(seed & 2))
        self._side = WAN if nat else self.choice([LAN, WAN])
        delay = 0 if scenario.fast else self.choice([0, 2, 10, 30, 80])
        self.lab = Lab(
            offloads=bool(seed & 1),
            nat=nat,
            loss=self.choice([0, 0, 0.002, 0.02]),
            delay_ms=delay,
            jitter_ms=delay / 10,
            time_limit=2 * self.seconds + 240,
        )

    def around(self, least, most):
        """A number spread evenly over the orders of magnitude."""
        return math.exp(self.uniform(math.log(least), math.log(most)))

    def whole(self, least, most):
        return round(self.around(least, most))

    def in_turn(self, options):
        """Successive seeds take successive options, so that a few seeds cover them."""
        return options[self.number % len(options)]

    def arrivals(self, rate, seconds=None):
        """The moments of a Poisson process."""
        moment = 0
        while (moment := moment + self.expovariate(rate)) < (seconds or self.seconds):
            yield moment

    def beats(self, period):
        phase = self.uniform(0, min(period, self.seconds))
        return [phase + beat * period for beat in range(math.ceil((self.seconds - phase) / period))]

    def host(self, side, owns=()):
        add = self.lab.lan_host if side is LAN else self.lab.wan_host
        return add(next(self._names), owns=owns)

    def address(self, host):
        return host.ipv6 if self.six else host.ipv4

    def url(self, host, scheme="http"):
        return f"{scheme}://[{host.ipv6}]" if self.six else f"{scheme}://{host.ipv4}"

    def crowd(self, side, size=4000, *, silent=False):
        block = next(self._blocks)
        if self.six:
            prefix = f"{'fd00:9' if side is LAN else '2001:db8:9'}::{block}:0/116"
        else:
            prefix = f"{'10.9' if side is LAN else '198.18'}.{16 * block}.0/20"
        host = self.host(side, [prefix])
        if silent:
            host.ignore()
        return Crowd(
            host, prefix, list(map(str, itertools.islice(ip_network(prefix).hosts(), size)))
        )

    def label(self, label, attacker, victim, **columns):
        """`columns` are more of labels.csv: proto, victim_port, scored and technique."""
        self.rules.append({"label": label, "attacker": attacker, "victim": victim, **columns})

    def start(self, host, *command, **options):
        """Start a tool that is ended when the scene's time is up."""
        return host.start(*command, time_limit=self.seconds, **options)

    def play(self, host, sessions):
        return start_player(host, sessions, time_limit=self.seconds + 10)

    @contextmanager
    def recording(self, side=None):
        """Yields a list for the processes to wait for. One that fails spoils the scene."""
        interface = (side or self._side).interface
        with record(self.lab.gateway, interface, self._path, snap_length=self.snap_length):
            processes = []
            yield processes
            for process in processes:
                if process.wait() > 0 and "hping3" not in process.command:  # 1 means no reply
                    raise process.failure(f"exit status {process.returncode}")
            time.sleep(0.5)
