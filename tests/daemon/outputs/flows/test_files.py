"""The layouts, formats and added columns of flow files."""

import csv
import json
import os
import subprocess
import time
from pathlib import Path

import pyarrow.parquet
import pytest
from communityid import CommunityID, FlowTuple
from xopen import xopen

from tests.paths import DEMO, NIDSD, PEERS, SHARED
from tests.running import pick, read_rows
from tests.traffic import CLIENT, SERVER, conversation, icmp, in_order, pcap, scan, tcp, udp

UP, DOWN = (CLIENT, SERVER), (SERVER, CLIENT)
THEIR_PROGRAM = PEERS / "cicflowmeter"


@pytest.fixture(autouse=True)
def two_hours_east(monkeypatch):
    monkeypatch.setenv("TZ", "EET-2")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.needs("shared")
@pytest.mark.parametrize(("layout", "first"), [("cic", "Flow ID,"), ("cicflowmeter", "src_ip,")])
def test_the_columns_are_theirs(flows, layout, first):
    lines = map(str.strip, (SHARED / "contracts.md").read_text().splitlines())
    header = next(line for line in lines if line.startswith(first))
    assert list(flows(DEMO, "--flow-format", layout)[0]) == header.split(",")


def test_the_java_layout_by_hand(flows):
    packets = [
        tcp(0, *UP, "PA", 10, window=7),
        tcp(2, *DOWN, "A", 40, window=8),
        tcp(3, *DOWN, "A", 20, window=9),
    ]
    (row,) = flows(pcap(packets), "--flow-format", "cic")
    expected = {
        "Flow ID": "10.0.0.1-10.0.0.2-40000-80-6",
        "Timestamp": "15/11/2023 12:13:20 AM",
        "Flow Duration": 3e6,
        "Bwd Packet Length Min": 20,
        "Packet Length Mean": pytest.approx(70 / 3),
        "Bwd Packet Length Std": pytest.approx(200**0.5),
        "Bwd Header Length": 40,
        "Bwd Init Win Bytes": 8,
        "Fwd Act Data Pkts": 1,
        "Subflow Bwd Bytes": 30,
        "Label": "NeedManualLabel",
    }
    assert {name: row[name] for name in expected} == expected


def talk(number):
    """A short flow with no FIN, in frames that need no padding."""
    ends = f"10.0.1.{number}:5000", "10.0.0.2:443"
    make = (lambda *parts: udp(*parts[:3], parts[4])) if number % 2 else tcp
    steps = [
        (0, "S", 0),
        (1, "SA", 0),
        (0, "PA", 517),
        *[(1, "A", 1400)] * 5,
        (0, "AU", 30),
        (0, "PAEC", 9),
    ]
    packets = []
    for step, (back, flags, size) in enumerate(steps[: 5 + number]):
        at = number / 1000 + step * 0.013 + step**2 * 0.0007 + 6 * (step > 8)
        packets.append(make(at, *ends[:: -1 if back else 1], flags, size + number % 2 * 20))
    return packets


@pytest.mark.needs("tcpdump", str(THEIR_PROGRAM))
def test_every_column_equals_cicflowmeters_own(flows, save, tmp_path):
    differ_on_purpose = {
        "cwr_flag_count": "theirs holds the forward URG count",
        **{
            f"{state}_{statistic}": "theirs is always 0"
            for state in ("active", "idle")
            for statistic in ("max", "min", "mean")
        },
    }
    talks = [talk(number) for number in range(1, 9)]
    folder = save(pcap(in_order(*talks)), "in/talks.pcap").parent
    subprocess.run([THEIR_PROGRAM, "-d", folder, "-c", tmp_path / "out"], check=True, timeout=120)
    (output,) = (tmp_path / "out").iterdir()
    theirs = {row["src_ip"]: row for row in read_rows(output.read_text())}
    doubled = in_order(*([packets[0], *packets] for packets in talks))
    ours = flows(pcap(doubled), "--flow-format", "cicflowmeter")
    assert len(ours) == len(theirs) == 8
    different = {
        name
        for row in ours
        for name, value in theirs[row["src_ip"]].items()
        if row[name] != (value if isinstance(value, str) else pytest.approx(value, 1e-6, 1e-9))
    }
    assert different == set(differ_on_purpose)


