"""train, evaluate, predict, search and compare, on tables."""

import csv
import json
import os
import sys
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest

from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.models.experiments.protocols import run_protocol, splits_of
from nidsd.models.model_file import load_model, save_model
from nidsd.models.preprocessing import Preprocessor
from nidsd.models.training import direct
from nidsd.models.training.recipe import REVIEWED, TRAINERS, Recipe
from tests.models.samples import as_csv, blobs
from tests.paths import DEMO, SHARED
from tests.running import pick, run_program

GATEWAY_IDENTIFIERS = (
    "flow_id,src_addr,src_port,dst_addr,dst_port,ip_prot,timestamp,observed_at,solicited"
)


@pytest.fixture
def table(save):
    return save(as_csv(blobs()), "blobs.csv")


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_repairs_and_scales_come_from_the_training_rows_alone():
    preprocessor = Preprocessor.fit(np.array([[1], [2], [6], [np.inf], [np.nan]]), logarithm=False)
    repaired = np.array([1, 2, 6, 6, 2])
    expected = (np.array([6, 2, 1, 100]) - repaired.mean()) / repaired.std()
    assert preprocessor.apply(np.array([[np.inf], [np.nan], [-np.inf], [100]]))[
        :, 0
    ] == pytest.approx(expected)


@pytest.mark.parametrize(("protocol", "runs"), [("split", 1), ("5-fold", 5)])
def test_parts_are_stratified_and_share_no_row(protocol, runs):
    dataset = blobs(300)
    splits = list(splits_of(dataset, protocol, 0))
    assert len({row for _, _, test in splits for row in test}) == 30 * runs
    for parts in splits:
        assert sorted(np.concatenate(parts)) == list(range(300))
        assert [np.bincount(dataset.labels[part]).tolist() for part in parts] == [
            [80] * 3,
            [10] * 3,
            [10] * 3,
        ]


