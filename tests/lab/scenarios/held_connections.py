"""Attacks: slowloris at services that are not web servers."""

import time

from tests.lab import LabError
from tests.lab.actors.cast import start_responder
from tests.lab.databases import start_redis
from tests.lab.mail_servers import start_mail_sink
from tests.lab.scenarios.credentials import two_hosts
from tests.lab.scenarios.scene import scenario
from tests.lab.servers import start_sshd

LEAST_HELD = 40


def start_victim(scene, server):
    """Returns its port."""
    name = scene.in_turn(["redis", "smtp", "ssh", "odd", "redis", "login"])
    if name == "redis":
        start_redis(server)
        return 6379
    if name == "smtp":
        start_mail_sink(server, "::" if scene.six else "0.0.0.0")
        return 25
    if name == "ssh":
        start_sshd(server)
        return 22
    start_responder(server)
    return scene.randint(1025, 30_000) if name == "odd" else scene.choice([389, 445, 1883, 5432])


def hold(scene, trickle):
    """`trickle` returns, for a port, the text that a connection sends now and then."""
    attacker, server = two_hosts(scene)
    port, period = start_victim(scene, server), scene.around(2, 12)
    ends = "tcp", scene.address(attacker), scene.address(server), port
    opening = [
        ["say", text] for text in scene.choice([[], ["GET /?1234 HTTP/1.1\r\n"]]) if port != 22
    ]
    count, sessions = scene.whole(130, 200 if port == 22 else 500), []
    ramp = scene.uniform(0.05, 0.4) * scene.seconds
    for number in range(count):
        steps = [["say", "SSH-2.0-"]] if port == 22 else list(opening)
        for _ in range(int(scene.seconds / period) + 1):
            steps += [["wait", period], ["say", trickle(port)]]
        sessions.append([ramp * number / count, *ends, steps])
    scene.label("dos", *ends[1:3])
    with scene.recording() as running:
        running.append(scene.play(attacker, sessions))
        time.sleep(0.75 * scene.seconds)
        held = server.run("ss", "--no-header", "--tcp", "state", "established").stdout.count("\n")
    if held < LEAST_HELD:
        raise LabError(f"the server held only {held} connections")


@scenario("attack")
def silent_held_connections(scene):
    hold(scene, lambda port: "")


@scenario("attack")
def trickling_held_connections(scene):
    def trickle(port):
        # sshd hangs up after a wrong line, and the mail server after a few unknown commands.
        ending = "\r\n" * (scene.number % 6 < 4 and port != 22)
        return f"{'NOOP' if port == 25 else 'X-a:'} {scene.whole(1, 5000)}{ending}"

    hold(scene, trickle)


@scenario("attack")
def slowloris_at_a_server_that_hangs_up(scene):
    """The tool takes it for a web server, gets errors, and opens its connections anew."""
    attacker, server = two_hosts(scene)
    port = start_victim(scene, server)
    ends = "tcp", scene.address(attacker), scene.address(server), port
    agent, count, pace = "x" * scene.whole(20, 150), scene.whole(150, 400), scene.around(1e-4, 5e-3)
    sessions = []
    for start in scene.beats(scene.around(8, 20)):
        for number in range(count):
            lines = f"GET /?{scene.whole(1, 2000)} HTTP/1.1", f"User-Agent: {agent}", "Host: lab"
            steps = [["say", f"{line}\r\n"] for line in lines]
            steps += [["wait", scene.in_turn([0.01, 5, 0.1])], ["say", "X-a: 1\r\n"]]
            sessions.append([start + number * pace, *ends, steps])
    scene.label("dos", *ends[1:3], scored="no")  # too few to do harm, but it is no guessing
    with scene.recording() as running:
        running.append(scene.play(attacker, sessions))
