"""calibrate, train and evaluate, on a user's own captures."""

import json
import os
import random
import re
from unittest import mock

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.corpus import folds
from nidsd.daemon.corpus.mixing import Mix, play
from nidsd.daemon.corpus.training import folds_for
from nidsd.daemon.corpus.workers import run_all
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.progress import no_progress
from nidsd.features.errors import NidsdError
from nidsd.features.needs import Needs
from nidsd.features.rows.identities import identities_of, keys_of
from nidsd.models.datasets.capture_labels import read_labels
from nidsd.models.model_file import load_model, save_model
from nidsd.models.training.recipe import Recipe
from tests.lab import LAN
from tests.lab.office import NEEDS
from tests.paths import DEMO, NIDSD
from tests.running import run_program
from tests.traffic import conversation, in_order, pcap, scan, udp

HEADER = "file,label,origin,attacker,victim\n"


def browsing(seed, count=600):
    pick = random.Random(seed)
    talks = [
        conversation(
            pick.uniform(0, 600),
            f"10.0.0.{pick.randint(3, 30)}:{1024 + n}",
            f"10.9.0.{pick.randint(1, 99)}:443",
        )
        for n in range(count)
    ]
    return in_order(*talks)


def chatter(count=3000, rate=300, source="10.0.0.5"):
    """A site's own protocol: a stream of small unanswered datagrams, each from a new port."""
    return [udp(n / rate, f"{source}:{1024 + n}", "10.0.0.6:7777", 64) for n in range(count)]


def test_calibration_quiets_the_channels_that_it_saw_and_no_other(nidsd, save, tmp_path):
    site = tmp_path / "site"
    good = save(pcap(in_order(chatter(), scan(ports=45))), "good.pcap")
    assert len(nidsd("--pcap", good).alerts) == 2
    result = nidsd("calibrate", "--pcap", good, "--out", site)
    assert result.status == 0, result.stderr
    assert "now quiet: portscan from 10.0.0.66 to 10.0.0.2" in result.stderr

    def alerts(packets):
        return len(nidsd("--pcap", save(pcap(packets)), "--model", site).alerts)

    assert alerts(in_order(chatter(), scan(ports=45))) == 0
    assert alerts(chatter(rate=600)) == 0
    assert alerts(chatter(20_000, rate=10_000)) == 1
    assert alerts(chatter(source="10.0.0.7")) == 1
    assert alerts(scan(ports=45, scanner="10.0.0.67")) == 1
    assert alerts(scan(ports=45, target="10.0.0.3")) == 1


@pytest.mark.usefixtures("any_beacon")
def test_a_calibrated_poller_is_no_lead_even_when_faster(nidsd, save, tmp_path):
    def leads(rate, *options):
        polls = [conversation(n / rate, f"10.0.0.5:{1024 + n}") for n in range(60 * rate)]
        path = save(pcap(in_order(*polls)))
        return path, nidsd("--pcap", path, "--leads", "-", *options).records

    path, (lead, _) = leads(5)
    assert (lead["event_type"], lead["nidsd"]["class"]) == ("lead", "repetition")
    assert nidsd("calibrate", "--pcap", path, "--out", tmp_path / "site").status == 0
    assert leads(15, "--model", tmp_path / "site")[1] == []


def test_calibration_refuses_an_obvious_attack_unless_forced(nidsd, tmp_path):
    command = "calibrate", "--pcap", DEMO, "--out", tmp_path / "site"
    refusal = nidsd(*command)
    assert refusal.status == 1
    assert "looks like a real attack: portscan from 192.168.1.66" in refusal.stderr
    assert not (tmp_path / "site").exists()
    assert nidsd(*command, "--suppress", "src=192.168.1.66").status == 0
    assert load_model(tmp_path / "site").info.quiet == []
    assert "now quiet" in nidsd(*command, "--force").stderr
    assert nidsd("--pcap", DEMO, "--model", tmp_path / "site").alerts == []


@pytest.mark.needs(*NEEDS)
def test_calibration_listens_live(office, tmp_path):
    options = "--iface", LAN.interface, "--seconds", 4, "--out", tmp_path / "site"
    calibration = office.gateway.start(NIDSD, "calibrate", *options)
    calibration.wait_for(lambda: "capturing" in calibration.stderr, "it to listen")
    office.client.run("ping", "-c", 1, office.server.ipv4)
    assert calibration.wait() == 0, calibration.stderr
    assert load_model(tmp_path / "site").info.training.parent == load_model("gateway").title


