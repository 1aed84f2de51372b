"""Attacks: password guessing, with the usual tools and on any port."""

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_forger, start_responder
from tests.lab.actors.responder import MAIL_PORT
from tests.lab.scenarios.operations import repeat, ssh_command
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import USER, start_sshd, start_vsftpd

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


def guess(scene, tool, service, alongside=lambda target: []):
    scene.six = False
    attacker, server = scene.host(WAN), scene.host(LAN)
    port, tasks = start_login_service(scene, server, service), scene.choice([1, 2, 4, 4, 8])
    words = attacker.folder / "words"
    words.write_text(
        "".join(f"{scene.getrandbits(scene.randint(16, 48)):x}\n" for _ in range(GUESSES))
    )
    common = {"user": USER, "words": words, "port": port, "tasks": tasks, "host": server.ipv4}
    command = {
        "hydra": "hydra -I -l {user} -P {words} -s {port} -t {tasks} {host} {service}",
        "medusa": "medusa -u {user} -P {words} -n {port} -t {tasks} -h {host} -M {service}",
        "ncrack": "ncrack --user {user} -P {words} -g CL={tasks} {service}://{host}:{port}",
    }[tool].format(service=service, **common)
    scene.label("bruteforce", attacker.ipv4, server.ipv4)
    with scene.recording() as running:
        running += alongside(server.ipv4)
        # The tools leave files where they run, and give up with an error when they are throttled.
        running.append(scene.start(attacker, "sh", "-c", f"cd && {command}; true"))


@scenario("attack")
def hydra_ssh(scene):
    guess(scene, "hydra", "ssh")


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
