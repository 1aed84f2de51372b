"""A replay that a signal ends is whole as far as it goes, and says that it is no more."""

import gzip
import signal
import subprocess

import pyarrow.parquet
import pytest

from tests.lab import wait_until
from tests.paths import NIDSD
from tests.running import read_rows, records_in
from tests.traffic import CLIENT, SERVER, pcap, scan, udp

CAPTURE = pcap([*scan(), udp(9, CLIENT, SERVER)])


def alerted(folder, *options, under=()):
    """nidsd on a pipe that stays open, once it has raised its alert."""
    alerts = folder / "alerts"
    command = [*under, NIDSD, "--pcap", "-", "--alerts", alerts, *options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(command, bufsize=0, **pipes)
    process.stdin.write(CAPTURE)
    wait_until(lambda: alerts.exists() and alerts.read_text(), "the alert", 60)
    return process


@pytest.mark.parametrize(
    ("number", "name"),
    [(signal.SIGTERM, "rows.parquet"), (signal.SIGINT, "rows.csv"), (signal.SIGHUP, "rows.csv.gz")],
)
def test_outputs_are_whole_and_the_summary_and_report_say_where_it_stopped(tmp_path, number, name):
    rows, page = tmp_path / name, tmp_path / "page.html"
    options = "--flows", rows, "--report", page
    with alerted(tmp_path, *options, under=["env", "--default-signal"]) as process:
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        last_words = process.stderr.read().decode().splitlines()[-1]
    for text in (last_words, page.read_text()):
        assert f"incomplete: stopped by {number.name} after 601 packets, at 20" in text
    if name.endswith("parquet"):
        written = pyarrow.parquet.read_table(rows).to_pylist()
    else:
        unpack = gzip.decompress if name.endswith("gz") else bytes
        written = read_rows(unpack(rows.read_bytes()).decode())
    assert (len(written), written[-1]["ip_prot"]) == (301, 17)
    assert records_in((tmp_path / "alerts").read_text())[-1]["nidsd"]["state"] == "end"


def test_under_nohup_a_hang_up_ends_nothing(tmp_path):
    with alerted(tmp_path, under=["nohup"]) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate(timeout=60)
    assert process.returncode == 0
