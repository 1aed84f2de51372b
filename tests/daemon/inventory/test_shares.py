"""A host that floods a table displaces only itself, whether or not it makes up MACs."""

from itertools import count, islice

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.inventory.records import Records
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.needs import Needs
from nidsd.features.packets.batches import Captured, Frames
from tests.bench import worst_traffic as made
from tests.bench.worst_traffic import (
    coded,
    device,
    exchange,
    handshake,
    long_name,
    lookup,
    port,
    server,
)
from tests.peer_models import only_beacons
from tests.traffic import ETHERNET, START

VICTIM, VICTIMS_MAC = device(0), "02:00:10:00:00:00"
SMALL_TABLES = {
    "inventory.devices.MAX_DEVICES": 1024,
    "inventory.stations.MAX_STATIONS": 2048,
    "inventory.peers.MAX_BYTES": 1 << 20,
    "inventory.server_names.MAX_NAMES": 2048,
    "inventory.server_names.MAX_ANSWERS": 4096,
    "inventory.server_names.MAX_LATEST": 2048,
    "detection.tunnels.dns_tunnel.MAX_CHANNELS": 1024,
    "detection.tunnels.raw_tunnel.MAX_PAIRS": 1024,
}
NOISY = {"one MAC": lambda n: device(1), "made-up MACs": lambda n: device(1 + n)}
noisy_hosts = pytest.mark.parametrize("noisy", NOISY.values(), ids=NOISY)


class Watched(Sink):
    needs = Needs.SIGHTINGS | Needs.ROWS | Needs.SERVER_NAMES

    def __init__(self):
        self.findings, self.names = [], set()

    def follow(self, inventory):
        self.inventory = inventory
        inventory.load(Records())

    def write_event(self, event):
        self.findings.append(event.finding)

    def write_flows(self, batch):
        self.names.update(batch.row_names)

    def attacks_of(self, host):
        return {one.attack for one in self.findings if int(one.flow.client) == host[1]}


@pytest.fixture
def watch(monkeypatch):
    """Each round's frames come at one moment, five seconds after the last."""
    for name, size in SMALL_TABLES.items():
        monkeypatch.setattr(f"nidsd.daemon.{name}", size)

    def run(rounds):
        config = Config(threads=1, model="none", peer_model=only_beacons())
        sink, frames = Watched(), Frames(4096)
        with Pipeline(config, detectors_for(config), [sink]) as pipeline:
            for number, sent in enumerate(map(iter, rounds)):
                time = (START + 5 * number) * 10**6
                while some := [Captured(time, x, len(x), ETHERNET) for x in islice(sent, 4096)]:
                    frames.fill(some)
                    pipeline.meter.feed(frames)
            pipeline.finish()
            sink.discards = pipeline.stats().inventory.discards
        return sink

    return run


def rounds_of(victim, decoy, turns, decoys):
    """After the victim's first visit, so many decoys follow each of its turns."""
    numbers = count()
    yield handshake(VICTIM, server(0), (port(0), 443))
    for turn in range(turns):
        yield victim(turn)
        yield [frame for n in islice(numbers, decoys) for frame in decoy(n)]


@noisy_hosts
def test_decoy_domains_do_not_displace_a_tunnel(watch, noisy):
    def tunnel(turn):
        return [
            lookup(n, VICTIM, coded(n) + b".evil.com")[0] for n in range(5 * turn, 5 * turn + 5)
        ]

    def heavier_decoy(n):
        return [lookup(n, noisy(n), coded(at) + b".decoy%d.com" % n)[0] for at in range(6)]

    seen = watch(rounds_of(tunnel, heavier_decoy, 9, 1100))
    assert (seen.attacks_of(VICTIM), seen.discards["channels_full"] > 0) == ({"tunnel"}, True)


@noisy_hosts
def test_decoy_pings_do_not_displace_a_tunnel(watch, noisy):
    def ping(client, other, size):
        request = made.ip(client, other, 1, b"\x08" + bytes(9))
        return request, made.ip(other, client, 1, bytes(size))

    def tunnel(turn):
        return ping(VICTIM, server(0), 600 + turn)

    seen = watch(rounds_of(tunnel, lambda n: ping(noisy(n), server(1 + n), 20), 6, 4200))
    assert (seen.attacks_of(VICTIM), seen.discards["pings_full"] > 0) == ({"tunnel"}, True)


@pytest.mark.parametrize("devices", [8, 1000])
def test_other_peers_do_not_displace_a_beacon_in_the_making(watch, devices):
    def check_in(turn):
        return handshake(VICTIM, server(1), (port(turn), 8000))

    def busier_peer(n):
        client = device(1 + n % devices)
        return [x for at in range(3) for x in handshake(client, server(2 + n), (port(at), 443))]

    seen = watch(rounds_of(check_in, busier_peer, 17, 1200))
    assert (seen.attacks_of(VICTIM), seen.discards["peers_full"] > 0) == ({"beacon"}, True)


@pytest.mark.parametrize("addresses", [1, 16])
def test_made_up_devices_do_not_displace_a_device_or_take_its_address(watch, addresses):
    def made_up(n):
        host = device(1 + n // addresses)[0], device(1 + n)[1]
        return handshake(host, server(0), (port(n), 443))

    rounds = [*rounds_of(lambda turn: [], made_up, 1, 2200 * addresses), []]
    seen = watch([*rounds, handshake((device(9)[0], VICTIM[1]), server(0), (port(1), 443))])
    devices = {one.id: one.addresses for one in seen.inventory.records().devices}
    assert devices[VICTIMS_MAC] == ("10.0.1.0",)
    assert seen.discards["devices_full"] and seen.discards["link_full"]


@noisy_hosts
def test_other_names_do_not_displace_a_servers(watch, noisy):
    def named(n, client, name):
        return lookup(n, client, name, [server(n)[1].to_bytes(4)])

    def decoy(n):
        visit = handshake(noisy(n), server(9 + n), (port(n), 443))
        return *named(9 + n, noisy(n), long_name(n, n)), *visit

    rounds = rounds_of(lambda turn: named(5, VICTIM, b"www.example.com"), decoy, 1, 5000)
    seen = watch([*rounds, exchange(VICTIM, server(5), (port(1), 443))])
    assert ("www.example.com" in seen.names, seen.discards["names_full"] > 0) == (True, True)


def test_a_tunnel_is_reported_while_another_hosts_fill_the_findings(watch, monkeypatch):
    monkeypatch.setattr("nidsd.daemon.detection.detector.Detector.max_open", 32)

    def tunnel(client, domain):
        return [lookup(n, client, coded(n) + b".d%d.com" % domain)[0] for n in range(41)]

    noise = [frame for domain in range(100) for frame in tunnel(device(1), domain)]
    seen = watch([noise, tunnel(VICTIM, 100), tunnel(device(1), 101)])
    assert (seen.attacks_of(VICTIM), seen.discards["findings_full"] > 0) == ({"tunnel"}, True)


def test_what_waits_for_a_state_does_not_grow_with_what_is_evicted(watch):
    peers = watch([islice(made.new_peers(500), 100_000)]).inventory.peers
    assert peers.evicted > 45_000
    assert len(peers.unsaved) <= peers.count + 4096 and len(peers.gone) <= 32_768
