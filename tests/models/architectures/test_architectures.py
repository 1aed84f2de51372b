"""Each architecture against its defining rule, and through the model file."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from nidsd.models.architectures.wisard import Wisard
from nidsd.models.model_file import load_model, save_model
from nidsd.models.training import kohonen
from nidsd.models.training.fit import fit, score
from nidsd.models.training.networks import build
from nidsd.models.training.recipe import (
    REVIEWED_NETWORKS,
    TABLE_SCHEDULE,
    TRAINERS,
    Recipe,
    tuning_recipe,
)
from tests.models.samples import blobs

TRAINING, VALIDATION, TEST = blobs(), blobs(90, seed=1), blobs(150, seed=2)
BETWEEN = np.sqrt(TEST.rows * np.roll(TEST.rows, 1, axis=0))  # where models are unsure
QUICK = Recipe(replace(TABLE_SCHEDULE, max_epochs=8, batch_size=32))


@cache
def trained(name):
    return fit(name, TRAINING, VALIDATION, replace(QUICK, architecture=name)).model


@pytest.mark.parametrize("name", TRAINERS)
def test_it_learns_repeats_and_survives_its_file(name, tmp_path):
    model = trained(name)
    assert score(model, TEST)["macro_f1"] > 0.95
    assert trained.__wrapped__(name).hash == model.hash
    save_model(model, tmp_path / "model")
    assert (
        load_model(tmp_path / "model").probabilities(BETWEEN) == model.probabilities(BETWEEN)
    ).all()


@pytest.mark.parametrize("name", [name for name, kind in TRAINERS.items() if kind == "networks"])
def test_numpy_computes_what_torch_does(name):
    model, (_, network) = trained(name), build(Recipe(architecture=name), 13, 3)
    network.load_state_dict({key: torch.tensor(model.tensors[key]) for key in network.state_dict()})
    expected = network(torch.from_numpy(model.preparation.apply(BETWEEN))).softmax(dim=1).detach()
    np.testing.assert_allclose(model.probabilities(BETWEEN), expected, atol=1e-4)


@pytest.mark.parametrize("name", REVIEWED_NETWORKS)
def test_the_reviews_networks_have_about_2000_weights(name):
    _, network = build(Recipe(architecture=name), 78, 2)
    assert 2000 <= sum(tensor.numel() for tensor in network.parameters()) < 2250


@pytest.mark.parametrize(
    ("name", "theirs"),
    [("knn", KNeighborsClassifier(5)), ("forest", RandomForestClassifier(100, random_state=0))],
)
def test_the_baselines_equal_scikit_learns(name, theirs):
    model = trained(name)
    theirs.fit(model.preparation.apply(TRAINING.rows), TRAINING.labels)
    expected = theirs.predict_proba(model.preparation.apply(BETWEEN))
    np.testing.assert_allclose(model.probabilities(BETWEEN), expected, atol=1e-4)


def test_wisard_counts_the_rams_that_have_seen_the_same_tuple():
    model = trained("wisard")
    cuts, wiring = model.tensors["cuts"], model.tensors["wiring"]

    def tuples(row):
        bits = [value > cut for level in cuts for value, cut in zip(row, level, strict=True)]
        return {(ram, *(bits[wire] for wire in wires)) for ram, wires in enumerate(wiring.T)}

    seen = [set(), set(), set()]
    for row, label in zip(model.preparation.apply(TRAINING.rows), TRAINING.labels, strict=True):
        seen[label] |= tuples(row)
    marks = [[len(tuples(row) & own) for own in seen] for row in model.preparation.apply(BETWEEN)]
    handicaps = [sum(len(other) < len(own) for other in seen) / 3 for own in seen]
    expected = (torch.tensor(marks) - torch.tensor(handicaps)).softmax(dim=1)
    np.testing.assert_allclose(model.probabilities(BETWEEN), expected, atol=1e-6)
    assert sorted(wiring.flat) == list(range(13 * 16))


def test_wisard_learns_the_same_row_by_row_with_many_classes():
    rows, preprocessor = blobs(200, classes=11), trained("wisard").preparation
    inputs = preprocessor.apply(rows.rows)
    whole, stepwise = (Wisard.blank(inputs, 11, preprocessor, 0) for _ in range(2))
    whole.learn(inputs, rows.labels)
    for at in reversed(range(200)):
        stepwise.learn(inputs[at : at + 1], rows.labels[at : at + 1])
    assert (whole.tensors()["cells"] == stepwise.tensors()["cells"]).all()
    marks = whole.scores(preprocessor.impute_and_log(rows.rows, np.empty_like(rows.rows)))
    assert (np.ceil(marks[np.arange(200), rows.labels]) == 13).all()


def test_a_saved_wisard_goes_on_learning():
    new = replace(TEST, rows=BETWEEN[:1], labels=np.array([2]))
    assert trained("wisard").probabilities(new.rows).argmax() != 2
    tuned = fit("tuned", new, new, tuning_recipe(trained("wisard"), 0)).model
    assert tuned.probabilities(new.rows).argmax() == 2
    assert score(tuned, TEST)["macro_f1"] > 0.95


@pytest.mark.parametrize(
    ("rule", "classes", "row", "expected"),
    [
        (kohonen.lvq1, [0, 1, 0], 4, [0.4, 10, 30]),
        (kohonen.lvq1, [1, 0, 0], 4, [-0.4, 10, 30]),
        (kohonen.lvq2, [1, 0, 0], 4, [-0.4, 9.4, 30]),
        (kohonen.lvq2, [0, 1, 0], 4, [0.4, 10.6, 30]),
        (kohonen.lvq2, [1, 0, 0], 3, [0, 10, 30]),  # 3/7 is outside the window of 0.7/1.3
        (kohonen.lvq2, [0, 0, 1], 4, [0, 10, 30]),
        (kohonen.lvq3, [0, 0, 1], 4, [0.08, 9.88, 30]),
        (kohonen.lvq3, [1, 0, 0], 4, [-0.4, 9.4, 30]),
        (kohonen.lvq3, [1, 1, 0], 4, [0, 10, 30]),
    ],
)
def test_one_step_of_lvq(rule, classes, row, expected):
    vectors = np.array([[0.0], [10.0], [30.0]])
    rule(vectors, np.array(classes), np.array([float(row)]), 0, 0.1)
    assert vectors[:, 0] == pytest.approx(expected)


def test_the_map_pulls_its_own_class_and_pushes_others_by_a_gaussian_on_the_lattice():
    vectors, classes = np.full((100, 1), 2.0), np.zeros(100, dtype=int)
    vectors[0], classes[1] = 1, 1
    kohonen.som(vectors, classes, np.zeros(1), 0, kohonen.FIRST_RATE)
    beside, diagonal = 0.05 * np.exp(-1 / 2), 0.05 * np.exp(-2 / 2)
    expected = [0.95, 2 + 2 * beside / 4, 2 - 2 * beside, 2 - 2 * diagonal, 2]
    assert vectors[[0, 1, 10, 11, 99], 0] == pytest.approx(expected)
