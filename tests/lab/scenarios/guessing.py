"""Attacks: password guessing, with the usual tools and on any port."""

from ipaddress import ip_network

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_forger, start_responder
from tests.lab.actors.responder import MAIL_PORT
from tests.lab.scenarios.operations import repeat, ssh_command
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import USER, start_sshd, start_vsftpd
from tests.lab.serving import write_lines

GUESSES = 1500


def start_login_service(scene, server, service):
    """Returns its port."""
    slow = scene.random() < 0.7
    if service == "pop3":
        start_responder(server, fail_delay=2 * slow)
        return MAIL_PORT
    port = scene.choice([{"ssh": 22, "ftp": 21}[service], scene.randint(1024, 30000)])
    (start_sshd if service == "ssh" else start_vsftpd)(server, port=port, fail_delay=slow)
    return port


def guesses(scene):
    return [f"{scene.getrandbits(scene.randint(16, 48)):x}" for _ in range(GUESSES)]


def guesser(scene, attacker, tool, service, target, port, tasks=None):
    """The command that runs a tool through a list of wrong passwords."""
    tasks = tasks or scene.choice([1, 2, 4, 4, 8])
    words = write_lines(attacker.folder / "words", *guesses(scene))
    user = "" if service == "redis" else f"-l {USER}"  # hydra refuses a name for it
    command = {
        "hydra": f"hydra -I {user} -P {words} -s {port} -t {tasks} {target} {service}",
        "medusa": f"medusa -u {USER} -P {words} -n {port} -t {tasks} -h {target} -M {service}",
        "ncrack": f"ncrack --user {USER} -P {words} -g CL={tasks} {service}://{target}:{port}",
    }[tool]
    # The tools leave files where they run, and give up with an error when they are throttled.
    return "sh", "-c", f"cd && {command}; true"


def guess(scene, tool, service, alongside=lambda target: []):
    scene.six = False
    attacker, server = scene.host(WAN), scene.host(LAN)
    port = start_login_service(scene, server, service)
    command = guesser(scene, attacker, tool, service, server.ipv4, port)
    scene.label("bruteforce", attacker.ipv4, server.ipv4)
    with scene.recording() as running:
        running += alongside(server.ipv4)
        running.append(scene.start(attacker, *command))


@scenario("attack")
def hydra_ssh(scene):
    guess(scene, "hydra", "ssh")


@scenario("attack")
def hydra_on_default_sshd(scene):
    """`hydra -t 4 ssh`, as every tutorial has it."""
    scene.six = False
    attacker, server = map(scene.host, scene.sample([LAN, WAN], 2))
    start_sshd(server)
    command = guesser(scene, attacker, "hydra", "ssh", server.ipv4, 22, tasks=4)
    scene.label("bruteforce", attacker.ipv4, server.ipv4)
    with scene.recording() as running:
        running.append(scene.start(attacker, *command))


@scenario("attack")
def hydra_ftp(scene):
    guess(scene, "hydra", "ftp")


@scenario("attack")
def hydra_mail(scene):
    guess(scene, "hydra", "pop3")


@scenario("attack")
def medusa(scene):
    guess(scene, "medusa", scene.in_turn(["ssh", "ftp"]))


@scenario("attack")
def ncrack(scene):
    guess(scene, "ncrack", scene.in_turn(["ftp", "ssh", "pop3"]))


@scenario("attack")
def guessing_with_openssh(scene):
    attacker, server = scene.host(WAN), scene.host(LAN)
    sshd = start_sshd(server, fail_delay=scene.random() < 0.8)
    tries = f"-oPubkeyAuthentication=no -oNumberOfPasswordPrompts={scene.in_turn([1, 3, 2])}"
    command = f"{ssh_command(scene, sshd, server)} {tries} server true"
    scene.label("bruteforce", scene.address(attacker), scene.address(server))
    with scene.recording() as running:
        for _ in range(scene.randint(1, 3)):
            running.append(
                repeat(scene, attacker, command, scene.around(0.1, 2), env=sshd.typing("guess"))
            )


@scenario("attack")
def guessing_with_a_script(scene):
    """One guess on each connection."""
    attacker, server = scene.host(WAN), scene.host(LAN)
    port = start_login_service(scene, server, scene.in_turn(["ftp", "pop3", "ftp"]))
    goodbye, sessions = scene.choice([[], ["QUIT"]]), []
    for start in scene.beats(scene.around(0.1, 2.5)):
        lines = ["", f"USER {USER}", f"PASS {scene.getrandbits(scene.randint(8, 40)):x}", *goodbye]
        ends = "tcp", scene.address(attacker), scene.address(server), port
        sessions.append([start, *ends, [["line", line] for line in lines]])
    scene.label("bruteforce", scene.address(attacker), scene.address(server))
    with scene.recording() as running:
        running.append(scene.play(attacker, sessions))


@scenario("attack")
def guessing_across_a_prefix(scene):
    """Each connection comes from a new address of one IPv6 /64."""
    scene.six, prefix = True, ip_network("2001:db8:64::/64")
    attacker, server = scene.host(WAN, [str(prefix)]), scene.host(LAN)
    sshd = start_sshd(server, fail_delay=scene.random() < 0.7)
    tries = f"-oPubkeyAuthentication=no -oNumberOfPasswordPrompts={scene.in_turn([1, 3])}"
    period = scene.around(0.4, 1.5)
    sources = " ".join(str(prefix[scene.getrandbits(64)]) for _ in scene.beats(period))
    login = f"{ssh_command(scene, sshd, server)} {tries} -b $source server true"
    script = f"for source in {sources}; do {login} & sleep {period:.2f}; done; wait"
    scene.label("bruteforce", str(prefix), server.ipv6)
    with scene.recording() as running:
        running.append(scene.start(attacker, "sh", "-c", script, env=sshd.typing("guess")))


@scenario("attack", fast=True)
def guessing_under_a_flood(scene):
    scene.six = False
    crowd = scene.crowd(WAN, silent=True)

    def flood(target):
        scene.label("ddos", crowd.prefix, target)
        order = {"kind": "syn", "ports": (80, 80), "source_ports": (1024, 65535), "sizes": (0, 0)}
        order |= {"sources": crowd.addresses, "target": target, "rate": 500}
        return [start_forger(crowd.host, scene.seconds, count=500 * scene.seconds, **order)]

    guess(scene, "hydra", scene.in_turn(["ssh", "ftp"]), flood)
