"""What the commands say when they are given the wrong thing, or must repair it."""

import csv
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.models.samples import as_csv, blobs
from tests.paths import DEMO
from tests.traffic import pcap, pcapng, scan


@pytest.mark.parametrize("given", ["a.pcap", "b.pcap", "no-ending", DEMO, "."])
def test_a_capture_in_place_of_a_table_is_told_of_labels_csv(nidsd, save, tmp_path, given):
    save(pcap(scan(), order=">", nanoseconds=True), "a.pcap")
    save(pcapng(scan()), "b.pcap")
    save(pcap(scan()), "no-ending")
    complaint = nidsd("train", tmp_path / given, "--out", tmp_path / "model").complaint()
    assert "list them in a labels.csv" in complaint
    assert complaint.endswith("--flows flows.csv\n")


@pytest.mark.parametrize(
    ("command", "extra"),
    [("train", "train"), ("search", "train"), ("compare", "train"), ("evaluate", "tables")],
)
def test_one_extra_is_asked_for_and_is_enough(nidsd, save, monkeypatch, tmp_path, command, extra):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    assert f"pip install '.[{extra}]'" in nidsd(command, save("", "flows.xlsx")).complaint()


@pytest.mark.parametrize(
    ("model", "wrong", "right"), [("gateway", "lycos", "gateway"), ("lycos78", "cic", "lycos")]
)
def test_predict_names_the_layout_that_the_model_reads(nidsd, tmp_path, model, wrong, right):
    def predict(layout):
        nidsd("--pcap", DEMO, "--flows", tmp_path / f"{layout}.csv", "--flow-format", layout)
        return nidsd("predict", tmp_path / f"{layout}.csv", "--model", model)

    assert predict(wrong).complaint().endswith(f"--flow-format {right}\n")
    assert predict(right).status == 0


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_infinite_and_missing_cells_are_replaced_and_counted(nidsd, save, tmp_path, command):
    """Each end of x0 is held by many rows, so that the training rows have them too."""
    x0 = np.array([1, 50, 900], np.float32)[np.arange(300) % 3, np.newaxis]
    x0[:30:3] = 2  # or it would be dropped, as the label in other words
    table = save(as_csv(replace(blobs(300, features=1), rows=x0)), "flows.csv")
    assert nidsd("train", table, "--arch", "lvq1", "--out", tmp_path / "model").status == 0

    def run(*cells):
        labels = "attack2", "attack2", "benign", "attack1", "attack1", "attack1"
        lines = ["x0,Label", *map(",".join, zip(cells, labels, strict=True))]
        return nidsd(command, save("\n".join(lines), "new.csv"), "--model", tmp_path / "model")

    odd = run("Infinity", "1e99", "-inf", "NaN", "n/a", "50")
    plain = run("900", "900", "1", "50", "50", "50")
    assert (odd.status, odd.stdout) == (0, plain.stdout)
    assert "3 infinite cells taken as their column's extreme in training (x0)" in odd.stderr
    assert "2 missing cells taken as their column's median in training (x0)" in odd.stderr
    assert "cells" not in plain.stderr


def test_a_category_that_the_model_has_not_seen_is_counted(nidsd, save, tmp_path):
    rows = [f"{('tcp', 'udp', 'icmp')[at % 3]},{('benign', 'dos')[at % 2]}" for at in range(60)]
    table = save("\n".join(["proto,Label", *rows]), "flows.csv")
    nidsd("train", table, "--arch", "knn", "--out", tmp_path / "model")
    new = save("proto\ntcp\nTCP\nsctp\n", "new.csv")
    result = nidsd("predict", new, "--model", tmp_path / "model")
    assert len(list(csv.DictReader(result.stdout.splitlines()))) == 3
    assert "2 cells of proto with a value that the model has not seen" in result.stderr


def test_a_category_that_is_spelled_in_two_ways_is_named(nidsd, save, tmp_path):
    rows = [f"{('tcp', 'udp', 'TCP')[at % 3]},{('benign', 'dos')[at % 2]}" for at in range(60)]
    table = save("\n".join(["proto,Label", *rows]), "flows.csv")
    result = nidsd("train", table, "--arch", "knn", "--out", tmp_path / "model")
    assert (result.status, "proto has both 'tcp' and 'TCP'" in result.stderr) == (0, True)
