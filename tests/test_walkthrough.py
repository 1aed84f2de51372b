"""Checks the numbers of docs/walkthrough.md against the command line and the library."""

import csv
import doctest
import json
import re
import socket
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.paths import ROOT
from tests.transcripts import blocks_in, lines_of, make_clone, shell_in, steps_in

PAGE = (ROOT / "docs/walkthrough.md").read_text()
VARIES = re.compile(r"(?<=packets in )[\d.]+ s|(?<=^\[1\] )\d+")  # a run's time; a process id
SCANNER = "192.168.1.66"

pytestmark = pytest.mark.needs("setsid", "tcpdump", "curl")


def steady_lines(output):
    return [VARIES.sub("*", line) for line in lines_of(output)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def run_commands(folder):
    port = free_port()
    with shell_in(folder) as shell:
        for command, shown in steps_in(PAGE):
            typed, expected = command.replace(":9788", f":{port}"), steady_lines(shown)
            if command.startswith("curl"):
                status, output = shell.run_until(
                    typed, lambda output, expected=expected: steady_lines(output) == expected
                )
            else:
                status, output = shell.run(typed)
            assert (status, steady_lines(output)) == (0, expected), command
        shell.run("kill %1; wait")


def run_examples():
    """Returns the names that they define."""
    examples = "\n".join(blocks_in(PAGE, "python"))
    test = doctest.DocTestParser().get_doctest(examples, {}, "walkthrough.md", None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test, clear_globs=False)
    assert (failed, attempted) == (0, PAGE.count("\n>>> "))
    return test.globs


def test_the_walkthrough_shows_what_the_program_gives(tmp_path, monkeypatch):
    make_clone(tmp_path)
    (tmp_path / "build").mkdir()
    monkeypatch.chdir(tmp_path)
    run_commands(tmp_path)
    page = run_examples()

    # The page's network, worked by hand, is the one that nidsd runs.
    judged = [row for row in page["judged"] if row["src_addr"] == SCANNER][:20]
    by_hand = [1 - page["probabilities"](row)[0] for row in judged]
    assert by_hand == pytest.approx([row["score"] for row in judged], abs=1e-4)

    # The twentieth probe raises the alert, which is written a second later.
    raised = datetime.fromtimestamp((page["probe"]["observed_at"] + 1_000_000) / 1e6, UTC)
    assert datetime.fromisoformat(page["alert"]["timestamp"]) == raised

    # Port 443 is the one that is refused twice.
    refused = Counter(row["dst_port"] for row in page["probes"][:999] if row["server_reset"])
    assert [port for port, times in refused.items() if times > 1] == [443]

    # The table of inputs, by the first name of each group.
    features = page["about"]["features"]
    firsts = "is_tcp", "source_flows_2s", "to_web_port", "same_ports"
    starts = [features.index(name) for name in firsts]
    sizes = [end - start for start, end in zip([0, *starts], [*starts, 137], strict=True)]
    assert sizes == [int(size) for size in re.findall(r"^\| (\d+) \|", PAGE, re.MULTILINE)]
    with (tmp_path / "build/lycos.csv").open() as file:
        columns = next(csv.reader(file, skipinitialspace=True))
    assert [name for name in features if name in columns] == features[: sizes[0]]

    # The rule for votes, and the model of the 78 features.
    (rule,) = [one for one in page["about"]["families"] if one["name"] == "portscan"]
    assert (rule["threshold"], rule["votes"]) == (0.9, 15)
    baseline = page["safe_open"]("models/shipped/lycos78.safetensors", "numpy")
    its_features = json.loads(baseline.metadata()["nidsd"])["features"]
    assert len(set(its_features) & set(columns)) == len(its_features) == 78
