"""Benign: the web, from both ends."""

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_responder
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import start_nginx


def start_site(scene, side=LAN):
    """A web server, and the names of its files."""
    files = {f"file{number}": scene.whole(60, 60_000) for number in range(40)}
    server = scene.host(side)
    start_nginx(server, files, tls_port=443)
    return server, list(files)


def page_views(scene, visitors, target, names, rate):
    """Browsers: a few connections at once, some never used, most kept open for a while."""
    protocol, port = scene.choice([("tcp", 80), ("tls", 443)])
    for start in scene.arrivals(rate):
        source, padding = scene.choice(visitors), scene.whole(100, 900)
        for _ in range(scene.choice([1, 1, 1, 2, 3, 6])):
            steps = []
            for name in scene.sample(names, scene.choice([0, 1, 1, 1, 1, 2, 2, 3, 5, 8])):
                steps += [
                    ["get", name, padding + scene.randrange(40)],
                    ["wait", scene.around(0.005, 2)],
                ]
            steps.append(["wait", scene.choice([0, 0, 5, 15, 30])])
            steps += [["reset"]] * (scene.random() < 0.1)
            yield [start + scene.around(0.001, 0.3), protocol, source, target, port, steps]


@scenario("benign", fast=True)
def busy_web_server(scene):
    server, names = start_site(scene)
    crowd = scene.crowd(WAN, scene.whole(200, 4000))
    sessions = list(
        page_views(scene, crowd.addresses, scene.address(server), names, scene.around(8, 60))
    )
    with scene.recording() as running:
        running.append(scene.play(crowd.host, sessions))


@scenario("benign")
def many_clients_fetch_one_file(scene):
    server, crowd = scene.host(LAN), scene.crowd(WAN)
    start_nginx(server, {"update": scene.whole(20, 4000)})
    steps = [["get", "update", scene.whole(10, 200), scene.random() < 0.5]]
    sessions = [
        [start, "tcp", scene.choice(crowd.addresses), scene.address(server), 80, steps]
        for start in scene.arrivals(scene.around(20, 150))
    ]
    with scene.recording() as running:
        running.append(scene.play(crowd.host, sessions))


@scenario("benign", fast=True, outbound=True)
def reverse_proxy(scene):
    """One client, one server, and a new connection for each of many different requests."""
    server, names = start_site(scene, WAN)
    proxy = scene.host(LAN)
    protocol, port = scene.choice([("tcp", 80), ("tcp", 80), ("tls", 443)])
    ends = protocol, scene.address(proxy), scene.address(server), port
    sessions = [
        [start, *ends, [["get", scene.choice(names), scene.whole(30, 900), False]]]
        for start in scene.arrivals(scene.around(5, 80))
    ]
    with scene.recording() as running:
        running.append(scene.play(proxy, sessions))


@scenario("benign", outbound=True)
def package_download(scene):
    """Bursts of parallel fetches from one mirror."""
    server, names = start_site(scene, WAN)
    client = scene.host(LAN)
    ends = "tcp", scene.address(client), scene.address(server), 80
    sessions = [
        [burst + scene.around(0.001, 1), *ends, [["get", name, 60 + scene.randrange(30)]]]
        for burst in scene.beats(12)
        for name in scene.sample(names, scene.randint(8, 40))
    ]
    with scene.recording() as running:
        running.append(scene.play(client, sessions))


def browsing(scene, people, view_rates):
    """Adds sites to the WAN, a few blocked or down, and returns visits with their lookups."""
    sites = scene.crowd(WAN, 1500)
    blocked = scene.crowd(WAN, 30, silent=True)
    start_responder(sites.host)
    resolver, sessions = sites.addresses[0], []
    for view in scene.arrivals(scene.around(*view_rates)):
        person = scene.choice(people)
        for _ in range(scene.whole(1, 40)):
            start, size = view + scene.around(0.01, 3), scene.randint(28, 60)
            site = sites.addresses[scene.whole(1, 1499)]
            site = scene.choice(blocked.addresses) if scene.random() < 0.04 else site
            for _ in range(2):
                lookup = [["ask", size, size + scene.whole(16, 200), scene.around(0.001, 0.1)]]
                sessions.append([start, "udp", person, resolver, 53, lookup])
            protocol = scene.choice(["tcp", "tcp", "tcp", "udp"])
            steps = [["ask", scene.choice([517, 1250]), scene.whole(200, 4000), 0.01]]
            for _ in range(scene.whole(1, 5)):
                steps.append(["ask", scene.whole(60, 1200), scene.whole(100, 20_000), 0.03])
            steps.append(["wait", scene.choice([0, 2, 10, 30])])
            sessions.append([start + 0.05, protocol, person, site, 443, steps])
    return sessions


@scenario("benign", fast=True, outbound=True)
def office_browsing(scene):
    office = scene.crowd(LAN, scene.whole(1, 80))
    sessions = browsing(scene, office.addresses, (1, 6))
    with scene.recording() as running:
        running.append(scene.play(office.host, sessions))


@scenario("benign", outbound=True)
def connection_pools(scene):
    """Many connections held open by one client: a database pool, with or without heartbeats."""
    client, server = scene.host(LAN), scene.host(WAN)
    start_responder(server)
    login = [
        ["ask", scene.whole(20, 500), scene.whole(20, 3000)] for _ in range(scene.randint(2, 4))
    ]
    period, busy = scene.choice([3, 10, 30, 60]), scene.random() < 0.5
    ramp, sessions = scene.around(0.2, 15), []
    for _ in range(scene.whole(20, 200)):
        steps = list(login)
        for _ in scene.beats(period):
            sizes = (scene.whole(30, 600), scene.whole(20, 9000)) if busy else (12, 14)
            steps += [["wait", period], ["ask", *sizes]]
        ends = "tcp", scene.address(client), scene.address(server), 5432
        sessions.append([scene.uniform(0, ramp), *ends, steps])
    with scene.recording() as running:
        running.append(scene.play(client, sessions))


@scenario("benign")
def push_service(scene):
    """Hundreds of clients, each holding a connection: long polls, web sockets and telemetry."""
    server, crowd = scene.host(LAN), scene.crowd(WAN, 600)
    start_responder(server)
    hello = ["ask", scene.whole(100, 600), scene.whole(100, 3000)]
    manners = [
        lambda: [["ask", scene.randint(300, 400), scene.whole(150, 900), scene.uniform(5, 30)]] * 3,
        lambda: [hello, *[["wait", 10], ["ask", 10, 10]] * 4],
        lambda: [hello, ["send", scene.whole(30, 300), 8, scene.uniform(2, 10)]],
    ]
    sessions = [
        [
            start,
            "tcp",
            scene.choice(crowd.addresses),
            scene.address(server),
            443,
            scene.choice(manners)(),
        ]
        for start in scene.arrivals(scene.around(5, 40), scene.seconds / 2)
    ]
    with scene.recording() as running:
        running.append(scene.play(crowd.host, sessions))
