"""Labelled vectors, as LVQ and the self-organising map leave them: the nearest one wins."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats, Preprocessor

SHARPNESS = 4  # logits for each unit of distance
FAR = 1e6


def labelled_vectors(vectors: Floats, labels: NDArray[np.intp], classes: int) -> dict[str, Any]:
    """The tensors. `classes` has a row for each vector, with 1 under its class."""
    return {"vectors": vectors, "classes": np.eye(classes, dtype=np.uint8)[labels]}


def squared_distances(rows: Floats, vectors: Floats) -> Floats:
    products = rows @ vectors.T
    return np.maximum(
        (rows**2).sum(axis=1)[:, np.newaxis] - 2 * products + (vectors**2).sum(axis=1), 0
    )


@dataclass(frozen=True)
class Codebook:
    """A nearest-prototype classifier."""

    tensors: Mapping[str, Floats]
    preprocessor: Preprocessor

    def scores(self, values: Floats) -> Floats:
        squares = squared_distances(self.preprocessor.standardise(values), self.tensors["vectors"])
        nearest = [
            squares[:, own > 0].min(axis=1, initial=FAR) for own in self.tensors["classes"].T
        ]
        return -SHARPNESS * np.sqrt(np.column_stack(nearest))


def load(
    architecture: Architecture, tensors: Mapping[str, Floats], preprocessor: Preprocessor
) -> Codebook:
    return Codebook(tensors, preprocessor)
