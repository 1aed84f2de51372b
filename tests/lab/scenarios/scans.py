"""Attacks: scans across ports and across hosts."""

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_responder
from tests.lab.scenarios.scene import scenario


def nmap(scene, scanner, rate, *arguments):
    pace = "--min-rate", rate, "--max-rate", rate, "--max-retries", scene.choice([0, 1])
    return scene.start(scanner, "nmap", "-n", *pace, *["-6"] * scene.six, *arguments)


def scan_ports(scene, technique, rate, *options):
    near, far = scene.sample([LAN, WAN], 2)
    scanner, target = scene.host(near), scene.host(far)
    start_responder(target, ports="22, 53, 80, 443")
    if scene.random() < 0.5:
        target.ignore("th dport != 9000")
    scene.label("portscan", scene.address(scanner), scene.address(target))
    ports = scene.choice(["--top-ports=100", "--top-ports=1000", "-p1-3000"])
    with scene.recording() as running:
        running.append(
            nmap(scene, scanner, rate, "-Pn", technique, ports, *options, scene.address(target))
        )


@scenario("attack")
def syn_scan(scene):
    scan_ports(scene, "-sS", scene.whole(20, 3000))


@scenario("attack")
def connect_scan(scene):
    scan_ports(scene, "-sT", scene.whole(20, 3000))


@scenario("attack")
def udp_scan(scene):
    scan_ports(scene, "-sU", scene.whole(5, 1000))


@scenario("attack")
def scan_with_payloads(scene):
    padding = f"--data-length={scene.whole(8, 500)}"
    scan_ports(scene, scene.in_turn(["-sU", "-sU", "-sU", "-sS"]), scene.whole(10, 3000), padding)


@scenario("attack")
def ping_sweep(scene):
    """With the payload of an ordinary ping, as worms and scripts send."""
    scanner, dark = scene.host(LAN), scene.crowd(WAN, scene.whole(200, 1000), silent=True)
    (scanner.folder / "targets").write_text("\n".join(dark.addresses))
    scene.label("portscan", scene.address(scanner), dark.prefix)
    options = (
        "-sn",
        "-PE",
        f"--data-length={scene.choice([32, 56])}",
        "-iL",
        scanner.folder / "targets",
    )
    with scene.recording() as running:
        running.append(nmap(scene, scanner, scene.whole(20, 1000), *options))


@scenario("attack")
def stealth_scan(scene):
    scan_ports(scene, scene.in_turn(["-sF", "-sX", "-sM", "-sN", "-sA"]), scene.whole(20, 2000))


@scenario("attack")
def slow_scan(scene):
    scan_ports(scene, scene.in_turn(["-sS", "-sT", "-sS", "-sF"]), round(scene.around(1, 4), 1))


@scenario("attack")
def hand_made_scan(scene):
    """Bare probes, one to a port, as the stateless scanners send them."""
    scanner, target = scene.host(WAN), scene.host(LAN)
    if scene.random() < 0.6:
        target.ignore()
    scene.label("portscan", scanner.ipv4, target.ipv4)
    pace = "-c", scene.whole(200, 3000), "-i", f"u{scene.whole(300, 200_000)}"
    probes = scene.in_turn(["-S", "-S", "--udp"]), "-p", "++1", *scene.choice([[], ["--keep"]])
    with scene.recording() as running:
        running.append(scene.start(scanner, "hping3", "-q", "-n", *pace, *probes, target.ipv4))


@scenario("attack")
def horizontal_scan(scene):
    """Most addresses are dark, some refuse, and a few accept."""
    near, far = scene.sample([LAN, WAN], 2)
    scanner = scene.host(near)
    dark = scene.crowd(far, scene.whole(200, 2000), silent=True)
    refusing, accepting = (
        scene.crowd(far, scene.whole(5, 300)),
        scene.crowd(far, scene.whole(2, 30)),
    )
    start_responder(accepting.host)
    crowds = dark, refusing, accepting
    targets = [address for crowd in crowds for address in crowd.addresses]
    scene.shuffle(targets)
    (scanner.folder / "targets").write_text("\n".join(targets))
    technique = scene.in_turn(
        ["-Pn -sS -p22", "-sn -PE", "-Pn -sT -p445", "-Pn -sS -p23,80,8080", "-Pn -sU -p161", "-sn"]
    )
    scene.label("portscan", scene.address(scanner), " ".join(crowd.prefix for crowd in crowds))
    with scene.recording() as running:
        options = *technique.split(), "--min-hostgroup=256", "-iL", scanner.folder / "targets"
        running.append(nmap(scene, scanner, scene.whole(5, 1500), *options))


@scenario("attack", fast=True)
def stateless_sweep(scene):
    """masscan: bare probes to thousands of addresses, as fast as a flood."""
    scene.six = False
    near, far = scene.sample([LAN, WAN], 2)
    scanner, crowd = scene.host(near), scene.crowd(far, silent=scene.random() < 0.7)
    scene.label("portscan", scanner.ipv4, crowd.prefix)
    probes = scene.in_turn(["-p443", "-p22,80,3389", "-p23", "-pU:123", "-p8080", "--ping"])
    with scene.recording() as running:
        pace = "--rate", scene.whole(200, 30_000), "--wait", 1, "--interface", "eth0"
        running.append(scene.start(scanner, "masscan", probes, *pace, crowd.prefix))


@scenario("attack")
def worm(scene):
    """Random hosts on one port, through the kernel's own stack, which repeats each SYN."""
    infected, port = scene.host(LAN), scene.in_turn([23, 445, 22, 5555, 2323, 3389])
    dark, refusing = scene.crowd(WAN, silent=True), scene.crowd(WAN, scene.whole(10, 400))
    targets = dark.addresses + refusing.addresses
    rate = scene.around(*scene.in_turn([(1, 3), (3, 60)]))
    source = scene.address(infected)
    sessions = [
        [start, "tcp", source, scene.choice(targets), port, []] for start in scene.arrivals(rate)
    ]
    scene.label("portscan", source, f"{dark.prefix} {refusing.prefix}")
    with scene.recording() as running:
        running.append(scene.play(infected, sessions))
