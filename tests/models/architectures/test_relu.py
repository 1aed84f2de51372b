"""The compiled forward pass, in every width of vector that this processor has."""

from itertools import pairwise

import numpy as np
import pytest

from nidsd.models.architectures.relu import WIDTHS, Relu
from nidsd.models.preprocessing import Preprocessor


def network(sizes, logarithm, lanes):
    chance = np.random.default_rng(1)
    rows = chance.normal(size=(301, sizes[0])) * 10.0 ** chance.integers(
        -3, 30 if logarithm else 1, (301, sizes[0])
    )
    rows[150:] *= chance.random(rows[150:].shape) < 0.5  # zeros are skipped
    layers = [
        (
            chance.normal(size=(units, inputs)).astype("f4") / inputs**0.5,
            chance.normal(size=units).astype("f4"),
        )
        for inputs, units in pairwise(sizes)
    ]
    preprocessor = Preprocessor.fit(rows, logarithm)
    relu = Relu(layers, preprocessor)
    relu.lanes = lanes
    rows[7, 0], rows[60, -1], rows[200, 0], rows[300, 0] = np.nan, np.inf, -np.inf, 1e300
    return relu, rows, layers, preprocessor


@pytest.mark.parametrize("lanes", WIDTHS)
@pytest.mark.parametrize("logarithm", [True, False])
@pytest.mark.parametrize(
    "sizes", [(1, 2), (100, 110, 5), (109, 110, 5), (13, 1, 257, 7, 3), (64, 65, 17)]
)
def test_it_equals_the_plain_arithmetic_and_no_row_depends_on_its_batch(sizes, logarithm, lanes):
    relu, rows, layers, preprocessor = network(sizes, logarithm, lanes)
    values = preprocessor.apply(rows).astype(np.float64)
    for depth, (weights, biases) in enumerate(layers):
        values = (np.maximum(values, 0) if depth else values) @ weights.T + biases
    scores = relu.raw_scores(rows)
    np.testing.assert_allclose(scores, values, atol=2e-5, rtol=1e-5)
    odds = np.exp(scores.astype(np.float64) - scores.max(axis=1, keepdims=True))
    expected = odds / odds.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(relu.raw_scores(rows, True), expected, atol=1e-37, rtol=2e-6)
    pieces = [relu.raw_scores(piece) for piece in np.split(rows, [0, 1, 5, 54, 199])]
    assert (np.concatenate(pieces) == scores).all()


@pytest.mark.parametrize("lanes", WIDTHS)
def test_probabilities_hold_for_scores_that_are_far_apart(lanes):
    gaps = np.array([[0.0], [1e-3], [10], [86.9], [87.1], [200], [1e30]], np.float32)
    plain = Preprocessor(False, *np.zeros((4, 1), np.float32), np.ones(1, np.float32))
    relu = Relu([(np.array([[0], [-1]], np.float32), np.zeros(2, np.float32))], plain)
    relu.lanes = lanes
    odds = np.exp(-gaps.astype(np.float64))
    expected = np.hstack([np.ones_like(odds), odds]) / (1 + odds)
    np.testing.assert_allclose(relu.raw_scores(gaps, True), expected, atol=2e-38, rtol=2e-6)


def test_layers_and_rows_of_the_wrong_size_are_refused():
    relu, rows, layers, preprocessor = network((6, 9, 2), True, WIDTHS[0])
    with pytest.raises(ValueError, match="do not fit"):
        relu.raw_scores(rows[:, :5])
    for wrong in layers[::-1], [(layers[0][0], layers[1][1])], []:
        with pytest.raises(ValueError, match="do not fit"):
            Relu(wrong, preprocessor)
