"""A real `nidsd console` on loopback, and a Chromium that can reach nothing else."""

import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from tests import household
from tests.paths import NIDSD
from tests.running import run_program

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"


class Answer(NamedTuple):
    status: int
    headers: object
    text: str


class Console(NamedTuple):
    process: subprocess.Popen
    folder: Path
    port: int
    token: str

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def link(self):
        return f"{self.origin}/?token={self.token}"

    def ask(self, path, form=None, **headers):
        """With these headers alone."""
        method, body = ("GET", None) if form is None else ("POST", urlencode(form))
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read().decode(errors="replace"))

    def as_owner(self, path, form=None, **headers):
        return self.ask(path, form, Authorization=f"Bearer {self.token}", **headers)


@contextmanager
def console_on(folder, stdout=subprocess.PIPE):
    command = NIDSD, "console", "--state", folder, "--listen", "127.0.0.1:0"
    with subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            port = re.search(r"127\.0\.0\.1:(\d+)", line)
            assert port, line
            token = (folder / "console-token").read_text().strip()
            assert token not in line
            yield Console(process, folder, int(port[1]), token)
        finally:
            process.kill()


def replay_household(folder, *more):
    capture = folder.with_suffix(".pcap")
    capture.write_bytes(household.capture(*more))
    result = run_program("--pcap", capture, "--state", folder)
    assert result.status == 0, result.stderr
    return folder


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright  # the benchmark runs without it

    with sync_playwright() as driver:
        program = shutil.which("chromium")
        with closing(driver.chromium.launch(executable_path=program, args=LOOPBACK_ONLY)) as one:
            yield one
