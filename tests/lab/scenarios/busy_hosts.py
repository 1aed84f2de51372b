"""Attacks whose source or target has other traffic, which must neither hide nor share the blame."""

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_forger
from tests.lab.addresses import GATEWAY_NUMBER
from tests.lab.scenarios.datagrams import recursion
from tests.lab.scenarios.floods import HIGH_PORTS, MAX_PACKETS, siege
from tests.lab.scenarios.guessing import guesser, start_login_service
from tests.lab.scenarios.scans import nmap
from tests.lab.scenarios.scene import scenario
from tests.lab.scenarios.web import browsing, page_views, start_site
from tests.lab.serving import write_lines


def scan_server(scene, scanner, target):
    technique, ports = scene.choice(["-sS", "-sS", "-sT"]), scene.choice([100, 1000])
    options = "-Pn", technique, f"--top-ports={ports}", target
    return nmap(scene, scanner, scene.whole(5, 500), *options)


def scan_amid(scene, scanner, seen_as, busy_host, sessions):
    """Scan the ports of one host, or one port of many, while `busy_host` plays its sessions."""
    hosts, ports = scene.in_turn([(1, "1-1000"), (600, "22"), (1, "1-200"), (250, "445")])
    targets = scene.crowd(WAN, hosts, silent=scene.random() < 0.6)
    listed = write_lines(scanner.folder / "targets", *targets.addresses)
    options = "-Pn", scene.choice(["-sS", "-sT"]), f"-p{ports}", "--min-hostgroup=256"
    scene.label("portscan", seen_as, targets.prefix, proto="tcp")
    with scene.recording() as running:
        running.append(scene.play(busy_host, sessions))
        running.append(nmap(scene, scanner, scene.whole(4, 200), *options, "-iL", listed))


@scenario("attack")
def scan_from_a_resolver(scene):
    resolver = scene.host(LAN)
    scan_amid(scene, resolver, scene.address(resolver), resolver, recursion(scene, resolver))


@scenario("attack", fast=True, nat=True)
def scan_through_nat(scene):
    """From outside, the scanner and an office that browses have one address."""
    office, scanner = scene.crowd(LAN, scene.whole(3, 40)), scene.host(LAN)
    sessions = browsing(scene, office.addresses, (0.5, 4))
    scan_amid(scene, scanner, WAN.ipv4(GATEWAY_NUMBER), office.host, sessions)


@scenario("attack", fast=True)
def scan_of_a_busy_server(scene):
    server, names = start_site(scene)
    scanner, visitors, target = scene.host(WAN), scene.crowd(WAN, 1000), scene.address(server)
    if scene.random() < 0.5:
        server.ignore("tcp dport != { 80, 443 }")
    sessions = list(page_views(scene, visitors.addresses, target, names, scene.around(4, 30)))
    scene.label("portscan", scene.address(scanner), target)
    with scene.recording() as running:
        running += [scene.play(visitors.host, sessions), scan_server(scene, scanner, target)]


@scenario("attack", fast=True)
def scan_under_a_flood(scene):
    scene.six = False
    scanner, crowd = scene.host(WAN), scene.crowd(WAN, silent=True)
    kind, port = scene.in_turn([("syn", 80), ("udp", 8080), ("syn", 443)])
    order = {"kind": kind, "ports": (port, port), "source_ports": HIGH_PORTS, "sizes": (100, 900)}
    order |= {"sources": crowd.addresses, "count": MAX_PACKETS, "rate": scene.around(400, 1000)}
    with siege(scene, "ddos", crowd.prefix) as (target, _, running):
        scene.label("portscan", scanner.ipv4, target)
        running.append(start_forger(crowd.host, scene.seconds, target=target, **order))
        running.append(scan_server(scene, scanner, target))


@scenario("attack", fast=True)
def guessing_while_browsing(scene):
    """The attacker's desktop also resolves names and reads sites, the victim's among them."""
    scene.six = False
    desktop, (server, names) = scene.host(LAN), start_site(scene, WAN)
    tool, service = scene.in_turn(
        [("hydra", "ssh"), ("hydra", "ftp"), ("medusa", "ssh"), ("hydra", "pop3")]
    )
    port = start_login_service(scene, server, service)
    command = guesser(scene, desktop, tool, service, server.ipv4, port, scene.choice([2, 4, 8]))
    sessions = browsing(scene, [desktop.ipv4], (0.3, 2))
    sessions += page_views(scene, [desktop.ipv4], server.ipv4, names, 0.2)
    scene.label("bruteforce", desktop.ipv4, server.ipv4, proto="tcp", victim_port=str(port))
    with scene.recording() as running:
        running += [scene.play(desktop, sessions), scene.start(desktop, *command)]
