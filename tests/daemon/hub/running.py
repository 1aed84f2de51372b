"""A real NATS server and a real hub, on loopback."""

import asyncio
import json
import os
import re
import socket
import sqlite3
import subprocess
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from nidsd.daemon.config.schema import Config
from nidsd.daemon.outputs.publish.broker import Broker
from tests.lab.process import Process
from tests.lab.sensor import total
from tests.paths import NIDSD, ROOT
from tests.running import run_program


def start(folder, *command, time_limit=300):
    place = Path(tempfile.mkdtemp(dir=folder))
    command = list(map(str, command))
    return Process(command, launcher=[], folder=place, time_limit=time_limit, env=os.environ)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def query(state, statement, *values):
    with closing(sqlite3.connect(f"file:{state}/nidsd.db?mode=ro", uri=True)) as connection:
        return connection.execute(statement, values).fetchall()


def status_of(state, *options):
    result = run_program("status", "--state", state, "--json", *options)
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


class Server:
    """With the shipped configuration, as fleet.sh fills it in."""

    def __init__(self, folder, *sensors, host="127.0.0.1", launch=None):
        self.folder, self.port = folder / "nats", free_port()
        self._launch = launch or (lambda *command: start(folder, *command))
        self._place = {"NATS_FOLDER": self.folder, "NATS_PORT": self.port, "NATS_LISTEN": host}
        self.folder.mkdir()
        self.admit("init", host)
        self.admit("add", *sensors)
        self.start()

    def admit(self, *arguments):
        env = os.environ | {name: str(value) for name, value in self._place.items()}
        command = ROOT / "deploy/nats/fleet.sh", *arguments
        subprocess.run(command, cwd=self.folder, env=env, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.process = self._launch("nats-server", "-c", self.folder / "nats-server.conf")
        self.process.wait_for(lambda: "Server is ready" in self.process.stderr, "the server")

    def settings(self, name):
        lines = (self.folder / f"{name}.join").read_text().partition("-----")[0]
        return tomllib.loads(lines) | {"nats_ca": str(self.folder / "certificate.pem")}

    def flags(self, name):
        pairs = self.settings(name).items()
        return [word for key, value in pairs for word in ("--" + key.replace("_", "-"), value)]

    def connected(self, name):
        setting = "nats" if name == "hub" else "publish"
        return Broker(Config(**self.settings(name)), setting).connected(name)

    def send(self, name, *payloads, headers=None):
        async def publish():
            async with self.connected(name) as client:
                for payload in payloads:
                    await client.jetstream().publish(f"nidsd.{name}", payload, headers=headers)

        asyncio.run(publish())


class Hub:
    """It is reading the stream by the time it is made."""

    def __init__(self, server, state, *options, launch=None):
        self.state, self._options = state, [*server.flags("hub"), "--state", state, *options]
        self._launch = launch or (lambda *command: start(state.parent, *command))
        self.start()

    def start(self):
        self.process = self._launch(NIDSD, "hub", *self._options, "--metrics", "127.0.0.1:0")
        self.process.wait_for(lambda: "reading from" in self.process.stderr, "the hub", 60)

    def samples(self):
        url = re.search(r"metrics at (\S+)", self.process.stderr)[1]
        with build_opener(ProxyHandler({})).open(url, timeout=30) as answer:
            families = text_string_to_metric_families(answer.read().decode())
            return [sample for family in families for sample in family.samples]

    def metric(self, name, /, **labels):
        return total(self.samples(), name, **labels)

    def wait_for(self, count, rows, timeout=60):
        def is_there():
            return query(self.state, f"SELECT count(*) FROM {rows}") == [(count,)]

        self.process.wait_for(is_there, f"{count} {rows}", timeout)
