"""Small made-up tables."""

import numpy as np

from nidsd.models.datasets.dataset import Dataset


def blobs(rows=600, features=13, classes=3, seed=0):
    """Classes that lie well apart."""
    labels = np.arange(rows) % classes
    centres = np.random.default_rng(0).uniform(0, 6, (classes, features))
    values = np.exp(centres[labels] + np.random.default_rng(seed).normal(0, 0.4, (rows, features)))
    names = ["benign", *(f"attack{number}" for number in range(1, classes))]
    return Dataset(
        [f"x{at}" for at in range(features)], values.astype(np.float32), names, labels, ["blobs"]
    )


def as_csv(dataset, label="Label"):
    lines = [[*dataset.features, label]]
    lines += [
        [*map(str, row), dataset.classes[at]]
        for row, at in zip(dataset.rows, dataset.labels, strict=True)
    ]
    return "".join(",".join(line) + "\n" for line in lines)
