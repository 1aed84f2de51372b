"""The second thread changes speed and nothing else."""

import pytest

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
