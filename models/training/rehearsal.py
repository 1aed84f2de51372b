"""Typical rows of each class, kept in a model so that fine-tuning does not make it forget."""

from dataclasses import replace

import numpy as np

from nidsd.features.errors import NidsdError
from nidsd.models.classes import class_of
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.info import MAX_CLASSES
from nidsd.models.model import Model
from nidsd.models.preprocessing import Floats, Preprocessor

ROWS, LABELS = "rehearsal.rows", "rehearsal.labels"
CENTRES = 128  # for each class
ROUNDS = 4
SHARE = 0.5  # of the rows drawn in fine-tuning
BLENDS, BLEND_NOISE = 20_000, 0.3


def rehearsal_of(sample: Dataset, preprocessor: Preprocessor) -> dict[str, Floats]:
    """The k-means centres of each class, as raw features."""
    inputs = preprocessor.apply(sample.rows)
    centres = {
        label: _centres(inputs[sample.labels == label]) for label in np.unique(sample.labels)
    }
    labels = np.repeat(list(centres), [len(found) for found in centres.values()])
    return {
        ROWS: preprocessor.undo(np.concatenate(list(centres.values()))),
        LABELS: labels.astype(np.float32),
    }


def _centres(inputs: Floats) -> Floats:
    centres = inputs[:CENTRES]
    for _ in range(ROUNDS):
        nearest = ((centres**2).sum(axis=1) - 2 * inputs @ centres.T).argmin(axis=1)
        centres = np.array([inputs[nearest == one].mean(axis=0) for one in np.unique(nearest)])
    return centres


def in_classes_of(parent: Model, dataset: Dataset) -> Dataset:
    """Number the dataset's classes as the parent does. Those that it lacks come after its own."""
    classes, numbers = list(parent.info.classes), []
    used = set(np.unique(dataset.labels).tolist())
    for at, label in enumerate(dataset.classes):
        if at not in used:
            numbers.append(0)
            continue
        names = [class_of(label, task) for task in ("all", "gateway", "binary")]
        name = next((name for name in names if name in classes), names[0] or label)
        classes += [name] * (name not in classes)
        numbers.append(classes.index(name))
    if len(classes) > MAX_CLASSES:
        raise NidsdError(f"there are {len(classes):,} classes; the limit is {MAX_CLASSES}")
    return replace(dataset, classes=classes, labels=np.array(numbers)[dataset.labels])


def with_rehearsal(parent: Model, dataset: Dataset) -> Dataset:
    if ROWS not in parent.tensors or parent.info.architecture.kind == "wisard":  # it never forgets
        return dataset
    rows, labels = parent.tensors[ROWS], parent.tensors[LABELS].astype(np.intp)
    shares = np.ones(len(rows), dtype=np.float32)
    if parent.info.judges_peers:
        rows, labels, shares = _opinions_of(parent)
    own = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    weights = [own / own.sum() * (1 - SHARE), shares * (SHARE / shares.sum())]
    return replace(
        dataset,
        rows=np.concatenate([dataset.rows, rows]),
        labels=np.concatenate([dataset.labels, labels]),
        groups=None,
        second_groups=None,
        weights=np.concatenate(weights).astype(np.float32),
    )


def _opinions_of(parent: Model) -> tuple[Floats, Indices, Floats]:
    """Rows between the typical ones, each in every class, weighted by the parent's probability.

    A model with thresholds must keep its very scores, and not only its classes.
    """
    centres, chance = parent.preparation.apply(parent.tensors[ROWS]), np.random.default_rng(0)
    first, second = centres[chance.integers(len(centres), size=(2, BLENDS))]
    blends = first + (second - first) * chance.random((BLENDS, 1), dtype=np.float32) ** 2
    blends += BLEND_NOISE * chance.standard_normal(blends.shape, dtype=np.float32)
    rows, classes = parent.preparation.undo(blends), len(parent.info.classes)
    shares = parent.table_probabilities(rows).ravel()
    return rows.repeat(classes, axis=0), np.tile(np.arange(classes), BLENDS), shares