def test_no_group_is_in_two_parts():
    dataset = replace(blobs(), groups=np.arange(600) // 25)
    (parts,) = splits_of(dataset, "group", 0)
    groups = [set(dataset.groups[part]) for part in parts]
    assert all(groups)
    assert sum(map(len, groups)) == 24


@pytest.mark.parametrize(("rows", "copies"), [(np.arange(600), 0), (np.arange(600) % 30, 60)])
def test_copies_of_training_rows_are_counted(rows, copies):
    run = run_protocol("copies", blobs().take(rows), Recipe(architecture="knn"))
    assert run.metrics["test_rows_copied_from_training"] == copies


def test_a_report_and_the_papers_recipe(nidsd, table, tmp_path):
    options = "--recipe", "paper", "--epochs", 30, "--report", tmp_path / "report"
    assert nidsd("train", table, "--out", tmp_path / "model", *options).status == 0
    metrics, info = metrics_in(tmp_path / "report"), load_model(tmp_path / "model").info
    assert metrics["macro_f1"] == info.scores["macro_f1"] > 0.95
    assert (len(metrics["macro_f1_by_fold"]), info.preparation) == (5, "z")
    assert info.training.settings["learning_rate"] == 0.001
    assert {path.name for path in (tmp_path / "report").iterdir()} == {
        *("metrics.json", "classes.csv", "confusion.png", "roc.png", "learning.png")
    }


@pytest.mark.filterwarnings("ignore:Glyph")
def test_class_names_stay_text_in_tables_and_plots(nidsd, table, tmp_path):
    """Training cleans labels, so only a model file can bring such names."""
    model = run_protocol("odd", blobs(), Recipe(architecture="knn")).model
    classes = ["benign", "=cmd|$\\x{$", 'a,"b"\x1b[2J']
    save_model(model.with_info(classes=classes, families=[]), tmp_path / "model")
    options = table, "--model", tmp_path / "model"
    result = nidsd("evaluate", *options, "--report", tmp_path)  # matplotlib raises on $\x{$
    assert (result.status, "\x1b" in result.stdout) == (0, False)
    escaped = ["benign", "'=cmd|$\\x{$", 'a,"b"\\x1b[2J']
    written = csv.DictReader((tmp_path / "classes.csv").read_text().splitlines())
    assert [row["class"] for row in written] == escaped
    predicted = list(csv.DictReader(nidsd("predict", *options).stdout.splitlines()))
    assert [row["class"] for row in predicted[:3]] == escaped
    assert list(predicted[0])[-1] == "p_" + escaped[-1]


def test_predict_and_evaluate_find_columns_by_name(nidsd, save, table, tmp_path):
    nidsd("train", table, "--out", tmp_path / "model", "--arch", "lvq1")
    other = blobs(30, classes=4, seed=5)
    other = save(
        as_csv(replace(other, features=other.features[::-1], rows=other.rows[:, ::-1])), "other.csv"
    )
    lines = nidsd("predict", other, "--model", tmp_path / "model").stdout.splitlines()
    assert [line.split(",")[:2] for line in lines[:3]] == [
        ["row", "class"],
        ["1", "benign"],
        ["2", "attack1"],
    ]
    assert nidsd("evaluate", other, "--model", tmp_path / "model", "--report", tmp_path).status == 0
    metrics = metrics_in(tmp_path)
    assert (metrics["macro_f1"], metrics["test_rows"], metrics["unknown_classes"][0]["rows"]) == (
        1,
        23,
        7,
    )
    assert (
        "lacks 78 of the model's 78 inputs"
        in nidsd("predict", other, "--model", "lycos78").complaint()
    )


def test_search_widens_and_then_deepens_until_little_is_gained(nidsd, table, tmp_path):
    assert (
        nidsd(
            "search", table, "--epochs", 40, "--report", tmp_path, "--out", tmp_path / "best"
        ).status
        == 0
    )
    metrics = metrics_in(tmp_path)
    (width,), steps = metrics["hidden"], metrics["search"]
    assert [step["hidden"] for step in steps["width"]].index([width]) == len(steps["width"]) - 3
    assert [step["hidden"] for step in steps["depth"]] == [[width], [width, 100], [width, 100, 100]]
    assert load_model(tmp_path / "best").info.architecture.settings["hidden"] == [width]
    assert (tmp_path / "search.png").exists()


def test_compare_runs_every_experiment(nidsd, table, tmp_path):
    experiments = "binary", "multiclass", "sizes", "mse", "losses"
    options = "--arch", "MLP-1", "wisard", "--epochs", 3, "--experiments", *experiments
    assert nidsd("compare", table, "--report", tmp_path, *options).status == 0
    metrics = metrics_in(tmp_path)
    assert [len(metrics[name]) for name in experiments] == [4, 2, 2, 1, 15]
    assert len(metrics["mse"][0]["mse"]) == 100
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert len(REVIEWED) == 12


COUNTING_CLOCK = """
import itertools, sys, time
ticks = itertools.count()
time.perf_counter = lambda: len(sys.modules) + next(ticks) / 1e6
"""


def test_compare_bills_no_model_for_what_the_libraries_load(table, save, tmp_path):
    """Under this clock an import takes a second, and nothing else takes any time."""
    clock = save(COUNTING_CLOCK, "clock/sitecustomize.py").parent
    options = "--arch", "mlp-1", "forest", "--epochs", 1, "--experiments", "multiclass"
    paths = os.pathsep.join([str(clock), *sys.path])
    result = run_program(
        "compare", table, *options, "--report", tmp_path, env={"PYTHONPATH": paths}
    )
    assert result.status == 0, result.stderr
    assert [round(row["training_s"]) for row in metrics_in(tmp_path)["multiclass"]] == [0, 0]


def test_stored_scores_are_what_the_stored_model_gets_on_the_test_rows(nidsd, save, tmp_path):
    dataset = blobs()
    dataset = replace(dataset, labels=np.where(np.arange(600) % 7, dataset.labels, 0))  # some wrong
    nidsd("train", save(as_csv(dataset), "all.csv"), "--arch", "lvq1", "--out", tmp_path / "model")
    ((_, _, test),) = splits_of(dataset, "split", 0)
    options = "--model", tmp_path / "model", "--report", tmp_path
    assert nidsd("evaluate", save(as_csv(dataset.take(test)), "test.csv"), *options).status == 0
    stored, figures = load_model(tmp_path / "model").info.scores, ("macro_f1", "by_class")
    assert pick(stored, *figures) == pick(metrics_in(tmp_path), *figures)
    assert stored["macro_f1"] < 1


@pytest.fixture
def export(nidsd, save, tmp_path):
    def write(layout):
        labels = save(
            f"file,label,attacker\n{DEMO},portscan,192.168.1.66\n{DEMO},benign,*\n", "labels.csv"
        )
        nidsd("--flow-labels", labels, "--flows", tmp_path / "flows.csv", "--flow-format", layout)
        return tmp_path / "flows.csv"

    return write


@pytest.mark.parametrize(
    ("name", "layout"), list(zip(TRAINERS, ["lycos", "cic", "cicflowmeter"] * 6, strict=False))
)
def test_every_architecture_is_served_without_torch(nidsd, export, tmp_path, name, layout):
    options = "--arch", name, "--epochs", 25, "--out", tmp_path / "model"
    assert nidsd("train", export(layout), *options).status == 0
    result = run_program(
        "--pcap", DEMO, "--model", tmp_path / "model", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert [alert["src_ip"] for alert in result.alerts] == ["192.168.1.66"]
    assert "torch" not in result.stderr


@pytest.fixture
def gateway_table(save):
    dataset = replace(blobs(features=len(GATEWAY_FEATURES)), features=list(GATEWAY_FEATURES))
    header, *rows = as_csv(dataset, "label").splitlines()
    lines = [f"{GATEWAY_IDENTIFIERS},{header},verdict,score,community_id"]
    lines += [
        f"f{at},10.0.0.1,{1024 + at},10.0.0.2,{at % 7},6,{at},{at + 1},{at % 2},{row},dos,0.5,1:a="
        for at, row in enumerate(rows)
    ]
    return save("\n".join(lines), "gateway.csv")


def test_a_model_of_a_gateway_table_reads_its_features_alone_and_is_served(
    nidsd, gateway_table, tmp_path
):
    assert nidsd("train", gateway_table, "--arch", "lvq1", "--out", tmp_path / "model").status == 0
    info = load_model(tmp_path / "model").info
    assert (info.training.dataset, tuple(info.features)) == ("gateway layout", GATEWAY_FEATURES)
    served = nidsd("--pcap", DEMO, "--model", tmp_path / "model")
    assert (served.status, "trained on" in served.stderr) == (0, False)


@pytest.mark.needs("shared")
def test_a_model_of_the_original_cic_ids2017_is_never_served_in_silence(nidsd, tmp_path):
    table, model = SHARED / "datasets/as-published/cicids2017-thursday.csv", tmp_path / "model"
    nidsd("train", table, "--out", model, "--epochs", 1)
    assert "flag counts stop at 1" in nidsd("--pcap", DEMO, "--model", model).complaint()
    forced = nidsd("--pcap", DEMO, "--model", model, "--approximate-inputs")
    assert (forced.status, "flag counts stop at 1" in forced.stderr) == (0, True)


@pytest.mark.needs("shared")
@pytest.mark.parametrize(
    ("name", "least"), [("cicids2017-corrected", 0.9985), ("cicids2017", 0.985)]
)
def test_the_samples_reach_their_scores(nidsd, tmp_path, name, least):
    options = "--classes", "simplified", "--out", tmp_path / "model", "--report", tmp_path
    assert nidsd("train", SHARED / f"datasets/{name}-sample.csv.gz", *options).status == 0
    assert metrics_in(tmp_path)["macro_f1"] >= least
    assert (nidsd("--pcap", DEMO, "--model", tmp_path / "model").status == 0) == (
        "corrected" in name
    )


def test_the_default_model_predicts_on_a_gateway_table(nidsd, gateway_table):
    header, first, *rest = nidsd("predict", gateway_table, "--model", "gateway").stdout.splitlines()
    assert header == (
        f"row,class,score,{GATEWAY_IDENTIFIERS},label,verdict,input_score,community_id,"
        "p_benign,p_bruteforce,p_ddos,p_dos,p_portscan,p_webattack"
    )
    assert ",f0,10.0.0.1,1024,10.0.0.2,0,6,0,1,0,benign,dos,0.5,1:a=," in first
    assert len(rest) == 599


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("train --out m --epochs 2", {"arch": "shallow", "hidden": [110], "loss": "improved"}),
        ("train --out m --arch knn --drop x0", {"drop": ["x0"], "protocol": "split"}),
        ("search --epochs 1 --least-gain 1", {"least_gain": 1, "hidden": [2], "max_epochs": 1}),
        ("compare --arch wisard --experiments binary", {"attacks": ["attack1", "attack2"]}),
    ],
)
def test_metrics_say_how_they_were_made(nidsd, table, tmp_path, monkeypatch, command, settings):
    monkeypatch.chdir(tmp_path)
    assert nidsd(*command.split(), "--seed", 7, table, "--report", tmp_path).status == 0
    metrics = metrics_in(tmp_path)
    assert pick(metrics, "version", "data", "seed") == (version("nidsd"), ["blobs.csv"], 7)
    assert metrics["classes"] == ["benign", "attack1", "attack2"]
    assert {key: metrics["settings"][key] for key in settings} == settings
    assert tmp_path.name not in json.dumps(metrics)


