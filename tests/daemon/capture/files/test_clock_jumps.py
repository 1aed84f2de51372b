"""Stamps that jump to and fro by more than a century, thousands of times."""

import pytest

from tests.running import read_rows
from tests.traffic import CLIENT, SERVER, START, pcap, scan, udp

EARLY, LATE = 1000 - START, 4_294_000_000 - START
JUMPS = [udp(at + n, CLIENT, SERVER) for at in (EARLY, LATE) for n in range(4)] * 2500


@pytest.mark.parametrize("files", [1, 2])
def test_all_is_read_and_a_later_scan_has_its_own_time(nidsd, save, tmp_path, files):
    inputs = [save(pcap([*JUMPS, *scan()])), save(pcap([udp(EARLY, SERVER, CLIENT)]), "other")]
    outputs = "--flows", tmp_path / "flows.csv", "--report", tmp_path / "report.html"
    result = nidsd(*(f"--pcap={path}" for path in inputs[:files]), *outputs)
    assert result.status == 0
    (alert,) = result.alerts
    assert (alert["src_ip"], alert["timestamp"][:10]) == ("10.0.0.66", "2023-11-14")
    rows = [row for row in read_rows((tmp_path / "flows.csv").read_text()) if row["ip_prot"] == 17]
    assert sum(row["fwd_pkt_cnt"] + row["bwd_pkt_cnt"] for row in rows) == len(JUMPS) + files - 1
    assert len(rows) == 2501, "each silence ends the flow"
