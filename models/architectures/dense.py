"""Fully connected networks, in numpy."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nidsd.models.info import Architecture
from nidsd.models.preparation import Floats

# BLAS sums in another order for another shape. In blocks of one shape, with the rows side by side
# in its vectors, a row's score is the same to the last bit whatever the batch.
BLOCK_ROWS = 96


@dataclass(frozen=True)
class Dense:
    layers: list[tuple[Floats, Floats]]  # weights (outputs by inputs) and a column of biases

    def scores(self, inputs: Floats) -> Floats:
        rows, width = inputs.shape
        values = inputs
        if rows % BLOCK_ROWS:
            values = np.zeros((rows + -rows % BLOCK_ROWS, width), dtype=np.float32)
            values[:rows] = inputs
        values = values.reshape(-1, BLOCK_ROWS, width).transpose(0, 2, 1)
        for depth, (weights, biases) in enumerate(self.layers):
            if depth:
                np.maximum(values, 0, out=values)
            values = weights @ values
            values += biases
        return values.transpose(1, 0, 2).reshape(values.shape[1], -1).T[:rows]


def load(architecture: Architecture, tensors: Mapping[str, Floats]) -> Dense:
    depth = sum(name.startswith("layers.") for name in tensors) // 2
    return Dense(
        [
            (tensors[f"layers.{index}.weight"], tensors[f"layers.{index}.bias"][:, np.newaxis])
            for index in range(max(depth, 1))
        ]
    )
