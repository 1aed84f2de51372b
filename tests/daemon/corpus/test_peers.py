"""Training, scoring and fine-tuning a model of peers. Made-up traffic shows only behaviour."""

import json
import random
from collections import Counter

import numpy as np
import pytest

from nidsd.daemon.corpus.peers.examples import Examples
from nidsd.daemon.corpus.peers.folds import PeerFolds
from nidsd.daemon.corpus.peers.thresholds import WITH_NAMES, thresholds_for
from nidsd.daemon.detection.infections.peer_model import PeerModel
from nidsd.models.datasets.capture_labels import read_labels
from nidsd.models.model_file import load_info, load_model
from tests.daemon.detection.infections.test_infections import shell
from tests.messages import CLOUD, LAPTOP, STRANGER, hello, lookup, visit
from tests.paths import DEMO
from tests.peer_models import SURE, by_port
from tests.traffic import in_order, pcap

HEADER = "file,label,origin,attacker,victim,family,technique,year\n"
REPORT = b"POST /gate HTTP/1.1\r\nHost: 198.51.100.9\r\n\r\n"


def browsing(seed):
    chance, packets = random.Random(seed), []
    for n in range(12):
        name, server = f"www.site{n}.com", f"203.0.113.{n + 20}"
        turns = hello(name), chance.randrange(3000, 6000), 400, chance.randrange(999, 50_000)
        packets += lookup(9 * n, name, server) + visit(9 * n + 1, server, turns=turns)
    return packets


def infection(port=80):
    return [p for n in range(6) for p in visit(10 * n, STRANGER, port, (REPORT, 90))]


@pytest.fixture
def labels(save):
    lines = []
    for n in range(5):
        save(pcap(in_order(browsing(n))), f"set/good{n}.pcap")
        save(pcap(in_order(browsing(9 + n), infection(SURE + n))), f"set/bad{n}.pcap")
        lines += [f"good{n}.pcap,benign,home{n},*,*,,,"]
        lines += [f"bad{n}.pcap,bot,sandbox,{LAPTOP},{STRANGER},family{n},,{2020 + n % 2}"]
    return save(HEADER + "\n".join(lines), "set/labels.csv")


def classes_in(result):
    assert result.status == 0, result.stderr
    return [one["nidsd"]["class"] for one in result.records if one["nidsd"]["state"] == "start"]


def test_one_command_trains_a_model_that_the_daemon_runs(nidsd, labels, save, tmp_path):
    out, options = tmp_path / "own.safetensors", ("--epochs", 2, "--drop", "lycos_*")
    assert nidsd("train", labels, "--features", "peers", "--out", out, *options).status == 0
    info = load_info(out)
    assert info.architecture.settings["hidden"] == [110]
    assert not any(name.startswith("lycos_") for name in info.features)
    capture = save(pcap(in_order(browsing(77), infection(SURE))))
    assert classes_in(nidsd("--pcap", capture, "--peer-model", out)) == ["bot"]


def test_evaluate_counts_what_names_the_labelled_server(nidsd, labels, save, tmp_path):
    save(pcap(infection(SURE)), "set/other.pcap")
    save(pcap(infection(SURE)), "set/odd.pcap")
    more = f"\nother.pcap,bot,x,{LAPTOP},{CLOUD},,,2020\nodd.pcap,benign,x,*,*,,,"
    labels.write_text(labels.read_text() + more)
    result = nidsd("evaluate", labels, "--model", by_port(), "--report", tmp_path / "card")
    card = json.loads((tmp_path / "card/metrics.json").read_text())["with_names"]
    assert card["infected_by_year"] == [
        {"year": "2020", "captures": 4, "found": 3, "alerted": 3, "rules": 4, "rules_found": 3},
        {"year": "2021", "captures": 2, "found": 2, "alerted": 2, "rules": 2, "rules_found": 2},
    ]
    errors = {"captures": 6, "peers": 61, "false_alerts": 1, "model_leads": 0, "all_leads": 0}
    assert card["benign_by_folder"] == [{"folder": "set"} | errors]
    assert "odd.pcap: alert" in result.stdout


def test_cross_validation_needs_infections_outside_each_fold(nidsd, labels):
    options = "--features", "peers", "--cross-validate", "--epochs", 1
    assert "outside each fold" in nidsd("evaluate", labels, *options, "--hold-out", "origin").stderr
    result = nidsd("evaluate", labels, *options)
    assert ["set", *"55555"] in [line.split() for line in result.stdout.splitlines()]


def test_fine_tuning_quiets_a_kind_of_traffic_and_keeps_the_other_scores(nidsd, save, tmp_path):
    capture, out = save(pcap(in_order(browsing(1), shell(20)))), tmp_path / "own.safetensors"
    labels = save("file,label\ncapture.pcap,benign", "labels.csv")
    assert classes_in(nidsd("--pcap", capture, "--leads", "-")) != []
    assert nidsd("train", labels, "--from", "peers", "--out", out).status == 0
    assert classes_in(nidsd("--pcap", capture, "--leads", "-", "--peer-model", out)) == []
    parent, tuned = PeerModel(load_model("peers")), PeerModel(load_model(out))
    typical = parent.model.tensors["rehearsal.rows"]
    assert tuned.model.info.thresholds == parent.model.info.thresholds
    assert np.median(abs(tuned.judge(typical).odds - parent.judge(typical).odds)) < 0.5


def test_labels_that_teach_nothing_are_refused(nidsd, save, tmp_path):
    labels = save(f"file,label\n{DEMO},emotet", "labels.csv")
    result = nidsd("train", labels, "--features", "peers", "--out", tmp_path / "own")
    assert "no rule labels a peer as benign, bot or shell" in result.complaint()


def test_a_family_is_held_out_wherever_it_appears(save):
    lines = [f"{n}.pcap,bot,x,*,*,family{n},," for n in range(5)]
    lines += ["both.pcap,bot,x,*,*,family0,,", "both.pcap,bot,x,*,*,Family1,,"]
    lines += ["unnamed.pcap,beacon,y,*,*,,Family-2_http,", "own.pcap,bot,lab,*,*,family3,,"]
    folds = PeerFolds(read_labels(save(HEADER + "\n".join(lines), "labels.csv")), "family", 0)
    *alone, both, unnamed, own = folds.of_rules
    assert Counter(fold for (fold,) in alone) == Counter(range(5))
    assert (both, unnamed, own) == (alone[0] + alone[1], alone[2], [-1])


def test_an_alerts_threshold_is_set_by_the_benign_devices_that_have_a_fact():
    """The three nearest are at 6, 4 and 2: a verdict of 9 has no fact, but makes one of 4."""
    odds = np.float32([9, 4, 6, 2, 8, *[-5] * 2000])
    devices, zeros = np.array([0, 0, *range(1, 2004)]), np.zeros(2005, int)
    own, goes_on = np.arange(2005), np.isin(np.arange(2005), [2, 3])
    least = thresholds_for(
        Examples(*[zeros] * 5, own, devices, own, goes_on, goes_on), odds, WITH_NAMES
    )
    assert (least.beacon, least.lead, least.alert) == (-5, -5, 4.75)
