"""Attacks: floods from one source and from many, with ordinary visitors caught up in them."""

from contextlib import contextmanager

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_forger, start_responder
from tests.lab.scenarios.scene import scenario
from tests.lab.scenarios.web import page_views, start_site

HIGH_PORTS = (1024, 65535)
MAX_PACKETS = 15_000
MIN_HTTP_RATE = 30  # answered requests at under 20 a second are no flood, and arrivals vary


@contextmanager
def siege(scene, label, attacker):
    """Records a web server and its visitors. Yields its address, its files and the processes."""
    server, names = start_site(scene)
    start_responder(server, ports="5060")
    server.ignore("th dport 8080")
    visitors, target = scene.crowd(WAN, 100), scene.address(server)
    scene.label(label, attacker, target)
    sessions = list(page_views(scene, visitors.addresses, target, names, scene.around(0.2, 3)))
    with scene.recording() as running:
        if not scene.number // 6 % 2:  # with the next six seeds, the server has no visitors
            running.append(scene.play(visitors.host, sessions))
        yield target, names, running


def hping(scene, options, rate):
    scene.six = False
    attacker = scene.host(WAN)
    if scene.random() < 0.5:
        attacker.ignore()
    count = min(MAX_PACKETS, round(rate * scene.seconds))
    with siege(scene, "dos", attacker.ipv4) as (target, _, running):
        pace = "-c", count, "-i", f"u{round(1e6 / rate)}"
        running.append(scene.start(attacker, "hping3", "-q", "-n", *pace, *options.split(), target))


def forge(scene, sources, rate, **order):
    scene.six = False
    crowd = scene.crowd(WAN, sources, silent=scene.random() < 0.7)
    count = min(MAX_PACKETS, round(rate * scene.seconds))
    with siege(scene, "ddos" if sources > 1 else "dos", crowd.prefix) as (target, _, running):
        order |= {"sources": crowd.addresses, "target": target, "count": count, "rate": rate}
        running.append(start_forger(crowd.host, scene.seconds, **order))


@scenario("attack", fast=True)
def syn_flood(scene):
    port = scene.choice([80, 81, 8080])  # open, closed, filtered
    hping(
        scene,
        f"-S -p {port} -d {scene.choice([0, 0, 120])}",
        scene.in_turn([10, 3000, 100, 20, 20_000]),
    )


@scenario("attack", fast=True)
def syn_flood_with_options(scene):
    port = scene.choice([80, 81, 8080])
    order = {"ports": (port, port), "source_ports": HIGH_PORTS, "sizes": (0, 0), "options": True}
    forge(scene, 1, scene.around(100, 20_000), kind="syn", **order)


@scenario("attack", fast=True)
def flag_flood(scene):
    flags = scene.in_turn(["-A", "-R", "-F", "-F -P -U", "-A -P -d 500", "-S -F"])
    hping(scene, f"{flags} -p 80", scene.around(200, 20_000))


@scenario("attack", fast=True)
def udp_flood(scene):
    port, size = scene.in_turn([5060, 53, 8080]), scene.choice([0, 0, 32, 512, 1400])
    hping(scene, f"--udp -p {port} -d {size}", scene.around(60, 20_000))


@scenario("attack", fast=True)
def one_flow_flood(scene):
    kinds = [
        "--udp -p 8080 -d 1000",
        "-S -p 80",
        "--icmp",
        "-R -p 80",
        "--udp -p 53 -d 20",
        "-A -p 80",
    ]
    hping(scene, f"--keep {scene.in_turn(kinds)}", scene.around(5000, 30_000))


@scenario("attack", fast=True)
def one_flow_udp_flood(scene):
    port, size = scene.in_turn([8080, 53]), scene.whole(1, 1400)
    order = {"ports": (port, port), "source_ports": (40_000, 40_000), "sizes": (size, size)}
    forge(scene, 1, scene.around(4000, 20_000), kind="udp", **order)


