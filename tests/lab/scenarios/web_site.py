"""A mock web application with randomly drawn manners, and the one host that visits it."""

import shlex
import string
from pathlib import Path

from tests.lab import LAN, WAN
from tests.lab.actors.cast import start_web_application, start_web_client
from tests.lab.serving import make_certificate, write_lines

WORD_LISTS = Path("/usr/share/dirb/wordlists")
MAX_REQUESTS = 2000
CALM_RATE = 14  # new connections a second, which stay short of a flood


def ask(method, path, body=0, *, answer=None, delay=0, **headers):
    """A request for the web client. `answer` is a status and a size, if the site is not to say."""
    if answer:
        headers["Answer"] = f"{answer[0]} {answer[1]:07} {delay:06.3f}"
    return [method, path, headers, body]


def text(scene, least, most):
    return "".join(scene.choices(string.ascii_lowercase, k=scene.randint(least, most)))


def draw_manners(scene):
    return {
        "keep_alive": scene.choice([1, 100, 100, 1000, 1000, 100_000]),
        "padding": scene.whole(10, 700),
        "two_writes": scene.random() < 0.3,
        "tls_version": scene.choice(["TLSv1_2", "TLSv1_3", "TLSv1_3"]),
        "delay": scene.around(0.0005, 0.06),
        "unsteadiness": scene.uniform(0.05, 0.7),
        "jitter": scene.choice([0, 0, 0, 3, 8, 40]),
        "reflects": scene.random() < 0.4,
        "page_size": scene.whole(400, 15_000),
        "login_size": scene.whole(20, 9000),
        "missing_size": scene.whole(10, 6000),
        "missing_status": 404,
        "refusal": scene.choice([200, 200, 200, 302, 302, 401, 403]),
        "error_status": scene.choice([200, 200, 500]),
        "injectable": scene.random() < 0.5,
        "found": scene.choice([0, 0.01, 0.05]),
        "broken": scene.uniform(0, 0.1),
    }


class Site:
    """Half of the seeds use HTTPS. With a `label`, the visitor is an attacker."""

    def __init__(self, scene, label=None, *, plain=False, **manners):
        self.scene = scene
        self.tls = not plain and scene.in_turn([False, True, True, True, False, False])
        self.manners = draw_manners(scene) | manners
        self.visitor, server = map(scene.host, scene.sample([LAN, WAN], 2) if label else [LAN, WAN])
        usual = [443, 443, 443, 8443] if self.tls else [80, 80, 80, 8080]
        self.port = scene.choice([*usual, scene.choice([3000, 5000, scene.randint(1024, 30_000)])])
        self.scheme, self.address = "https" if self.tls else "http", scene.address(server)
        self.url = f"{scene.url(server, self.scheme)}:{self.port}"
        keys = self.tls and make_certificate(server, scene.choice(["ec", "ec", "rsa"]))
        self.server = start_web_application(
            server, port=self.port, certificate=keys, **self.manners
        )
        if label:
            scene.label(label, scene.address(self.visitor), self.address)

    def requests_at(self, rate):
        """How many requests fill most of the scene."""
        return min(MAX_REQUESTS, round(rate * self.scene.seconds * self.scene.uniform(0.5, 0.9)))

    def calm(self, rate):
        return min(rate, CALM_RATE) if self.manners["keep_alive"] == 1 else rate

    def word_file(self, words):
        return write_lines(self.visitor.folder / "words", *words)

    def run(self, command, route="", least=20):
        """Record a tool. Its exit status says little, so the server's log decides."""
        shell = "sh", "-c", f"cd && {shlex.join(shlex.split(command))}; true"
        self._record(lambda: self.scene.start(self.visitor, *shell), route, least)

    def play(self, jobs, connections=1, *, reuse=None, padding=(10, 700), route=""):
        """Record the scripted client. `reuse` is keep, close (by the server) or drop (by it)."""
        scene = self.scene
        order = {
            "protocol": "tls" if self.tls else "tcp",
            "target": (self.address, self.port),
            "reuse": reuse or scene.choice(["keep", "keep", "keep", "close", "drop"]),
            "padding": scene.whole(*padding),
            "two_writes": scene.random() < 0.25,
            "connections": connections,
            "jobs": jobs,
        }
        limit = max(scene.seconds, *(start for start, _ in jobs)) + 5
        least = min(20, len(jobs))
        self._record(lambda: start_web_client(self.visitor, limit, **order), route, least)

    def _record(self, start, route, least):
        with self.scene.recording() as running:
            running.append(start())
        seen = sum(line.startswith(route) for line in self.server.stdout.splitlines())
        if seen < least or self.server.stderr.count("Unhandled"):
            problem = f"the server saw {seen} of {least} {route} requests\n{self.server.stderr}"
            raise running[0].failure(problem)
