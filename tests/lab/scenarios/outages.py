"""Benign: clients whose tries mostly fail, through no fault of theirs."""

import time

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_responder
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import ZONE


@scenario("benign", outbound=True)
def torrent_start(scene):
    """A client tries at once all the peers that it remembers, and most of them are gone."""
    client = scene.host(LAN)
    alive, refusing = scene.crowd(WAN, scene.whole(10, 50)), scene.crowd(WAN, scene.whole(10, 80))
    gone = scene.crowd(WAN, scene.whole(100, 600), silent=True)
    start_responder(alive.host)
    source, ramp, sessions = scene.address(client), scene.around(3, 25), []
    for peer in alive.addresses + refusing.addresses + gone.addresses:
        port = scene.choice([6881, 51413, *(scene.randint(1024, 65535) for _ in range(5))])
        start = scene.uniform(0, ramp)
        pieces = [["ask", 17, 16_397], ["wait", 0.5]] * scene.choice([0, 2, 10])
        if scene.random() < 0.6:
            sessions.append([start, "udp", source, peer, port, [["ask", 98, scene.whole(60, 400)]]])
        if scene.random() < 0.8:
            sessions.append([start + 1, "tcp", source, peer, port, [["ask", 68, 68], *pieces]])
    with scene.recording() as running:
        running.append(scene.play(client, sessions))


@scenario("benign", outbound=True)
def workers_retry_a_closed_port(scene):
    """Their database or broker has stopped, and each worker reconnects without backing off."""
    client, server = scene.host(LAN), scene.host(WAN)
    ends = "tcp", scene.address(client), scene.address(server), scene.choice([5432, 6379, 5672])
    workers, rate = scene.whole(4, 64), scene.around(5, 80)
    sessions = [[start, *ends, []] for _ in range(workers) for start in scene.beats(workers / rate)]
    with scene.recording() as running:
        running.append(scene.play(client, sessions))


@scenario("benign", outbound=True)
def workstation_in_an_outage(scene):
    """Its usual servers and its resolvers fall silent, and every program retries."""
    workstation, servers = scene.host(LAN), scene.crowd(WAN, scene.whole(12, 70))
    start_responder(servers.host)
    source, sessions = scene.address(workstation), []
    for server in servers.addresses[2:]:
        protocol, port = scene.choice(
            [*[("tcp", 443)] * 6, ("udp", 443), ("tcp", 993), ("tcp", 5228), ("tcp", 80)]
        )
        steps = [["ask", 1250 if protocol == "udp" else 517, scene.whole(300, 4000)]]
        ends = protocol, source, server, port
        sessions += [[start, *ends, steps] for start in scene.beats(scene.around(3, 20))]
    for start in scene.arrivals(scene.around(1, 12)):
        steps = [["lookup", f"{'n' * scene.randint(3, 25)}.{ZONE}", scene.choice([1, 28])]]
        sessions.append([start, "udp", source, scene.choice(servers.addresses[:2]), 53, steps])
    with scene.recording() as running:
        running.append(scene.play(workstation, sessions))
        time.sleep(scene.in_turn([0, scene.seconds / 4]))
        servers.host.ignore()
