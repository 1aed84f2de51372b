"""The metrics server, against clients that ask too much, too slowly or too often."""

import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.lab import wait_until
from tests.paths import NIDSD
from tests.traffic import pcap, scan

REQUEST = b"GET /metrics HTTP/1.1\r\n"


class Served:
    """A replay that waits on its pipe, and serves meanwhile."""

    def __init__(self, process, port):
        self._process, self._port = process, port

    def connect(self):
        return socket.create_connection(("127.0.0.1", self._port), timeout=60)

    def ask(self, headers=b""):
        with self.connect() as client, client.makefile("rb") as answer:
            client.sendall(REQUEST + headers + b"\r\n")
            return int(answer.readline().split()[1])

    def has_alerted(self):
        """The server answers sooner, while the first batch still takes memory."""
        with suppress(ConnectionRefusedError), self.connect() as client:
            client.sendall(REQUEST + b"\r\n")
            with client.makefile() as answer:
                return 'nidsd_alerts_total{class="portscan",severity="1"} 1.0' in answer.read()
        return False

    def status(self, field):
        text = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+)", text)[1])


@pytest.fixture
def served():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = NIDSD, "--pcap", "-", "--metrics", f"127.0.0.1:{port}"
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(pcap(scan(ports=600)))
        process.stdin.flush()
        server = Served(process, port)
        wait_until(server.has_alerted, "the scan's alert", 90)
        yield server
    assert process.returncode == 0


def test_huge_requests_take_no_memory(served):
    before = served.status("VmHWM")
    with ExitStack() as clients:
        for _ in range(31):
            with suppress(ConnectionError):
                client = clients.enter_context(served.connect())
                client.sendall(REQUEST + (b"X: " + b"x" * 65_000 + b"\r\n") * 98)
        assert served.ask() == 200
        assert served.status("VmHWM") - before < 10_000  # kB
    assert served.ask(b"Cookie: " + b"x" * 4000 + b"\r\n") == 200
    assert served.ask(b"Cookie: " + b"x" * 9000 + b"\r\n") == 431


def test_a_client_that_drips_its_request_is_dropped(served):
    with served.connect() as client, pytest.raises(ConnectionError):
        for byte in REQUEST + b"X: " + b"x" * 100:
            client.sendall(bytes([byte]))
            time.sleep(0.25)


def test_a_crowd_is_answered_by_a_bounded_number_of_threads(served):
    before = served.status("Threads")
    with ExitStack() as clients, ThreadPoolExecutor(60) as crowd:
        idle = [clients.enter_context(served.connect()) for _ in range(40)]
        assert idle[0].recv(1) == b""
        answers = crowd.map(lambda _: (served.ask(), served.status("Threads")), range(300))
        statuses, threads = zip(*answers, strict=True)
    assert set(statuses) == {200}
    assert max(threads) - before < 48  # the unit allows 64 in all
