"""Benign: services and peers that live on UDP."""

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_responder
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import ZONE, start_dnsmasq


@scenario("benign", fast=True, outbound=True)
def busy_resolver(scene):
    """Its clients range from one forwarder to a campus, and each query has a port of its own."""
    server, clients = scene.host(WAN), scene.crowd(LAN, scene.in_turn([1, 30, 2000, 4]))
    start_dnsmasq(server, server, clients.host)
    names = [server.name, clients.host.name, *("n" * scene.randint(1, 30) for _ in range(4))]
    sessions = []
    for start in scene.arrivals(scene.around(40, 500)):
        name = scene.choice([scene.choice(names), "w" * scene.randint(1, 40)])
        steps = [["lookup", f"{name}.{ZONE}", scene.choice([1, 28])]]
        source = scene.choice(clients.addresses)
        sessions.append([start, "udp", source, scene.address(server), 53, steps])
    with scene.recording() as running:
        running.append(scene.play(clients.host, sessions))


def recursion(scene, resolver):
    """Adds hundreds of name servers to the WAN, some dead, and returns the queries to them."""
    alive, dead = scene.crowd(WAN, 2000), scene.crowd(WAN, 200, silent=True)
    start_responder(alive.host)
    dead_share, sessions = scene.uniform(0.02, 0.15), []
    for start in scene.arrivals(scene.around(10, 200)):
        servers = dead.addresses if scene.random() < dead_share else alive.addresses
        steps = [["ask", scene.randint(35, 70), scene.whole(70, 1200), scene.around(0.002, 0.2)]]
        target = servers[scene.whole(1, len(servers)) - 1]
        sessions.append([start, "udp", scene.address(resolver), target, 53, steps])
    return sessions


@scenario("benign", outbound=True)
def recursing_resolver(scene):
    resolver = scene.host(LAN)
    sessions = recursion(scene, resolver)
    with scene.recording() as running:
        running.append(scene.play(resolver, sessions))


@scenario("benign")
def time_and_log_servers(scene):
    """Many clients with packets of one size, and many whose packets are never answered."""
    clock, collector, crowd = scene.host(LAN), scene.host(LAN), scene.crowd(WAN)
    start_responder(clock)
    start_responder(collector)
    sessions = [
        [start, "udp", scene.choice(crowd.addresses), scene.address(clock), 123, [["ask", 48, 48]]]
        for start in scene.arrivals(scene.around(10, 200))
    ]
    for source in crowd.addresses[: scene.whole(10, 200)]:
        lines = [["send", scene.whole(60, 600), 1, scene.around(0.05, 8)] for _ in range(30)]
        sessions.append([scene.uniform(0, 15), "udp", source, scene.address(collector), 514, lines])
    with scene.recording() as running:
        running.append(scene.play(crowd.host, sessions))


@scenario("benign", fast=True, outbound=True)
def media_and_tunnels(scene):
    """Calls, one-way video, and downloads through QUIC or a VPN: few flows, many packets."""
    clients, servers = scene.crowd(LAN, 40), scene.crowd(WAN, 3)
    start_responder(servers.host)

    def session(steps):
        ends = scene.choice(clients.addresses), scene.choice(servers.addresses)
        return [
            scene.uniform(0, scene.seconds / 2),
            "udp",
            *ends,
            scene.randint(1024, 60000),
            steps,
        ]

    sessions = [session([["stream", 172, 172, 500, 0.02]]) for _ in range(scene.whole(2, 20))]
    for _ in range(4):
        rate = scene.whole(100, 1500)
        sessions.append(session([["send", scene.choice([1316, 1200, 400]), 8 * rate, 1 / rate]]))
        sizes, every = scene.choice([(40, 1350), (1350, 40), (1400, 96)]), scene.choice([0, 1, 9])
        burst = [
            ["stream", *sizes, 1, 0],
            ["send", sizes[0], every, 1 / scene.around(1000, 20_000)],
        ]
        sessions.append(session([["ask", 1200, 1200], *burst * (12_000 // (every + 1))]))
    with scene.recording() as running:
        running.append(scene.play(clients.host, sessions))


@scenario("benign", outbound=True)
def peer_to_peer(scene):
    """A swarm and its hash table: hundreds of peers on any port, half of them gone."""
    peer = scene.host(LAN)
    alive, refusing, gone = scene.crowd(WAN), scene.crowd(WAN), scene.crowd(WAN, silent=True)
    start_responder(alive.host)
    fates = [scene.uniform(0.25, 0.7), 0.1, 0.4]

    def session(start, protocol, steps):
        (crowd,) = scene.choices([alive, refusing, gone], fates)
        port = scene.choice([6881, 51413, *(scene.randint(1024, 65535) for _ in range(4))])
        return [start, protocol, scene.address(peer), scene.choice(crowd.addresses), port, steps]

    sessions = [
        session(start, "udp", [["ask", scene.choice([20, 67, 98, 104]), scene.whole(50, 400)]])
        for start in scene.arrivals(scene.around(3, 50))
    ]
    for start in scene.arrivals(scene.around(2, 20)):
        pieces = [["ask", 17, 16_397], ["wait", 1]] * scene.choice([0, 0, 1, 5])
        sessions.append(session(start, "tcp", [["ask", 68, scene.whole(68, 600)], *pieces]))
    with scene.recording() as running:
        running.append(scene.play(peer, sessions))
