"""Benign: what administrators and their scripts do all day."""

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_responder
from tests.lab.actors.responder import MAIL_PORT
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import PASSWORD, USER, start_nginx, start_sshd, start_vsftpd


def repeat(scene, host, command, pause, **options):
    """Run a shell command again and again, until the scene's time is up."""
    return scene.start(
        host, "sh", "-c", f"while :; do {command}; sleep {pause:.2f}; done", **options
    )


def keep_succeeding(scene, host, command, pause, **options):
    """Like `repeat`, but a failure spoils the scene."""
    return repeat(scene, host, f"{command} || exit 1", pause, **options)


def ssh_command(scene, sshd, server):
    return f"ssh -F {sshd.client_config} -oHostName={scene.address(server)}"


@scenario("benign", outbound=True)
def monitoring(scene):
    """Pings, port checks and polls of a fleet, in which a few hosts are down."""
    monitor = scene.host(LAN)
    fleet, down = scene.crowd(WAN, scene.whole(10, 150)), scene.crowd(WAN, 3, silent=True)
    start_responder(fleet.host)
    source, sessions = scene.address(monitor), []
    checks = [
        ("tcp", port, []) for port in scene.sample([22, 25, 443, 3306, 5432], scene.randint(1, 4))
    ]
    checks += [
        ("tcp", MAIL_PORT, [["line"]]),
        ("udp", 161, [["ask", 45, 60]] * scene.randint(1, 5)),
    ]
    checks += [("tcp", 9100, [["ask", 180, 9000]])]
    period = scene.choice([10, 15, 30])
    for protocol, port, steps in checks:
        in_step = scene.beats(period) if scene.random() < 0.5 else None
        for target in fleet.addresses + down.addresses:
            for start in in_step or scene.beats(period):
                sessions.append([start + scene.random(), protocol, source, target, port, steps])
    targets = " ".join(fleet.addresses[:60] + down.addresses)
    with scene.recording() as running:
        running.append(scene.play(monitor, sessions))
        pings = f"for host in {targets}; do ping -n -c 2 -W 1 $host & done"
        running.append(repeat(scene, monitor, pings, period))


@scenario("benign", outbound=True)
def health_checks(scene):
    """Load balancers and pollers that ask one server the same thing every second or so."""
    server, checkers = scene.host(WAN), scene.crowd(LAN, scene.whole(1, 8))
    start_nginx(server, {"health": scene.whole(2, 3000)}, tls_port=443)
    start_sshd(server)
    ask = ["get", "health", scene.whole(1, 200), False]
    checks = [("tcp", 80, [ask]), ("tls", 443, [ask]), ("tcp", 80, [["reset"]]), ("tcp", 443, [])]
    periods = [(check, scene.choice([0.5, 1, 2, 5])) for check in checks]
    periods.append((("tcp", 22, [["line"]]), scene.choice([3, 10])))
    sessions = [
        [start, protocol, source, scene.address(server), port, steps]
        for source in checkers.addresses
        for (protocol, port, steps), period in periods
        for start in scene.beats(period)
    ]
    with scene.recording() as running:
        running.append(scene.play(checkers.host, sessions))
        running.append(scene.start(checkers.host, "ping", "-n", "-i", 0.2, scene.address(server)))


@scenario("benign", outbound=True)
def scripted_ssh_with_keys(scene):
    client, server = scene.host(LAN), scene.host(WAN)
    ssh = ssh_command(scene, start_sshd(server, port=scene.choice([22, 2222])), server)
    job = scene.in_turn(["true", "uptime", "sleep 2", "seq $(shuf -i 1-3000 -n 1)", "sleep 1; id"])
    with scene.recording() as running:
        for _ in range(scene.randint(1, 2)):
            running.append(repeat(scene, client, f"{ssh} server '{job}'", scene.around(0.5, 3)))


@scenario("benign", outbound=True)
def scripted_ssh_with_passwords(scene):
    client, server = scene.host(LAN), scene.host(WAN)
    sshd = start_sshd(server)
    job = scene.in_turn(["uname -a", "true", "df; sleep 2", "ls -l /bin/"])
    command = f"{ssh_command(scene, sshd, server)} -oPubkeyAuthentication=no server '{job}'"
    with scene.recording() as running:
        pause = scene.around(0.5, 3)
        running.append(repeat(scene, client, command, pause, env=sshd.typing(PASSWORD)))


