"""Attacks: password guessing on remote desktops, file shares, telnet, mail and databases."""

from contextlib import contextmanager

from tests.lab import LAN, WAN, LabError
from tests.lab.scenarios.guessing import guesser, guesses
from tests.lab.scenarios.operations import repeat
from tests.lab.scenarios.scene import scenario
from tests.lab.scenarios.services import start_pair
from tests.lab.servers import USER
from tests.lab.serving import write_lines

MIN_REFUSALS = 10
MEDUSA_MODULES = {"smb": "smbnt"}


@contextmanager
def guessing(scene, name):
    """Records an attack on a service, and fails unless the server did refuse many logins."""
    pair = start_pair(scene, name, scene.choice([LAN, WAN, WAN]))
    ends = scene.address(pair.client), scene.address(pair.server)
    scene.label("bruteforce", *ends, proto="tcp", victim_port=str(pair.service.port))
    with scene.recording() as running:
        yield pair, running
    if (refused := pair.refusals()) < MIN_REFUSALS:
        raise LabError(f"the {name} server refused only {refused} logins")


def with_tool(scene, name, tool):
    scene.six = False
    module = MEDUSA_MODULES.get(name, name) if tool == "medusa" else name
    with guessing(scene, name) as (pair, running):
        where, tasks = (pair.server.ipv4, pair.service.port), scene.choice([2, 4, 4, 8])
        command = guesser(scene, pair.client, tool, module, *where, tasks)
        running.append(scene.start(pair.client, *command))


def with_client(scene, name):
    with guessing(scene, name) as (pair, running):
        words = write_lines(pair.client.folder / "words", *guesses(scene))
        command = f'PASSWORD=$(shuf -n 1 {words}); echo "$JOB" | {pair.service.client}'
        env, loops = pair.env, scene.randint(2, 3)
        if name == "rdp":  # each try takes seconds
            env, loops = env | {"JOB": str(scene.randint(4, 6))}, loops + 1
        for _ in range(loops):
            pause = scene.around(0.2, 2)
            running.append(repeat(scene, pair.client, f"export {command}", pause, env=env))


def guess_in_turn(scene, *attempts):
    """Each attempt is a service and a tool, or "client" for the real one in a loop."""
    name, tool = scene.in_turn(attempts).split()
    if tool == "client":
        with_client(scene, name)
    else:
        with_tool(scene, name, tool)


@scenario("attack")
def rdp_guessing(scene):
    """The tools need NLA to tell a wrong password from the right one."""
    with_client(scene, "rdp")


@scenario("attack")
def smb_guessing(scene):
    guess_in_turn(scene, "smb hydra", "smb medusa", "smb client", "smb ncrack")


@scenario("attack")
def telnet_guessing(scene):
    guess_in_turn(scene, "telnet hydra", "telnet medusa", "telnet client", "telnet ncrack")


@scenario("attack")
def mail_guessing(scene):
    guess_in_turn(scene, "imap hydra", "pop3 ncrack", "imap client", "pop3 hydra")


@scenario("attack")
def tls_mail_guessing(scene):
    guess_in_turn(scene, "imaps hydra", "pop3s hydra", "imaps client", "pop3s client")


@scenario("attack")
def smtp_guessing(scene):
    guess_in_turn(scene, "smtp hydra", "smtp client")


@scenario("attack")
def mysql_guessing(scene):
    guess_in_turn(scene, "mysql hydra", "mysql medusa", "mysql client")


@scenario("attack")
def postgres_guessing(scene):
    guess_in_turn(scene, "postgres hydra", "postgres medusa", "postgres client")


@scenario("attack")
def redis_guessing(scene):
    guess_in_turn(scene, "redis hydra", "redis client", "redis client")


@scenario("attack")
def guessing_within_connections(scene):
    """A script that keeps a few connections, and tries again after each refusal."""
    name, greeting, attempt = scene.in_turn(
        [
            ("redis", [], "AUTH {}"),
            ("imap", [["line"]], f"a LOGIN {USER} {{}}"),
            ("redis", [], "AUTH default {}"),
            ("imaps", [["line"]], f"a LOGIN {USER} {{}}"),
        ]
    )
    protocol, pause = "tls" if name == "imaps" else "tcp", ["wait", scene.around(0.01, 0.5)]
    with guessing(scene, name) as (pair, running):
        ends = protocol, scene.address(pair.client), scene.address(pair.server), pair.service.port
        sessions = []
        for _ in range(scene.randint(1, 4)):
            turns = [[["line", attempt.format(word)], pause] for word in guesses(scene)]
            sessions.append([0, *ends, greeting + [step for turn in turns for step in turn]])
        running.append(scene.play(pair.client, sessions))
