"""The shipped logrotate file, under logrotate itself."""

import gzip
import subprocess

import pyarrow.parquet
import pytest

from tests.lab import Lab, wait_until
from tests.lab.office import NEEDS, ONLY_PROBES, Office
from tests.paths import ROOT

pytestmark = pytest.mark.needs("root", "logrotate")

PLAIN = "alerts.json", "leads.json", "a.log", "flows.csv", "flows.jsonl", "flows.ndjson"
WHOLE = "flows.csv.gz", "flows.jsonl.zst", "flows.csv.xz", "flows.csv.bz2", "flows.parquet"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir(mode=0o750)
    return tmp_path / "logs"


def rotate(logs, reload="true"):
    text = (ROOT / "deploy/logrotate").read_text().replace("/var/log/nidsd", str(logs))
    text = text.replace("su nidsd nidsd", "su root root")
    config = logs.with_name("logrotate.conf")
    config.write_text(text.replace("systemctl try-reload-or-restart nidsd.service", reload))
    config.chmod(0o644)
    command = "logrotate", "--force", "--state", logs.with_name("state"), config
    subprocess.run(command, check=True)


def test_every_output_is_rotated_and_no_rotated_file_is(logs):
    for _ in range(3):
        for name in (*PLAIN, *WHOLE):
            (logs / name).write_text("a line\n")
        rotate(logs)
    expected = {name + ending for name in PLAIN for ending in (".1", ".2.gz", ".3.gz")}
    expected |= {name + ending for name in WHOLE for ending in (".1", ".2", ".3")}
    assert {path.name for path in logs.iterdir()} == expected


def rows_in_gzip(path):
    return gzip.decompress(path.read_bytes()).count(b"\n") - 1


def rows_in_parquet(path):
    return pyarrow.parquet.read_table(path).num_rows


@pytest.mark.needs(*NEEDS)
@pytest.mark.parametrize(
    ("name", "rows_in"), [("flows.csv.gz", rows_in_gzip), ("flows.parquet", rows_in_parquet)]
)
def test_a_compressed_flow_file_is_whole_after_rotation(logs, name, rows_in):
    with Lab() as lab:
        office = Office(lab)
        sensor = office.watch(*ONLY_PROBES, "--flows", logs / name, "--max-flows", 16)
        office.probe(100)
        sensor.wait_for_metric("nidsd_output_lines_total", 84, output="flows")
        rotate(logs, f"kill -HUP {sensor.process.pid}")
        wait_until((logs / name).exists, "a new file")
        sensor.stop()
    assert [rows_in(logs / f"{name}.1"), rows_in(logs / name)] == [84, 16]
