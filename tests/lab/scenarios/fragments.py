"""Floods of IP fragments, and the honest conversations that are fragmented too."""

import math

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_responder
from tests.lab.scenarios.credentials import two_hosts
from tests.lab.scenarios.floods import HIGH_PORTS, forge, hping
from tests.lab.scenarios.scene import scenario

PACKET_RATES = 700, 3000
MAX_SECONDS = 20


def datagram_rate(scene, fragments):
    """Draws the rate of a flood, and keeps the flood short."""
    scene.seconds = min(scene.seconds, MAX_SECONDS)
    return scene.around(*PACKET_RATES) / math.ceil(fragments)


@scenario("attack", fast=True)
def hping_fragment_flood(scene):
    options, fragments = scene.in_turn(
        [
            ("--icmp --frag -d 120", 8),
            ("--udp -p 8080 -d 8000", 6),
            ("--icmp -d 30000", 21),
            ("-S -p 80 --frag -d 40", 4),
            ("--udp -p 53 --morefrag -d 1000", 1),
            ("--icmp --fragoff 1480 -d 600", 1),
        ]
    )
    hping(scene, options, datagram_rate(scene, fragments))


@scenario("attack", fast=True)
def forged_fragment_flood(scene):
    """Whole datagrams, or fragments that can never be put together."""
    kind, pieces = scene.in_turn(
        [("udp", "later"), ("udp", "all"), ("icmp", "later"), ("udp", "first"), ("icmp", "all")]
    )
    fragment, count, port = (
        scene.choice([1480, 1480, 552, 64]),
        scene.whole(2, 12),
        scene.randint(1, 30_000),
    )
    size = fragment * count - scene.randint(8, fragment // 2)
    rate = datagram_rate(scene, {"all": count, "later": count - 1, "first": 1}[pieces])
    order = {"ports": (port, port), "source_ports": scene.choice([HIGH_PORTS, (40_000, 40_000)])}
    forge(scene, 1, rate, kind=kind, sizes=(size, size), fragment=fragment, pieces=pieces, **order)


@scenario("attack", fast=True)
def fragmented_reflection(scene):
    """Answers of DNS, CLDAP, SNMP or chargen. A filter by port lets only later fragments by."""
    port, size = scene.in_turn([53, 389, 53, 161, 53, 19]), scene.randint(2000, 4200)
    pieces, own = scene.in_turn(["all", "all", "later", "all"]), scene.randint(1024, 65535)
    order = {"source_ports": (port, port), "ports": scene.choice([HIGH_PORTS, (own, own)])}
    order |= {"sizes": (scene.choice([1500, size]), size), "pieces": pieces}
    rate = datagram_rate(scene, size / 1480 - (pieces == "later"))
    forge(scene, scene.whole(20, 3000), rate, kind="udp", **order)


@scenario("benign", outbound=True)
def nfs_shaped_transfers(scene):
    client, server = two_hosts(scene)
    start_responder(server)
    block, pause = scene.in_turn([8192, 4096, 32_768]), scene.around(0.02, 0.3)
    calls = [(140, block + 128), (block + 160, 136), (120, 112)]
    weights = scene.in_turn([(8, 0, 1), (0, 8, 1), (3, 3, 3), (1, 8, 0)])
    ends = "udp", scene.address(client), scene.address(server), scene.choice([2049, 2049, 4789])
    steps = [
        ["stream", *call, 1, pause]
        for call in scene.choices(calls, weights, k=int(scene.seconds / pause))
    ]
    with scene.recording() as running:
        running.append(scene.play(client, [[0, *ends, steps]]))


@scenario("benign", outbound=True)
def large_pings(scene):
    client, servers = scene.host(LAN), scene.crowd(WAN, scene.randint(1, 3))
    with scene.recording() as running:
        for target in servers.addresses:
            load = "-s", scene.whole(1500, 20_000), "-i", f"{1 / scene.around(1, 10):.2f}"
            running.append(scene.start(client, "ping", "-nq", *load, target))


@scenario("benign", outbound=True)
def large_dns_answers(scene):
    """A validating resolver, whose answers with keys and signatures are fragmented."""
    resolver, servers = scene.host(LAN), scene.crowd(WAN, scene.in_turn([2, 300, 30]))
    start_responder(servers.host)
    sessions = []
    for start in scene.arrivals(scene.around(4, 60)):
        answer = scene.choice([scene.whole(80, 1200), scene.randint(1500, 4096)])
        ends = scene.address(resolver), scene.choice(servers.addresses), 53
        sessions.append([start, "udp", *ends, [["ask", scene.randint(40, 80), answer]]])
    with scene.recording() as running:
        running.append(scene.play(resolver, sessions))
