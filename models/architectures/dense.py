"""Fully connected networks, in numpy."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nidsd.models.architectures import BLOCK_ROWS
from nidsd.models.info import Architecture
from nidsd.models.preparation import Floats


@dataclass(frozen=True)
class Dense:
    layers: list[tuple[Floats, Floats]]  # weights (inputs by outputs) and biases

    def scores(self, inputs: Floats) -> Floats:
        values = inputs.reshape(-1, BLOCK_ROWS, inputs.shape[1])
        for depth, (weights, biases) in enumerate(self.layers):
            if depth:
                np.maximum(values, 0, out=values)
            values = values @ weights
            values += biases
        return values.reshape(len(inputs), -1)


def load(architecture: Architecture, tensors: Mapping[str, Floats]) -> Dense:
    depth = sum(name.startswith("layers.") for name in tensors) // 2
    return Dense(
        [
            (tensors[f"layers.{index}.weight"].T.copy(), tensors[f"layers.{index}.bias"])
            for index in range(max(depth, 1))
        ]
    )