def test_an_evaluation_names_its_model_and_no_folder(nidsd, gateway_table, save, tmp_path):
    model = load_model("gateway")
    assert nidsd("evaluate", gateway_table, "--report", tmp_path).status == 0
    metrics = metrics_in(tmp_path)
    assert (metrics["settings"]["model"], metrics["classes"]) == (model.title, model.info.classes)

    labels = save(f"file,label,attacker\n{DEMO},portscan,192.168.1.66\n", "labels.csv")
    config = save('suppress = "src=10.0.0.0/8 class=dos"', "nidsd.toml")
    assert nidsd("evaluate", labels, "--config", config, "--report", tmp_path).status == 0
    metrics = metrics_in(tmp_path)
    assert (metrics["data"], metrics["classes"]) == (["labels.csv"], list(metrics["by_class"]))
    assert pick(metrics["settings"], "model", "config") == (model.title, "nidsd.toml")
    assert pick(metrics["settings"]["suppress"][0], "src", "class") == ("10.0.0.0/8", "dos")


def test_a_cap_on_rows_keeps_a_rare_class(nidsd, save, tmp_path, monkeypatch):
    monkeypatch.setattr(direct, "MAX_NEIGHBOURS", 200)
    rows = [f"{n % 97},{n % 89},benign" for n in range(20_000)]
    rows += [f"{500 + n},{500 + n},rare" for n in range(10)]
    table, model = save("\n".join(["x,y,label", *rows]), "rare.csv"), tmp_path / "knn"
    options = "--label", "label", "--arch", "knn", "--out", model, "--report", tmp_path
    assert nidsd("train", table, *options).status == 0
    assert metrics_in(tmp_path)["by_class"]["rare"]["recall"] == 1


def test_the_solicited_rows_of_a_gateway_table_are_not_scored(nidsd, save, tmp_path):
    labels = save(f"file,label\n{DEMO},benign\n", "labels.csv")
    path = tmp_path / "rows.csv"
    nidsd("--flow-labels", labels, "--flows", path, "--flow-format", "gateway")
    header, *rows = (line.split(",") for line in path.read_text().splitlines())
    for at, row in enumerate(rows):
        row[header.index("solicited")] = str(int(at < 10))
    path.write_text("\n".join(map(",".join, [header, *rows])))
    assert "10 solicited rows" in nidsd("evaluate", path, "--report", tmp_path).stderr
    assert metrics_in(tmp_path)["test_rows"] == len(rows) - 10
