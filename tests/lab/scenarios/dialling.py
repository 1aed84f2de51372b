"""Benign: programs that call many peers on one port, of which many are gone."""

import json

from tests.lab import LAN, WAN
from tests.lab.actors.cast import command_of, start_responder
from tests.lab.scenarios.scene import scenario


def dial(scene, host, port, datagrams):
    command = command_of("dialler", source=scene.address(host), port=port)
    return scene.start(host, *command, input=json.dumps(datagrams))


@scenario("benign", outbound=True)
def peer_dialling_at_start_up(scene):
    """A node works through its stored peers, most of which use the network's usual port."""
    node = scene.host(LAN)
    crowds = scene.crowd(WAN), scene.crowd(WAN), scene.crowd(WAN, silent=True)
    start_responder(crowds[0].host)
    usual, has_udp = scene.in_turn(
        [(30303, True), (8333, False), (6881, True), (18080, False), (4001, True)]
    )
    failing, loyal = scene.uniform(0.3, 0.9), scene.uniform(0.75, 1)

    def peer():
        (crowd,) = scene.choices(crowds, [1 - failing, 0.25 * failing, 0.75 * failing])
        port = usual if scene.random() < loyal else scene.randint(1025, 65535)
        return scene.choice(crowd.addresses), port

    hello, sessions, datagrams = scene.whole(68, 500), [], []
    for start in scene.arrivals(scene.around(2, 15), scene.uniform(0.4, 1) * scene.seconds):
        steps = [["ask", hello + scene.randrange(30), hello + scene.randrange(90)]]
        for _ in range(scene.choice([0, 1, 4, 12])):  # a peer that is full leaves at once
            steps += [
                ["ask", scene.whole(30, 300), scene.whole(30, 9000)],
                ["wait", scene.around(0.1, 4)],
            ]
        sessions.append([start, "tcp", scene.address(node), *peer(), steps])
    for start in scene.arrivals(scene.around(4, 30)) if has_udp else ():
        target, size = peer(), scene.choice([67, 104, 130])
        datagrams.append([start, *target, size, size + 25])
        if scene.random() < 0.4:
            datagrams.append([start + 0.5, *target, size + 40, scene.whole(280, 1200)])
    with scene.recording() as running:
        running += [scene.play(node, sessions), dial(scene, node, usual, datagrams)]


@scenario("benign")
def mesh_vpn_probes(scene):
    """A node tries the private addresses that its peers have at home, beside their public ones."""
    scene.six = False  # IPv6 redirects cannot be turned off
    node, peers = scene.host(LAN), scene.crowd(WAN)
    homes = scene.crowd(LAN, silent=True)
    start_responder(peers.host)
    quiet = (f"net.ipv4.conf.{name}.send_redirects=0" for name in ("all", LAN.interface))
    scene.lab.gateway.run("sysctl", "--write", *quiet)
    # The probes would otherwise pass the recorded interface a second time.
    scene.lab.gateway.add_rule("filter", "forward priority filter", f"ip daddr {homes.prefix} drop")
    port, size = scene.in_turn([(41641, 124), (9993, 137), (51820, 148), (4242, 90)])
    period, spread, datagrams = scene.around(4, 25), scene.around(0.2, 10), []
    for target in scene.sample(homes.addresses, scene.whole(50, 300)):
        first = scene.uniform(0, spread)
        datagrams += [
            [first + period * beat, target, port, size, 0] for beat in range(scene.randint(1, 5))
        ]
    for target in scene.sample(peers.addresses, scene.whole(3, 30)):
        datagrams += [
            [start, target, port, size, size - 14] for start in scene.beats(scene.around(2, 10))
        ]
        for start in scene.arrivals(scene.around(0.05, 3)):
            datagrams.append([start, target, port, scene.whole(80, 1300), scene.whole(80, 1300)])
    with scene.recording(LAN) as running:
        running.append(dial(scene, node, port, datagrams))
