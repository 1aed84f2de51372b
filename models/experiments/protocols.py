"""Trains and tests by one of three protocols."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.features.errors import NidsdError
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.model import Model
from nidsd.models.preprocessing import PIECE_ROWS, Floats
from nidsd.models.training.fit import fit
from nidsd.models.training.recipe import Epoch, Recipe
from nidsd.models.training.scores import confusion_of, macro_f1, summarise
from nidsd.models.training.splits import folds_of_groups, stratified

FOLDS = 5
LEAST_FOR_FOLDS = 2 * FOLDS  # rows of a class, for each half of each fold to have one


class Tested(NamedTuple):
    """The true labels and predicted probabilities of the test rows of every fold."""

    classes: list[str]
    labels: Indices
    probabilities: Floats

    @property
    def confusion(self) -> NDArray[Any]:
        return confusion_of(self.labels, self.probabilities.argmax(axis=1), len(self.classes))

    def metrics(self) -> dict[str, Any]:
        return summarise(self.confusion, self.classes) | {
            "test_rows": len(self.labels),
            "confusion": self.confusion.tolist(),
        }


class Run(NamedTuple):
    """The result of training and testing by one protocol."""

    model: Model  # of the first fold, as is the history
    history: list[Epoch]
    tested: Tested
    metrics: dict[str, Any]


def allows_folds(dataset: Dataset) -> bool:
    return bool(np.bincount(dataset.labels).min() >= LEAST_FOR_FOLDS)


def splits_of(dataset: Dataset, protocol: str, seed: int) -> Iterator[list[Indices]]:
    """Rows for training, validation and test."""
    labels = dataset.labels
    if protocol == "split":
        yield stratified(labels, [0.8, 0.1, 0.1], seed)
    elif protocol == "group":
        if dataset.groups is None or len(np.unique(dataset.groups)) < 3:
            raise NidsdError("a split by group needs three groups or more")
        folds = min(10, len(np.unique(dataset.groups)))
        groups = np.unique(dataset.groups, return_inverse=True)[1]
        fold = folds_of_groups(labels, groups, folds, seed)[groups]
        # A class that has few groups is in the first folds, so those are for training.
        yield [
            np.flatnonzero(part)
            for part in (fold < folds - 2, fold == folds - 1, fold == folds - 2)
        ]
    else:
        tenths = stratified(labels, [0.1] * 2 * FOLDS, seed)
        for at in range(0, 2 * FOLDS, 2):
            yield [
                np.sort(np.concatenate(tenths[:at] + tenths[at + 2 :])),
                tenths[at],
                tenths[at + 1],
            ]


def run_protocol(name: str, dataset: Dataset, recipe: Recipe, protocol: str = "split") -> Run:
    hashes, fitted, folds, copies = _row_hashes(dataset.rows), [], [], 0
    for training, validation, test in splits_of(dataset, protocol, recipe.seed):
        if not len(test):
            raise NidsdError("there are too few rows to keep any for a test")
        fitted.append(fit(name, dataset.take(training), dataset.take(validation), recipe))
        probabilities = fitted[-1].model.table_probabilities(dataset.rows[test])
        folds.append(Tested(dataset.classes, dataset.labels[test], probabilities))
        copies += int(np.isin(hashes[test], hashes[training]).sum())
    labels = np.concatenate([fold.labels for fold in folds])
    tested = Tested(dataset.classes, labels, np.concatenate([fold.probabilities for fold in folds]))
    metrics = tested.metrics() | {
        "protocol": protocol,
        "test_rows_copied_from_training": copies,
        "macro_f1_by_fold": [macro_f1(fold.confusion) for fold in folds],
    }
    brief = {key: value for key, value in metrics.items() if key != "confusion"}
    return Run(fitted[0].model.with_info(scores=brief), fitted[0].history, tested, metrics)


def _row_hashes(rows: Floats) -> NDArray[np.int64]:
    pieces = (rows[at : at + PIECE_ROWS] for at in range(0, len(rows), PIECE_ROWS))
    return np.fromiter((hash(row.tobytes()) for piece in pieces for row in piece), np.int64)