@pytest.mark.parametrize("layout", ["lycos", "cic", "cicflowmeter"])
@pytest.mark.parametrize(
    "name", ["f.jsonl", "f.json.zst", "f.csv.gz", "F.CSV.XZ", "f.csv.bz2", "f.parquet"]
)
def test_the_ending_chooses_the_format_and_the_values_stay(
    nidsd, flows, save, tmp_path, layout, name
):
    capture = save(pcap([*conversation(), icmp(1, "[::1]:0", "[::2]:0")]))
    options = "--flow-format", layout, "--flow-verdicts"
    assert nidsd("--pcap", capture, "--flows", tmp_path / name, *options).status == 0
    if name.endswith("parquet"):
        rows = pyarrow.parquet.read_table(tmp_path / name).to_pylist()
    else:
        with xopen(tmp_path / name, threads=0) as file:
            rows = list(map(json.loads, file)) if "json" in name else read_rows(file.read())
    assert rows == flows(capture, *options)
    assert not (tmp_path / name).stat().st_mode & 0o007


@pytest.mark.parametrize("model", ["gateway", "lycos78"])
def test_verdicts_add_columns_and_change_nothing_else(nidsd, flows, model):
    plain, judged = (
        flows(DEMO, "--model", model, *more)
        for more in ([], ["--flow-verdicts", "--batch-size", 7])
    )
    assert sorted(tuple(row.values())[:-3] for row in judged) == sorted(
        tuple(row.values()) for row in plain
    )
    assert (
        nidsd("--pcap", DEMO, "--model", model, "--flow-verdicts").stdout
        == nidsd("--pcap", DEMO, "--model", model).stdout
    )
    assert all(row["verdict"] == "benign" or row["score"] >= 0.7 for row in judged)


def test_each_row_has_its_own_verdict_and_community_id(flows):
    packets = in_order(scan(), conversation(0.3), [icmp(0.4, "10.0.0.9:0", "10.0.0.3:0", 3, 1)])
    rows = flows(pcap(packets), "--flow-verdicts")
    others = {row["src_addr"]: row for row in rows if row["src_addr"] != "10.0.0.66"}
    assert sum(row["verdict"] == "portscan" for row in rows) > 250
    assert [row["verdict"] for row in others.values()] == ["benign"] * 2
    tuples = (
        FlowTuple.make_tcp("10.0.0.1", "10.0.0.2", 40000, 80),
        FlowTuple.make_icmp("10.0.0.9", "10.0.0.3", 3, 1),
    )
    assert [row["community_id"] for row in others.values()] == list(map(CommunityID().calc, tuples))


def test_labels_apply_to_their_own_capture_and_stay_text(nidsd, save, tmp_path):
    save(pcap(conversation()), "calm.pcap")
    save(pcap(in_order(conversation(), scan(ports=2))), "rough.pcap")
    labels = save(
        'file,label,attacker\ncalm.pcap,benign,*\nrough.pcap,"=1+1, ""scan""",10.0.0.66\n',
        "labels.csv",
    )
    result = nidsd("--flow-labels", labels, "--flows", "-", "--model", "none")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [row["label"] for row in rows] == ["benign", *['\'=1+1, "scan"'] * 2, "NeedLabel"]
    assert rows[0]["timestamp"] == rows[-1]["timestamp"]
    assert "1 flow matched no rule" in result.stderr
    stranger = nidsd("--pcap", DEMO, "--flow-labels", labels, "--flows", tmp_path / "f.csv")
    assert "the labels list no file of that name" in stranger.complaint()


def test_without_a_model_the_rows_are_the_same(nidsd, flows):
    result = nidsd("--pcap", DEMO, "--model", "none", "--flows", "-")
    assert read_rows(result.stdout) == flows(DEMO)
    assert pick(flows(DEMO)[0], "label") == ("NeedLabel",)


def test_memory_stays_flat_over_gigabytes():
    minute = pcap([udp(n / 100, f"10.0.0.1:{n}", SERVER, 1400) for n in range(6000)])

    def peak_after(count):
        for _ in range(count):  # the clock jumps back each time, as in joined captures
            process.stdin.write(minute[24:])
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0])

    command = NIDSD, "--pcap", "-", "--flows", os.devnull
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        process.stdin.write(minute[:24])
        early, late = peak_after(30), peak_after(270)
        summary = process.communicate(timeout=120)[1].decode()
    assert late - early < 4000  # kibibytes
    assert "1,800,000 used, 0 skipped" in summary