@scenario("benign", outbound=True)
def git_polling(scene):
    client, server = scene.host(LAN), scene.host(WAN)
    sshd = start_sshd(server)
    commit = "git -c user.name=lab -c user.email=lab@lab.test commit -qm one"
    sshd.login(client, f"git init -q work && cd work && seq 9999 >a && git add a && {commit}")
    command = scene.in_turn(["git ls-remote server:work", "git clone -q server:work $(mktemp -d)"])
    env = {"GIT_SSH_COMMAND": ssh_command(scene, sshd, server), "TMPDIR": str(client.folder)}
    with scene.recording() as running:
        running.append(repeat(scene, client, command, scene.around(0.5, 3), env=env))


@scenario("benign", fast=True, outbound=True)
def backups(scene):
    client, server = scene.host(LAN), scene.host(WAN)
    ssh = ssh_command(scene, start_sshd(server), server)
    start_nginx(server, {"image": 20_000_000})
    folder = client.new_folder("backup")
    (folder / "archive").write_bytes(scene.randbytes(20_000_000))
    limit = f"--bwlimit={scene.whole(1000, 20_000)}"
    with scene.recording() as running:
        running.append(
            scene.start(client, "rsync", "-e", ssh, limit, folder / "archive", "server:")
        )
        for _ in range(scene.randint(1, 4)):
            limit, url = f"{scene.whole(50, 20_000)}k", f"{scene.url(server)}/image"
            running.append(scene.start(client, "curl", "-so/dev/null", "--limit-rate", limit, url))


@scenario("benign")
def ftp_transfers(scene):
    """Logins that succeed, and a data connection to another port for each file."""
    client, server = scene.host(LAN), scene.host(WAN)
    start_vsftpd(server, {f"file{number}": scene.whole(50, 50_000) for number in range(9)})
    files = scene.in_turn(["file1", "file[0-8]", ""])
    command = f"curl -s -u {USER}:{PASSWORD} '{scene.url(server, 'ftp')}/{files}' >/dev/null"
    with scene.recording() as running:
        running.append(repeat(scene, client, command, scene.around(0.3, 3)))


@scenario("benign", outbound=True)
def mail_polling(scene):
    clients, server = scene.crowd(LAN, scene.whole(2, 40)), scene.host(WAN)
    start_responder(server)
    sessions = []
    for source in clients.addresses:
        for start in scene.beats(scene.choice([5, 15, 30])):
            fetch = [f"RETR {scene.whole(500, 30_000)}"] * scene.choice([0, 0, 0, 1, 2])
            lines = ["", f"USER {USER}", f"PASS {PASSWORD}", "STAT", "LIST", "UIDL", *fetch, "QUIT"]
            steps = [["line", line] for line in lines]
            sessions.append([start, "tcp", source, scene.address(server), MAIL_PORT, steps])
    with scene.recording() as running:
        running.append(scene.play(clients.host, sessions))


@scenario("benign", outbound=True)
def dead_services(scene):
    """Clients that keep retrying a service that refuses, or a host that is gone."""
    clients = scene.crowd(LAN, 40)
    refusing, gone = scene.crowd(WAN, 6), scene.crowd(WAN, 6, silent=True)
    sessions = []
    for target in refusing.addresses + gone.addresses:
        protocol, port = scene.choice([("tcp", 5432), ("tcp", 443), ("tcp", 8883), ("udp", 53)])
        sources = scene.sample(clients.addresses, scene.choice([1, 1, 3, 30]))
        period = scene.around(0.1, 3) if len(sources) == 1 else scene.around(1, 10)
        sizes = [scene.randint(28, 60) for _ in range(scene.randint(1, 6))]
        sessions += [
            [start, protocol, source, target, port, [["ask", scene.choice(sizes), 1]]]
            for source in sources
            for start in scene.beats(period)
        ]
    with scene.recording() as running:
        running.append(scene.play(clients.host, sessions))


@scenario("benign")
def traceroutes(scene):
    """Each probe goes to the next port, and a filtering target answers none of them."""
    admin, targets = scene.host(LAN), scene.crowd(WAN, 3, silent=scene.random() < 0.7)
    with scene.recording() as running:
        for target in targets.addresses[: scene.randint(1, 2)]:
            running.append(scene.start(admin, "traceroute", "-n", "-w", 2, "-m", 12, target))
