"""No command writes over what it should keep, and one that cannot start changes nothing."""

import gzip
import os
import shutil
import socket
import subprocess

import pytest

from nidsd.models.model_file import shipped_models
from tests.paths import NIDSD
from tests.running import run_program
from tests.traffic import conversation, pcap, pcapng, scan

CAPTURE = pcap(conversation())


@pytest.fixture
def folder(nidsd, save, tmp_path, monkeypatch):
    """The working folder of an analyst."""
    monkeypatch.chdir(tmp_path)
    save(CAPTURE, "in.pcap")
    save(CAPTURE, "day/one.pcap")
    save(CAPTURE, "other.pcap")
    save(gzip.compress(pcapng(conversation())), "dump07")
    save("snoop\0\0\0", "solaris.cap")
    save("batch_size = 7\n", "nidsd.conf")
    save("batch_size = 7\n", "spare.toml")
    save("file,label\nin.pcap,benign\n", "labels.csv")
    save("earlier rows\n", "old.csv")
    shutil.copy(shipped_models()["gateway"], "site.model")
    os.link("nidsd.conf", "twin")
    (tmp_path / "tables").mkdir()
    assert nidsd("--pcap", "in.pcap", "--flows", "tables/classes.csv").status == 0
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("-r in.pcap --config nidsd.conf --flows nidsd.conf", "also an input"),
        ("-r in.pcap --config nidsd.conf --alerts twin", "also an input"),
        ("-r in.pcap --flows spare.toml", "settings"),
        ("-r in.pcap --report other.pcap", "a capture"),
        ("-r in.pcap --leads dump07", "a capture"),
        ("-r in.pcap --alerts solaris.cap", "a capture"),
        ("-r in.pcap --flows site.model", "a model"),
        ("--flow-labels labels.csv --flows labels.csv", "also an input"),
        ("-r in.pcap --flows old.csv --report old.csv", "given to --flows"),
        ("-r in.pcap --flows old.csv --report gone/page.html", "folder is missing"),
        ("-r in.pcap --flows rows.xlsx", ".csv, .jsonl or .parquet"),
        ("-r in.pcap --report -", "share standard output"),
        ("calibrate -r day --out day/one.pcap", "a capture"),
        ("calibrate -r day --config nidsd.conf --out nidsd.conf", "also an input"),
        ("calibrate -r day --model site.model --out site.model", "also an input"),
        ("calibrate -r day --out -", "a file of its own"),
        ("train labels.csv --out in.pcap", "a capture"),
        ("train tables --out tables/classes.csv", "also an input"),
        ("train tables --from site.model --out site.model", "also an input"),
        ("train tables --report -", "takes a folder"),
        ("search tables --out dump07", "a capture"),
        ("evaluate tables --report tables", "also an input"),
        ("predict tables --model lycos78 --out tables/classes.csv", "also an input"),
        ("predict tables --model lycos78 --out other.pcap", "a capture"),
    ],
)
def test_an_output_that_would_destroy_something_is_refused(nidsd, folder, command, cause):
    before = contents(folder)
    assert cause in nidsd(*command.split()).complaint(2)
    assert contents(folder) == before


def test_standard_input_and_output_count_as_the_files_behind_them(folder):
    with (folder / "in.pcap").open("rb") as capture:
        result = run_program("--pcap", "-", "--alerts", "in.pcap", stdin=capture)
    assert "also an input" in result.complaint(2)
    with (folder / "in.pcap").open("ab") as capture:
        assert subprocess.run([NIDSD, "-r", "in.pcap"], stdout=capture, timeout=120).returncode == 2
    assert (folder / "in.pcap").read_bytes() == CAPTURE


def test_a_run_whose_port_is_taken_changes_nothing(nidsd, folder):
    before = contents(folder)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        metrics = f"127.0.0.1:{taken.getsockname()[1]}"
        outputs = "--flows", "old.csv", "--alerts", "new.json"
        assert "in use" in nidsd("-r", "in.pcap", "--metrics", metrics, *outputs).complaint()
    assert contents(folder) == before


def test_an_output_that_cannot_be_opened_leaves_no_other_behind(nidsd, folder):
    os.mkfifo("unread")
    before = contents(folder)
    outputs = "--alerts", "new.json", "--leads", "unread", "--flows", "old.csv"
    assert "unread" in nidsd("-r", "in.pcap", *outputs).complaint()
    assert contents(folder) == before


def test_outputs_may_lie_among_the_captures_and_be_made_again(nidsd, folder):
    for _ in range(2):
        assert (
            nidsd("-r", "day", "--flows", "day/rows.csv", "--report", "day/page.html").status == 0
        )
        assert nidsd("calibrate", "-r", "day", "--out", "day/site.safetensors").status == 0


def test_a_dash_is_standard_output_and_never_a_file(nidsd, save, folder):
    page = nidsd("-r", save(pcap(scan())), "--report", "-", "--alerts", "alerts.json").stdout
    assert "1 incident" in page
    rows = nidsd("predict", "tables", "--model", "lycos78", "--out", "-").stdout
    assert rows.startswith("row,class,score")
    assert not (folder / "-").exists()
