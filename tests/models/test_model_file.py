"""Model files, and numpy's inference from them."""

import json
import zipfile

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from nidsd.features.errors import NidsdError
from nidsd.models.info import Family
from nidsd.models.model_file import load_model, save_model, shipped_models
from nidsd.models.training.networks import DenseNetwork
from tests.paths import DEMO, ROOT


def random_rows(model, count=500):
    inputs = np.random.default_rng(0).normal(size=(count, len(model.info.features)))
    return np.abs(inputs) ** 6


@pytest.mark.parametrize("name", shipped_models())
def test_numpy_gives_the_probabilities_of_torch(name):
    model = load_model(name)
    rows = random_rows(model)
    network = DenseNetwork(rows.shape[1], [110], len(model.info.classes))
    network.load_state_dict({key: torch.tensor(model.tensors[key]) for key in network.state_dict()})
    expected = network(torch.from_numpy(model.preparation.apply(rows))).softmax(dim=1)
    np.testing.assert_allclose(model.probabilities(rows), expected.detach(), atol=1e-4)


def test_a_rows_probabilities_do_not_depend_on_its_batch():
    model = load_model("lycos78")
    rows = random_rows(model)
    singly = np.concatenate(
        [model.probabilities(row[np.newaxis], at) for at, row in enumerate(rows)]
    )
    assert (singly == model.probabilities(rows)).all()


def test_a_saved_model_opens_whole(tmp_path):
    model = load_model("lycos78")
    save_model(model, tmp_path / "copy")
    assert load_model(tmp_path / "copy").hash == model.hash


def test_a_familys_whole_numbers_and_defaults_hash_as_floats(tmp_path):
    given = {"name": "flood", "classes": ["dos"], "votes": 15}
    spelt_out = given | {"votes": 15.0, "window_s": 60.0, "quiet_s": 180.0}
    read = load_model(rewritten(tmp_path / "short", families=[given], format_version=2))
    assert read.with_info(families=[Family(**given)]).hash == read.hash
    assert read.with_info(families=[Family(**spelt_out)]).hash == read.hash


def rewritten(path, tensors=(), **changes):
    model = load_model("lycos78")
    description = json.dumps(model.info.model_dump() | changes)
    save_file(model.tensors | dict(tensors), path, {"nidsd": description})
    return path


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 3}, "format version is 3.*upgrade nidsd"),
        ({"classes": ["benign"]}, "invalid description: classes"),
        ({"features": ["one"]}, "does not fit the features"),
        ({"tensors": {"layers.1.bias": np.full(5, np.nan, np.float32)}}, "not a finite number"),
        ({"tensors": {"layers.1.weight": np.ones((3, 3), np.float32)}}, "damaged"),
    ],
)
def test_a_wrong_or_newer_file_is_refused(tmp_path, changes, cause):
    with pytest.raises(NidsdError, match=cause):
        load_model(rewritten(tmp_path / "model", **changes))


@pytest.mark.parametrize("length", [0, 7, 100, -1])
def test_a_cut_file_is_refused(save, length):
    with pytest.raises(NidsdError, match="damaged"):
        load_model(save(shipped_models()["lycos78"].read_bytes()[:length], "model"))


def test_a_model_with_other_features_is_refused_by_name(nidsd, tmp_path):
    features = ["Humidity", *load_model("lycos78").info.features[1:]]
    model = rewritten(tmp_path / "model", features=features)
    assert "Humidity" in nidsd("--pcap", DEMO, "--model", model).complaint()


with zipfile.ZipFile(ROOT / "tests/data/format-1.zip") as archive:
    RELEASED = {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("name", [name for name in RELEASED if name.endswith(".safetensors")])
def test_a_file_of_format_1_still_opens_and_judges_as_it_did(save, name):
    """Never write these files again: they stand for what users have stored."""
    rows, expected = json.loads(RELEASED[name.replace(".safetensors", ".json")])
    model = load_model(save(RELEASED[name], name))
    np.testing.assert_allclose(model.probabilities(np.array(rows)), expected, atol=1e-3)


def test_a_calibration_of_format_1_still_serves(nidsd, save):
    model = save(RELEASED["calibrated.safetensors"], "model")
    assert len(nidsd("--pcap", DEMO, "--model", model).alerts) == 1


def test_a_file_of_format_1_keeps_its_hash_and_can_be_calibrated_again(nidsd, save, tmp_path):
    path = save(RELEASED["calibrated.safetensors"], "model")
    assert load_model(path).hash == "cf610134b69c"
    options = "--model", path, "--force", "--out", tmp_path / "again"
    assert nidsd("calibrate", "--pcap", DEMO, *options).status == 0
    assert load_model(tmp_path / "again").info.families == load_model(path).info.families
    assert nidsd("--pcap", DEMO, "--model", tmp_path / "again").alerts == []


def damaged(tensors):
    """Each tensor in turn: huge, and with its type marked wrongly in the file's header."""
    for name, tensor in tensors.items():
        if tensor.dtype.kind != "f":
            yield name, tensor.astype(np.float32)
            continue
        yield name, tensor.view(f"i{tensor.itemsize}")
        if name not in RAW_FEATURES:
            yield name, np.full_like(tensor, 3e38)


RAW_FEATURES = "preparation.least", "preparation.median", "preparation.most", "rehearsal.rows"


@pytest.mark.parametrize("name", [name for name in RELEASED if name.endswith(".safetensors")])
def test_huge_or_mistyped_weights_are_refused(nidsd, save, tmp_path, name):
    model = load_model(save(RELEASED[name], name))
    metadata = {"nidsd": json.dumps(model.info.stored_fields())}
    for key, tensor in damaged(model.tensors):
        save_file(model.tensors | {key: tensor}, tmp_path / "model", metadata)
        assert "damaged" in nidsd("--pcap", DEMO, "--model", tmp_path / "model").complaint(), key


def test_a_model_of_huge_features_opens(nidsd, save, tmp_path):
    rows = [f"{at % 2 * 1e30 + at},{at * 1e-9},{('benign', 'dos')[at % 2]}" for at in range(40)]
    table = save("\n".join(["large,small,Label", *rows]), "flows.csv")
    options = "--arch", "knn", "--recipe", "paper", "--out", tmp_path / "model"
    assert nidsd("train", table, *options).status == 0
    assert nidsd("predict", table, "--model", tmp_path / "model").status == 0
