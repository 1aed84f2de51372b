"""nidsd as a Python library."""

import gc
import io
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pyarrow as pa
import pytest

import nidsd as library
from nidsd.features.rows.layouts import LAYOUTS
from tests.library_examples import run_examples
from tests.paths import DEMO
from tests.running import read_rows, run_program
from tests.traffic import SERVER, conversation, icmp, pcap, scan, tcp


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("verdicts", [False, True])
def test_a_table_has_the_flow_files_columns_and_values(flows, layout, verdicts):
    table = library.read_flows(DEMO, layout=layout, verdicts=verdicts)
    table.validate(full=True)
    written = flows(DEMO, "--flow-format", layout, *["--flow-verdicts"] * verdicts)
    assert table.column_names == list(written[0])
    assert table.to_pylist() == written


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_flows_give_an_empty_table_with_its_types(save, layout):
    empty = library.read_flows(save(pcap([])), layout, verdicts=True)
    assert (empty.num_rows, empty.schema) == (
        0,
        library.read_flows(DEMO, layout, verdicts=True).schema,
    )


def test_the_gateway_layout_is_what_the_model_reads(nidsd, save, tmp_path):
    capture, path = save(pcap([*scan(), icmp(2, "[::1]:0", "[::2]:0")])), tmp_path / "seen.csv"
    nidsd("-r", capture, "--flows", path, "--flow-format", "gateway", "--flow-verdicts")
    seen = read_rows(path.read_text())
    predicted = read_rows(nidsd("predict", path, "--model", "gateway").stdout)
    assert [row["score"] for row in seen] == pytest.approx(
        [1 - row["p_benign"] for row in predicted], abs=2e-4
    )
    assert [row["dst_port"] for row in seen] == [*range(1, 301), 0]
    assert seen[-1]["observed_at"] - seen[-1]["timestamp"] == 1e6


def test_labels_filters_and_several_files(save):
    one, other = save(pcap(conversation()), "a.pcap"), save(pcap(scan(at=5, ports=3)), "b.pcap")
    labels = save("file,label,victim_port\na.pcap,=benign,*\nb.pcap,portscan,1 2\n", "labels.csv")
    assert library.read_flows(labels=labels)["label"].to_pylist() == [
        *("=benign", "portscan", "portscan", "NeedLabel")
    ]
    batches = library.iter_flows((path for path in (other, one)), filter="port 80 or port 3")
    assert pa.Table.from_batches(list(batches))["dst_port"].to_pylist() == [80, 3]


def test_alerts_are_the_logs_starts(nidsd):
    (alert,) = library.alerts(DEMO)
    assert isinstance(alert, library.Alert)
    assert [alert.model_dump(by_alias=True, exclude_none=True)] == nidsd("-r", DEMO).alerts
    assert list(library.alerts(DEMO, suppress="src=192.168.1.66")) == []
    assert next(library.alerts(DEMO, home_networks=[])).nidsd.direction == "external"


WRONG = [None, 0, -1, 2**70, 1.5, b"x", "", "\0", "\ud800", "nonsense", [[]], {}, object()]
HARMLESS = {"labels": [None], "filter": [None, ""], "verdicts": [0], "tunnels": [None, 0]}


@pytest.mark.parametrize(
    "name", ["captures", "layout", "verdicts", "labels", "filter", "model", "tunnels", "max_flows"]
)
def test_a_wrong_argument_raises_nidsds_own_error_at_the_call(name):
    for value in [*WRONG, io.BytesIO(b"x")]:
        if value not in HARMLESS.get(name, ()):
            with pytest.raises(library.NidsdError):
                library.iter_flows(**{"captures": DEMO, "verdicts": True, name: value})


def test_a_damaged_file_gives_what_came_before_and_then_its_error(save):
    batches = library.iter_flows(save(pcap(conversation()) + b"\xff" * 99))
    assert next(batches).num_rows == 1
    with pytest.raises(library.InputError, match=r"capture\.pcap: the file is damaged"):
        next(batches)


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def test_calls_leave_no_memory_thread_descriptor_or_signal_handler(nidsd, save):
    hosts = [f"11.0.{n // 250}.{n % 250}:5" for n in range(12_000)]
    capture = save(pcap(tcp(n / 50, host, SERVER, "S") for n, host in enumerate(hosts)))

    def use():
        assert library.read_flows(capture, verdicts=True).num_rows == len(hosts)
        next(library.iter_flows(capture))  # and abandoned
        list(library.alerts(capture))
        assert nidsd("-r", capture, "--threads", 2).status == 0

    def held():
        handlers = [signal.getsignal(number) for number in signal.valid_signals()]
        return threading.active_count(), len(list(Path("/proc/self/fd").iterdir())), handlers

    use()
    gc.collect()
    gc.disable()  # what only the cycle collector frees may stay for long
    try:
        before, megabytes = held(), resident_megabytes()
        for _ in range(20):
            use()
        assert held() == before
        assert resident_megabytes() - megabytes < 30
    finally:
        gc.enable()


def test_it_works_on_any_thread():
    found = []
    threads = [
        threading.Thread(target=lambda: found.append(list(library.alerts(DEMO)))) for _ in range(2)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [list(library.alerts(DEMO))] * 2


def test_the_module_is_the_program():
    done = subprocess.run([sys.executable, "-m", "nidsd", "--version"], capture_output=True)
    assert done.stdout.decode() == run_program("--version").stdout
    assert done.stdout.decode() == f"nidsd {library.__version__}\n"


def test_the_manuals_examples_print_what_it_says(tmp_path):
    run_examples(sys.executable, tmp_path)