@scenario("attack", fast=True)
def reset_flood(scene):
    order = {"ports": (80, 80), "source_ports": HIGH_PORTS, "sizes": (0, 0)}
    forge(scene, scene.in_turn([1, 1, 3000]), scene.around(200, 10_000), kind="rst", **order)


@scenario("attack", fast=True)
def icmp_flood(scene):
    hping(scene, f"--icmp -d {scene.choice([0, 56, 1400, 4000])}", scene.around(500, 20_000))


@scenario("attack", fast=True)
def spoofed_flood(scene):
    kind = scene.in_turn(["syn", "udp", "syn", "ack", "icmp", "syn", "rst"])
    ports = scene.choice([(80, 80), (80, 80), (8080, 8080), (81, 81), HIGH_PORTS])
    sizes = scene.choice([(0, 0), (512, 512), (20, 1400)])
    order = {"ports": ports, "source_ports": HIGH_PORTS, "sizes": sizes}
    rate, options = scene.around(300, 20_000), scene.random() < 0.5
    forge(scene, scene.choice([20, 4000, 4000]), rate, kind=kind, options=options, **order)


def forge_handshakes(scene, sources):
    """SYNs like a real system's, at an open port, so that only their number gives them away."""
    port = scene.choice([80, 443])
    order = {"ports": (port, port), "source_ports": HIGH_PORTS, "sizes": (0, 0), "options": True}
    forge(scene, sources, scene.around(300, 8000), kind="syn", **order)


@scenario("attack", fast=True)
def half_open_flood_from_thousands(scene):
    forge_handshakes(scene, 4000)


@scenario("attack", fast=True)
def half_open_flood_from_hundreds(scene):
    forge_handshakes(scene, scene.whole(100, 2000))