def test_fine_tuning_learns_a_sites_traffic_and_a_new_class_and_forgets_no_other(
    nidsd, save, tmp_path
):
    own = save(pcap(in_order(browsing(0), chatter())), "own.pcap")
    calls = [udp(n * 2, f"10.0.0.8:{1024 + n}", "10.7.7.7:53", 777) for n in range(200)]
    beacon = save(pcap(calls), "beacon.pcap")
    labels = save(HEADER + "own.pcap,benign,,*,*\nbeacon.pcap,beacon,,10.0.0.8,*\n", "labels.csv")
    assert nidsd("--pcap", own).alerts
    tuned = tmp_path / "tuned"
    assert nidsd("train", labels, "--from", "gateway", "--out", tuned).status == 0

    def classes(capture):
        return [one["nidsd"]["class"] for one in nidsd("--pcap", capture, "--model", tuned).alerts]

    assert (classes(own), classes(beacon), classes(DEMO)) == ([], ["beacon"], ["portscan"])


def test_evaluation_counts_hits_misses_and_false_alerts(nidsd, save, tmp_path):
    save(pcap(scan()), "scan.pcap")
    save(pcap(scan(ports=2)), "tiny.pcap")
    quiet = save(pcap(browsing(1)), "quiet.pcap")
    save(pcap(chatter()), "odd.pcap")
    rules = "scan.pcap,portscan,,10.0.0.66,*", "tiny.pcap,portscan,,10.0.0.66,*"
    labels = save(
        HEADER + "\n".join([*rules, "quiet.pcap,benign,,,", "odd.pcap,benign,,,"]), "labels.csv"
    )
    result = nidsd("evaluate", labels, "--report", tmp_path / "report", "--background", quiet)
    card = json.loads((tmp_path / "report/metrics.json").read_text())
    figures = "attack_captures", "rightly_named", "false_alerts", "benign_flows"
    assert [card[name] for name in figures] == [2, 1, 1, 3600]
    assert 1 < card["attacks"][0]["delay_s"] < 1.5
    assert card["mixed"][str(quiet)] == {"rightly_named": 1, "missed": ["tiny.pcap"]}
    assert "False alerts: 1 in 3,600 benign flows" in result.stdout


def test_evaluation_gives_a_desktops_traffic_to_the_attacker_and_hears_each_witness(
    nidsd, save, tmp_path
):
    save(pcap(scan(pace=0.2)), "scan.pcap")
    labels = save(HEADER + "scan.pcap,portscan,,10.0.0.66,*\n", "labels.csv")
    talks = [conversation(n / 5, f"10.0.0.3:{1024 + n}", f"10.9.0.{n}:443") for n in range(1, 99)]
    desktop = save(pcap(in_order(*talks)), "desktop.pcap")
    options = "--desktop", desktop, "--each-witness", "--report", tmp_path
    assert nidsd("evaluate", labels, *options).status == 0
    card = json.loads((tmp_path / "metrics.json").read_text())
    assert card["desktop"][str(desktop)] == {
        "rightly_named": 1,
        "missed": [],
        "bystanders_blamed": 0,
    }
    assert [card["alone"][witness]["rightly_named"] for witness in ("model", "facts")] == [1, 1]

    rows = Rows()
    with Pipeline(Config(), [], [rows]) as pipeline:
        play(read_labels(labels)[0], pipeline.meter, Mix(desktop))
        pipeline.finish()
    mixed = [key for key in rows if key.server_port == 443]
    assert {str(key.client) for key in mixed} == {"10.0.0.66"}
    assert len(mixed) >= 5 * (30 + 60)  # looped, from half a minute before the scan to its end
    assert len(rows) - len(mixed) == 300


class Rows(Sink, list):
    needs = Needs.ROWS

    def write_flows(self, batch):
        self.extend(keys_of(identities_of(batch.rows)))


@pytest.fixture
def origins(save):
    """A labels.csv of one scan among ordinary traffic from each of six origins, and the lab."""
    lines = []
    for origin in ("a", "b", "c", "d", "e", "f", "lab"):
        save(pcap(in_order(browsing(origin, 50), scan(ports=80))), f"{origin}.pcap")
        lines += [
            f"{origin}.pcap,portscan,{origin},10.0.0.66,*",
            f"{origin}.pcap,benign,{origin},*,*",
        ]
    return save(HEADER + "\n".join(lines), "labels.csv")


