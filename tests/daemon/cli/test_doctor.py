import socket

import pytest

from tests.lab import LAN
from tests.lab.office import NEEDS
from tests.paths import DEMO, NIDSD


def problems(text):
    return [line for line in text.splitlines() if line.startswith("PROBLEM")]


def test_a_sound_setup_passes(nidsd, tmp_path):
    result = nidsd("doctor", "--pcap", DEMO, "--alerts", tmp_path / "alerts")
    assert (result.status, problems(result.stdout)) == (0, [])
    assert not (tmp_path / "alerts").exists()


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--max-flows", "3"], "--max-flows: Input should be greater"),
        (["--model", "gatewy"], "the shipped models are gateway, lycos78"),
        (["--suppress", "class=worm"], "the classes are"),
        (["--alerts", "/nonexistent/alerts"], "install -d"),
        (["--filter", "prot 80"], "pcap-filter(7)"),
        (["--syslog", "/nonexistent"], "start the journal"),
    ],
)
def test_each_problem_comes_with_its_cure(nidsd, options, advice):
    result = nidsd("doctor", "--pcap", DEMO, *options)
    (problem,) = problems(result.stdout)
    assert result.status == 1
    assert advice in problem


def test_a_port_that_another_program_holds(nidsd):
    with socket.create_server(("127.0.0.1", 0)) as other:
        result = nidsd("doctor", "--pcap", DEMO, "--metrics", f"127.0.0.1:{other.getsockname()[1]}")
    assert "choose another" in problems(result.stdout)[0]


@pytest.mark.needs(*NEEDS)
def test_interfaces_are_checked_beside_a_running_daemon(office):
    office.watch()
    office.gateway.ip("link set wan0 down")
    names = "--iface", LAN.interface, "--iface", "wan0", "--iface", "eth9"
    report = office.gateway.run(NIDSD, "doctor", *names, check=False).stdout
    down, absent = problems(report)
    assert "ip link set wan0 up" in down
    assert "eth9: no such interface (there are: lo, " in absent
    assert "served by a healthy nidsd" in report


@pytest.mark.parametrize("kind", [socket.SOCK_DGRAM, socket.SOCK_STREAM])
def test_syslog_may_listen_on_either_kind_of_socket(nidsd, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX, kind) as listener:
        listener.bind("log")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        assert "log is listening" in nidsd("doctor", "--pcap", DEMO, "--syslog", "log").stdout