@scenario("attack", fast=True)
def spoofed_udp_flood(scene):
    port, size = scene.in_turn([8080, 4444, 5060]), scene.whole(1, 1400)
    sizes = scene.choice([(size, size), (size // 4, size)])
    order = {"ports": (port, port), "source_ports": HIGH_PORTS, "sizes": sizes}
    forge(scene, scene.whole(100, 4000), scene.around(500, 20_000), kind="udp", **order)


@scenario("attack", fast=True)
def reflection(scene):
    """The reflectors' answers, as the victim gets them."""
    kind, port, sizes = scene.in_turn(
        [
            ("udp", 53, (1500, 4000)),
            ("synack", 443, (0, 0)),
            ("udp", 123, (468, 468)),
            ("udp", 1900, (250, 400)),
            ("udp", 11211, (1400, 1400)),
        ]
    )
    ports = scene.choice([(8080, 8080), (4444, 4444), HIGH_PORTS])
    order = {"ports": ports, "source_ports": (port, port), "sizes": sizes, "options": True}
    forge(scene, scene.whole(30, 4000), scene.around(300, 20_000), kind=kind, **order)


@scenario("attack", fast=True)
def carpet_bombing(scene):
    """A flood spread over a prefix, so that no one address gets much of it."""
    scene.six = False
    victims = scene.crowd(LAN, scene.choice([62, 254, 254, 1022]), silent=scene.random() < 0.7)
    senders = scene.crowd(WAN, scene.whole(100, 4000), silent=True)
    kind, source_ports, ports, sizes = scene.in_turn(
        [
            ("udp", (123, 123), HIGH_PORTS, (468, 468)),
            ("syn", HIGH_PORTS, (443, 443), (0, 0)),
            ("udp", HIGH_PORTS, HIGH_PORTS, (200, 1400)),
            ("synack", (80, 80), HIGH_PORTS, (0, 0)),
            ("udp", (53, 53), HIGH_PORTS, (1000, 3000)),
        ]
    )
    order = {"kind": kind, "source_ports": source_ports, "ports": ports, "sizes": sizes}
    order |= {"sources": senders.addresses, "target": victims.addresses, "count": MAX_PACKETS}
    scene.label("ddos", senders.prefix, victims.prefix)
    with scene.recording() as running:
        rate = scene.around(1000, 10_000)
        running.append(start_forger(senders.host, scene.seconds, rate=rate, **order))


@scenario("attack")
def http_flood(scene):
    """One page, over and over, on a new connection each time."""
    sources = scene.in_turn([1, 1, 1, 12])
    bots = scene.crowd(WAN, sources)
    rate = scene.around(MIN_HTTP_RATE, 200) if sources == 1 else 150
    padding = scene.whole(20, 300)
    hold, jitter = scene.choice([0, 0, 0.2, 5]), scene.choice([1, 1, 200])
    with siege(scene, "dos" if sources == 1 else "ddos", bots.prefix) as (target, names, running):
        protocol, port = scene.choice([("tcp", 80), ("tcp", 80), ("tls", 443)])
        page, sessions = scene.choice([*names[:3], "missing"]), []
        for start in scene.arrivals(rate, min(scene.seconds, 2000 / rate)):
            steps = [["get", page, padding + scene.randrange(jitter), bool(hold)], ["wait", hold]]
            sessions.append([start, protocol, scene.choice(bots.addresses), target, port, steps])
        running.append(scene.play(bots.host, sessions))


@scenario("attack")
def http_flood_on_a_stalled_server(scene):
    """The server takes the connections, and no longer gets round to the requests."""
    attacker, rate, size = scene.host(WAN), scene.around(15, 200), scene.whole(60, 500)
    jitter = scene.choice([1, 100])
    with siege(scene, "dos", scene.address(attacker)) as (target, _, running):
        ends, wait = ("tcp", scene.address(attacker), target, 5060), ["wait", scene.around(2, 30)]
        sessions = [
            [start, *ends, [["send", size + scene.randrange(jitter)], wait]]
            for start in scene.arrivals(rate, min(scene.seconds, 1500 / rate))
        ]
        running.append(scene.play(attacker, sessions))


@scenario("attack")
def connection_flood(scene):
    attacker, rate = scene.host(WAN), scene.around(30, 300)
    steps = scene.in_turn([[["wait", 30]], [], [["reset"]]])
    with siege(scene, "dos", scene.address(attacker)) as (target, _, running):
        starts = scene.arrivals(rate, min(scene.seconds, 1500 / rate))
        sessions = [[start, "tcp", scene.address(attacker), target, 80, steps] for start in starts]
        running.append(scene.play(attacker, sessions))


@scenario("attack", fast=True)
def keep_alive_flood(scene):
    attacker = scene.host(WAN)
    with siege(scene, "dos", scene.address(attacker)) as (target, _, running):
        url = f"http://[{target}]/missing" if scene.six else f"http://{target}/missing"
        connections = scene.whole(50, 400)
        running.append(scene.start(attacker, "wrk", "-t1", f"-c{connections}", "-d2s", url))


def slow_http(scene, mode, *options):
    scene.six = False
    attacker = scene.host(WAN)
    with siege(scene, "dos", attacker.ipv4) as (target, names, running):
        load = "-c", scene.whole(50, 600), "-r", scene.whole(4, 200), "-i", scene.whole(3, 15)
        where = "-l", scene.seconds, "-u", f"http://{target}/{names[0]}"
        running.append(scene.start(attacker, "slowhttptest", mode, *load, *where, *options))


@scenario("attack")
def slow_headers(scene):
    slow_http(scene, "-H", "-x", scene.whole(4, 40))


@scenario("attack")
def slow_body(scene):
    slow_http(scene, "-B", "-x", scene.whole(4, 40), "-s", 8192)


@scenario("attack")
def slow_read(scene):
    slow_http(
        scene, "-X", "-w", 10, "-y", scene.whole(20, 1024), "-z", 16, "-n", scene.randint(1, 5)
    )
