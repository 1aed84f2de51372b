"""Benign: one host that asks the same thing again and again."""

from tests.lab import LAN, WAN
from tests.lab.scenarios.operations import keep_succeeding, repeat, ssh_command
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import start_nginx, start_sshd

POLL_RATES = [(1, 2), (8, 15), (2, 8), (5, 15)]  # each second


def poll(scene, sessions_of):
    """`sessions_of` turns a request and its period into (start, steps) pairs."""
    client, server = scene.host(LAN), scene.host(WAN)
    start_nginx(server, {"status": scene.whole(20, 6000)}, tls_port=443)
    protocol, port = scene.choice([("tcp", 80), ("tcp", 80), ("tls", 443)])
    ends = protocol, scene.address(client), scene.address(server), port
    request = ["get", "status", scene.whole(5, 400)]
    period = 1 / scene.around(*scene.in_turn(POLL_RATES))
    sessions = [[start, *ends, steps] for start, steps in sessions_of(request, period)]
    with scene.recording() as running:
        running.append(scene.play(client, sessions))


@scenario("benign", outbound=True)
def poller(scene):
    """A new connection for each request."""
    keep = scene.random() < 0.5
    poll(scene, lambda get, period: [(start, [[*get, keep]]) for start in scene.beats(period)])


@scenario("benign", outbound=True)
def keep_alive_poller(scene):
    poll(scene, lambda get, period: [(0, [get, ["wait", period]] * len(scene.beats(period)))])


@scenario("benign", outbound=True)
def ping_monitor(scene):
    monitor, fleet = scene.host(LAN), scene.crowd(WAN, scene.whole(20, 250))
    down = scene.crowd(WAN, scene.whole(1, len(fleet.addresses) / 8), silent=True)
    options = f"-c {scene.choice([1, 3])} -i {scene.whole(1, 20)} -b {scene.choice([24, 56])}"
    command = f"fping -q {options} {' '.join(fleet.addresses + down.addresses)}"
    with scene.recording() as running:
        running.append(repeat(scene, monitor, command, scene.around(1, 10)))


@scenario("benign", outbound=True)
def ssh_banner_check(scene):
    """Read the greeting, perhaps answer it, and leave; or fetch the host key."""
    monitor, server = scene.host(LAN), scene.host(WAN)
    start_sshd(server)
    target, period = scene.address(server), scene.around(0.5, 3)
    farewell = scene.in_turn([[], [["say", "SSH-2.0-check\r\n"]], None, [["reset"]]])
    with scene.recording() as running:
        if farewell is None:
            running.append(repeat(scene, monitor, f"ssh-keyscan -t ed25519 {target}", period))
        else:
            check = "tcp", scene.address(monitor), target, 22, [["line"], *farewell]
            running.append(scene.play(monitor, [[start, *check] for start in scene.beats(period)]))


@scenario("benign", outbound=True)
def rapid_ssh_key_logins(scene):
    """Configuration management without a shared connection: a login for each short command."""
    client, server = scene.host(LAN), scene.host(WAN)
    ssh = ssh_command(scene, start_sshd(server), server)
    job = scene.in_turn(["true", "cat /proc/loadavg", "test -d /", "date"])
    exchange = scene.choice(["curve25519-sha256", "ecdh-sha2-nistp256"])
    command = f"{ssh} -oKexAlgorithms={exchange} server '{job}'"
    with scene.recording() as running:
        for _ in range(scene.randint(1, 3)):
            running.append(keep_succeeding(scene, client, command, scene.around(0.1, 1)))


def add_routers(scene, count, prefix, destination):
    """Send what is for `prefix` through a chain of routers before it reaches its owner."""
    routers = [scene.host(WAN) for _ in range(count)]
    for router in routers:
        forwarding = "net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1"
        no_shortcuts = (f"net.ipv4.conf.{name}.send_redirects=0" for name in ("all", "eth0"))
        router.run("sysctl", "--write", *forwarding, *no_shortcuts)
    for node, following in zip([scene.lab.gateway, *routers], [*routers, destination], strict=True):
        node.ip(f"route replace {prefix} via {scene.address(following)}")


@scenario("benign", outbound=True)
def path_monitoring(scene):
    """Traceroutes by UDP, ICMP and TCP, through several routers."""
    admin = scene.host(LAN)
    targets = scene.crowd(WAN, scene.randint(1, 3), silent=scene.random() < 0.5)
    add_routers(scene, scene.randint(3, 9), targets.prefix, targets.host)
    with scene.recording() as running:
        for target in targets.addresses:
            for method in ("", "-I", f"-T -p {scene.choice([80, 443])}"):
                command = f"traceroute -n -w 1 {method} {target}"
                running.append(keep_succeeding(scene, admin, command, scene.around(5, 40)))
