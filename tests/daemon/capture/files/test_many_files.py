"""Several captures in one run: some bad, many at once, or joined into one."""

import gzip
import subprocess

import pytest

import nidsd as library
from tests.running import read_rows, rows_of, run_program
from tests.traffic import RAW, SERVER, conversation, in_order, pcap, pcapng, udp

FIRST, SECOND, THIRD = (conversation(n, f"10.0.0.1:{40000 + n}") for n in range(3))
USB = 220
# Each with the packets that can be read of it.
BAD = {
    "damaged.pcap": (pcap(SECOND) + b"\xff" * 99, SECOND),
    "damaged-at-once.pcap": (pcap([]) + b"\xff" * 99, []),
    "notes.txt.gz": (gzip.compress(b"notes")[:10] + b"\xff" * 9, []),
    "usb.pcap": (pcap(SECOND, USB, bytes), []),
}


@pytest.fixture
def folder(save):
    save(pcap(FIRST), "in/a.pcap")
    return save(pcap(THIRD), "in/z.pcap").parent


@pytest.mark.parametrize("given", ["folder", "list", "labels"])
@pytest.mark.parametrize("names", [*([name] for name in BAD), list(BAD)], ids=str)
def test_the_rest_is_read_and_each_bad_file_is_named(nidsd, save, folder, tmp_path, given, names):
    for name in names:
        save(BAD[name][0], f"in/{name}")
    paths = sorted(folder.iterdir())
    labels = save("file,label\n" + "".join(f"{path},benign\n" for path in paths), "labels.csv")
    inputs = {
        "folder": ["--pcap", folder],
        "list": [f"--pcap={path}" for path in paths],
        "labels": ["--flow-labels", labels],
    }
    rows, report = tmp_path / "flows.csv", tmp_path / "report.html"
    result = nidsd(*inputs[given], "--flows", rows, "--report", report)
    assert result.status == 1
    for name in names:
        assert result.stderr.count(f"{name}: ") == report.read_text().count(f"{name}: ") == 1
    expected = rows_of(in_order(FIRST, THIRD, *(BAD[name][1] for name in names)))
    label = {"label": "benign"} if given == "labels" else {}
    assert read_rows(rows.read_text()) == [row | label for row in expected]


@pytest.mark.parametrize("name", [name for name in BAD if not BAD[name][1]])
def test_with_nothing_to_read_no_output_is_touched(nidsd, save, name):
    kept = save("kept", "flows.csv")
    assert name in nidsd("--pcap", save(BAD[name][0], name), "--flows", kept).complaint()
    assert kept.read_text() == "kept"


def test_a_bad_file_is_still_an_input(nidsd, save, folder):
    bad = save(BAD["usb.pcap"][0], "in/usb.pcap")
    assert nidsd("--pcap", folder, "--flows", bad).status == 2
    assert bad.read_bytes() == BAD["usb.pcap"][0]
    assert "link type 220" in nidsd("doctor", "--pcap", folder).stdout


def test_the_library_gives_the_rest_and_then_the_error(save, folder):
    save(BAD["usb.pcap"][0], "in/usb.pcap")
    batches = library.iter_flows(folder)
    assert next(batches).num_rows == 2
    with pytest.raises(library.InputError, match=r"usb\.pcap"):
        next(batches)


def test_more_files_overlap_than_can_be_open(flows, save, tmp_path):
    talks = [[udp(at, f"10.0.0.1:{n}", SERVER) for at in (n / 1e3, 20, 40)] for n in range(1, 600)]
    for number, talk in enumerate(talks):
        save(pcap(talk), f"split/{number}.pcap")
    rows = sorted(flows(tmp_path / "split"), key=lambda row: row["src_port"])
    assert rows == rows_of(in_order(*talks))


WRITERS = {
    "pcap": pcap,
    "raw big-endian": lambda packets: pcap(packets, RAW, order=">", nanoseconds=True),
    "pcapng": pcapng,
    "big-endian pcapng": lambda packets: pcapng(packets, order=">"),
}


@pytest.mark.parametrize("one", WRITERS)
@pytest.mark.parametrize("other", WRITERS)
def test_joined_captures_are_read_as_one(flows, one, other):
    parts = WRITERS[one](FIRST[:4]), WRITERS[other]([]), WRITERS[other](FIRST[4:])
    assert flows(b"".join([*parts, WRITERS[one](SECOND)])) == rows_of(FIRST + SECOND)


def test_joined_captures_may_come_through_a_pipe_in_any_order(tmp_path):
    late = conversation(3600)
    joined = gzip.compress(pcap(late)) + gzip.compress(pcap(SECOND))
    assert run_program("--pcap", "-", "--flows", tmp_path / "f.csv", input=joined).status == 0
    assert read_rows((tmp_path / "f.csv").read_text()) == rows_of(late) + rows_of(SECOND)


@pytest.mark.needs("pzstd")
def test_a_pzstd_file_is_read(flows):
    packed = subprocess.run(["pzstd", "-c"], input=pcap(FIRST), capture_output=True, check=True)
    assert flows(packed.stdout) == rows_of(FIRST)