class SigningFolds(folds.Folds):
    """In place of a model, each fold gives the origins that it would be trained on."""

    def fit(self, held_out):
        with mock.patch.object(folds, "fit") as fit:
            super().fit(held_out)
        return {int(group) for rows in fit.call_args.args[1:3] for group in rows.groups}


def signature(capture, model):
    return model


def test_cross_validation_never_trains_on_the_origin_under_test(origins):
    made = folds_for("", read_labels(origins), [], "all", "gateway", Recipe())
    signing = SigningFolds("", made.captures, made.dataset, made.recipe, made.progress)
    seen = signing.cross_validate(signature)
    assert len(seen) == 6
    for number, trained_on in enumerate(seen):
        assert number not in trained_on
        assert 6 in trained_on  # the lab


@pytest.mark.parametrize("command", ["evaluate", "train --arch wisard --out model"])
def test_no_worker_is_a_fork(nidsd, origins, monkeypatch, command):
    monkeypatch.chdir(origins.parent)
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("a process with threads was forked"))
    name, *options = command.split()
    assert nidsd(name, origins, *options).status == 0


def test_stored_scores_are_at_the_models_own_thresholds(nidsd, origins, tmp_path):
    """Fine-tuning keeps its parent's thresholds, and so can be given ones that miss every scan."""
    held_out, model = tmp_path / "held-out.csv", tmp_path / "model"
    held_out.write_text(origins.read_text().partition("lab.pcap")[0])

    def stored_and_found(*options):
        assert nidsd("train", origins, *options, "--out", model).status == 0
        assert nidsd("evaluate", held_out, "--model", model, "--report", tmp_path).status == 0
        card = json.loads((tmp_path / "metrics.json").read_text())
        return load_model(model).info.scores["rightly_named"], card["rightly_named"]

    assert stored_and_found("--arch", "wisard") == (6, 6)
    parent, changes = load_model(model), {"votes": 1e6, "trusts_counts": False}
    families = [family.model_copy(update=changes) for family in parent.info.families]
    save_model(parent.with_info(families=families), tmp_path / "parent")
    assert stored_and_found("--from", tmp_path / "parent") == (0, 0)


def test_an_origin_is_one_however_it_is_typed(nidsd, save):
    save(pcap(in_order(browsing(0, 20), scan(ports=40))), "a.pcap")
    save(pcap(in_order(browsing(1, 20), scan(ports=40))), "b.pcap")
    rules = [
        f"{file},{label},{origin},{attacker},*"
        for file, origin in (("a.pcap", "B\u00fcro"), ("b.pcap", "bu\u0308ro"))
        for label, attacker in (("portscan", "10.0.0.66"), ("benign", "*"))
    ]
    result = nidsd("evaluate", save(HEADER + "\n".join(rules), "labels.csv"), "--cross-validate")
    assert "two origins or more" in result.complaint()


def test_a_workers_warning_is_a_line_of_nidsds(save):
    save(pcap(scan())[:-5], "cut.pcap")
    result = run_program("evaluate", save("file,label\ncut.pcap,portscan\n", "labels.csv"))
    assert re.fullmatch(r"nidsd: .*cut\.pcap.* cut short.*\n", result.stderr)


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(NidsdError, match="a worker process was killed"):
        run_all("", os._exit, [1], no_progress)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,kind\na.pcap,benign\n", "its header must name the columns file and label"),
        ("a.pcap,dos\nfile,label\nb.pcap,dos\n", "line 1 looks like a row"),
        ("Monday\n\nfile,label,victim\na.pcap,dos,nobody\n", "line 4: victim"),
        ("file,label,atacker\na.pcap,dos,*\n", "did you mean attacker"),
        ("file,label,victim\na.pcap,dos,10.0.0.300\n", "line 2: victim"),
        ("file,label\ngone.pcap,dos\n", "gone.pcap: No such file"),
        ("file,label\na.pcap,dos\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_wrong_list_of_captures_names_the_cause(nidsd, save, content, cause):
    assert cause in nidsd("evaluate", save(content, "labels.csv")).complaint()


def test_a_list_from_a_european_spreadsheet_reads_the_same(nidsd, save):
    clean = f"file,label,victim_port\n{DEMO},portscan,22 80\n"
    saved = "\ufeff" + clean.replace(",", ";").replace("victim_port", "Victim port") + ";;\n"
    outputs = [
        nidsd("--flow-labels", save(text, "labels.csv"), "--flows", "-", "--model", "none").stdout
        for text in (clean, saved.replace("\n", "\r\n"))
    ]
    assert outputs[0] == outputs[1]
    assert "portscan" in outputs[0]
