"""The real program, against services on loopback that are slow, choosy or away."""

import hashlib
import json
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from nidsd.daemon.outputs.notify import backlog
from nidsd.daemon.outputs.notify.messages import Notice, Offers, wordings
from nidsd.daemon.outputs.notify.outcome import Result
from nidsd.daemon.outputs.notify.service import Service
from tests.deploy.mail_sink import Session
from tests.lab import wait_until
from tests.paths import NIDSD
from tests.traffic import CLIENT, SERVER, in_order, pcap, scan, udp
from tests.webhook import SECRET

PCAP_HEADER = 24


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.tried.append(message)
        if (status := self.server.answer(message)) == 200:
            self.server.taken.append(message)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(SECRET.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def web():
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        server.tried, server.taken, server.answer = [], [], lambda message: 200
        server.place = f"user:{SECRET}@127.0.0.1:{server.server_port}"
        server.url = f"json://{server.place}/{SECRET}"
        yield server


class Run:
    """A replay from a pipe, which goes on until it is ended."""

    def __init__(self, process):
        self._process, self._time = process, 0
        process.stdin.write(pcap([]))

    def scan(self, source, target="10.0.0.2"):
        packets = [*scan(self._time, source, target), udp(self._time + 9, CLIENT, SERVER)]
        self._process.stdin.write(pcap(packets)[PCAP_HEADER:])
        self._time += 400

    def end(self):
        log = self._process.communicate(timeout=60)[1].decode()
        assert SECRET not in log
        return log


@contextmanager
def running(url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([NIDSD, "-r", "-", "--notify", url], bufsize=0, **pipes) as process:
        yield Run(process)


def test_a_bad_recipient_costs_a_good_one_no_second_copy(web):
    web.answer = lambda message: 200 if message["topic"] == "good" else 403
    with running(f"ntfy://{web.place}/good/{SECRET}?mode=private") as run:
        run.scan("10.0.0.66")
        wait_until(lambda: len(web.tried) == 2, "both topics", 60)
        log = run.end()
    assert len(web.taken) == 1
    assert "HTTP 403 Forbidden, for some of its recipients; gave up on 1 alert (1 so far)" in log
    assert "0 messages sent; 1 alert given up" in log


def test_a_server_that_takes_over_four_seconds_gets_one_copy(web, nidsd, save):
    web.answer = lambda message: time.sleep(4.3) or 200
    assert "1 message sent\n" in nidsd("-r", save(pcap(scan())), "--notify", web.url).stderr
    assert len(web.tried) == 1


def test_a_refused_message_holds_up_no_other(web):
    web.answer = lambda message: 400 if "10.0.0.66" in message["message"] else 200
    with running(web.url) as run:
        run.scan("10.0.0.66")
        wait_until(lambda: web.tried, "the first try", 60)
        run.scan("10.0.7.77", "10.0.9.3")
        wait_until(lambda: web.taken, "the second alert", 20)
        assert "HTTP 400 Bad Request" in run.end()
    assert "10.0.7.77" in web.taken[0]["title"]


def test_a_message_that_is_refused_for_a_name_ends_as_a_count(web, nidsd, save, tmp_path):
    web.answer = lambda message: 400 if "10.0.0.66" in message["message"] else 200
    for packets in scan(), [], [], []:
        nidsd("-r", save(pcap(packets)), "--notify", web.url, "--state", tmp_path / "state")
    assert len(web.tried) == 3
    assert [one["message"] for one in web.taken] == ["1 alert, up to severity 1. See nidsd status."]


def test_a_new_source_is_named_soon_after_another_has_used_up_the_burst(web):
    with running(web.url) as run:
        for number in range(10):
            run.scan("10.0.0.66", f"10.{number}.0.2")
            wait_until(lambda n=number: len(web.taken) > min(n, 4), "a message", 60)
        run.scan("10.0.7.77", "10.77.0.3")
        wait_until(lambda: len(web.taken) == 6, "the real one", 30)
        run.end()
    assert "10.0.7.77" in web.taken[5]["message"].splitlines()[0]


def test_a_digest_fits_pushover_and_names_every_source(web, nidsd, save, tmp_path, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 1024)
    monkeypatch.setattr(backlog, "GATHERING_SECONDS", 99)
    sources = [f"192.168.{100 + n}.100" for n in range(20)]
    scans = (scan(n, source, f"172.{n}.100.100") for n, source in enumerate(sources))
    nidsd("-r", save(pcap(in_order(*scans))), "--notify", web.url, "--state", tmp_path / "state")
    (message,) = web.taken
    assert len(message["message"]) <= 1024
    assert [source for source in sources if source not in message["message"]] == []


@pytest.mark.parametrize(
    "url",
    [
        f"pover://{'u' * 30}@{'t' * 30}",
        "ntfy://127.0.0.1/topic",
        "tgram://123456789:abcdefg_hijklmnop/100",
        f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551230001",
    ],
)
@pytest.mark.parametrize("count", [1, 5, 200])
def test_what_each_plugin_would_send_is_whole_and_within_its_limits(url, count, monkeypatch):
    service, sent = Service(url, 1), []
    (plugin,) = service._plugins
    monkeypatch.setattr(plugin, "send", lambda **message: sent.append(message) or True)
    notices = [
        Notice("a" * 12, 1, "2026-01-01 00:00:00", "ü " * 150, "語" * 300, 1, "", f"s{n}", "::1")
        for n in range(count)
    ]
    title, body = next(one for one in wordings(notices, "home", Offers(True)) if service.fits(*one))
    assert service.send(title, body)
    (message,) = sent
    assert len(message["body"].encode()) <= plugin.body_maxlen
    assert len(message["title"]) <= plugin.title_maxlen
    assert body.split()[-1].strip(".") in message["body"][-20:]


def test_an_outbox_of_0_2_0_is_sent(web, nidsd, save, tmp_path):
    old = [["2982a0bcdde1", 1, "2026-12-31 07:07:21", "port scan from a to b", "9 ports.", 1, ""]]
    key = hashlib.sha256(web.url.encode()).hexdigest()[:8]
    (tmp_path / f"outbox-{key}.json").write_text(json.dumps(old))
    nidsd("-r", save(pcap([])), "--notify", web.url, "--state", tmp_path)
    assert [one["title"].partition(": ")[2] for one in web.taken] == ["port scan from a to b"]


@pytest.mark.parametrize(
    ("status", "result"),
    [(413, "REFUSED"), (401, "UNAVAILABLE"), (503, "UNAVAILABLE"), (504, "UNKNOWN")],
)
def test_a_status_says_whether_a_retry_is_safe(web, status, result):
    web.answer = lambda message: status
    outcome = Service(web.url, 1).send("a", "b")
    assert (outcome.result.name, outcome.cause[:8]) == (result, f"HTTP {status}")


def test_a_service_that_is_not_reached_is_told_from_one_that_does_not_answer(web):
    with socket.create_server(("127.0.0.1", 0)) as mute, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        late, away = (f"127.0.0.1:{one.getsockname()[1]}" for one in (mute, closed))
        mail = "?from=a@example.org&to=b@example.org&cto=0.2"
        for url, result, cause in (
            (f"json://{away}", Result.UNREACHABLE, "connection refused"),
            (f"mailto://{away}{mail}", Result.UNREACHABLE, "connection refused"),
            (f"mailto://{late}{mail}", Result.UNREACHABLE, "it did not answer in time"),
            (f"jsons://{late}?cto=0.2", Result.UNREACHABLE, "it did not answer in time"),
            (f"json://{late}?rto=0.2", Result.UNKNOWN, "it did not answer in time"),
        ):
            assert Service(url, 1).send("a", "b") == (result, cause), url


@pytest.mark.parametrize(("code", "result"), [(550, Result.PARTIAL), (451, Result.UNKNOWN)])
def test_a_mail_server_that_refuses_one_of_two_recipients(code, result):
    class Choosy(Session):
        def setup(self):
            super().setup()
            self.rfile = self.commands(self.rfile)

        def commands(self, lines):
            for line in lines:
                if line.lower().startswith(b"rcpt to:<bad"):
                    self.wfile.write(f"{code} no {SECRET}\r\n".encode())
                else:
                    yield line.upper()

    with serving(socketserver.TCPServer(("127.0.0.1", 0), Choosy)) as server:
        place, to = f"127.0.0.1:{server.server_address[1]}", "good@example.org,bad@example.org"
        outcome = Service(f"mailto://{place}?from=a@example.org&to={to}", 1).send("a", "b")
    assert outcome == (result, f"SMTP {code}, for some of its recipients")
