"""The second thread changes speed and nothing else."""

import os

import pytest

from nidsd.daemon.config.schema import Config
from tests.paths import DEMO
from tests.traffic import SERVER, in_order, pcap, scan, tcp


@pytest.mark.parametrize("batch_size", [70, 960])
def test_one_thread_and_two_give_the_same_output(nidsd, save, tmp_path, batch_size):
    flood = [tcp(n / 1000, f"11.0.{n // 250}.{n % 250}:5", SERVER, "S") for n in range(20_000)]
    capture, rows = (
        save(pcap(in_order(flood, scan(at=7, target="10.0.0.3")))),
        tmp_path / "flows.csv",
    )

    def output(*options):
        result = nidsd("--pcap", capture, "--flows", rows, "--flow-verdicts", *options)
        assert len(result.alerts) == 2
        return result.stdout, rows.read_bytes()

    assert output("--threads", 2, "--batch-size", batch_size) == output("--threads", 1)


def test_a_fault_on_the_second_thread_is_a_failure(nidsd):
    result = nidsd("--pcap", DEMO, "--alerts", "/dev/full", "--threads", 2)
    assert "No space left" in result.complaint()


@pytest.mark.parametrize(
    ("settings", "cores", "threads"),
    [
        ({"iface": ["eth0"]}, 4, 2),
        ({"iface": ["eth0"]}, 1, 1),
        ({"pcap": ["a"]}, 4, 1),
        ({"pcap": ["a"], "flows": "b"}, 4, 2),
        ({"pcap": ["a"], "report": "b"}, 4, 1),
        ({"pcap": ["a"], "threads": 2}, 1, 2),
    ],
)
def test_the_second_thread_is_for_live_capture_and_for_flow_files(
    monkeypatch, settings, cores, threads
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
    assert Config(**settings).thread_count == threads
