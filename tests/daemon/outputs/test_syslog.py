"""Syslog daemons of both kinds."""

import socket

import pytest

from tests.lab.office import NEEDS
from tests.paths import DEMO
from tests.running import records_in


def listener(path, kind):
    path.unlink(missing_ok=True)
    server = socket.socket(socket.AF_UNIX, kind)
    server.bind(str(path))
    server.settimeout(30)
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server


def record_in(message):
    (record,) = records_in(message.decode().partition("]: ")[2])
    return record


def first_record(server):
    if server.type == socket.SOCK_DGRAM:
        return record_in(server.recv(65536))
    with server.accept()[0] as connection, connection.makefile("rb") as lines:
        return record_in(lines.readline())


def test_a_stream_gets_a_line_for_each_record(nidsd, tmp_path):
    with listener(tmp_path / "log", socket.SOCK_STREAM) as server:
        result = nidsd("--pcap", DEMO, "--syslog", tmp_path / "log")
        assert result.status == 0, result.stderr
        with server.accept()[0] as connection, connection.makefile("rb") as lines:
            assert [record_in(line) for line in lines] == result.records
    assert len(result.records) > 1


@pytest.mark.needs(*NEEDS)
def test_no_alert_is_lost_when_the_daemon_restarts_or_is_replaced(office):
    path = office.gateway.folder / "log"
    sensor = office.watch("--syslog", path)
    for kind in (socket.SOCK_STREAM, socket.SOCK_STREAM, socket.SOCK_DGRAM, socket.SOCK_STREAM):
        with listener(path, kind) as server:
            scanner = office.scan()
            assert first_record(server)["src_ip"] == scanner
    assert "capture goes on" not in sensor.process.stderr
