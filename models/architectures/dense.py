"""Fully connected networks, in numpy."""

from collections.abc import Mapping

import numpy as np

from nidsd.models.architectures import BLOCK_ROWS
from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats, Preprocessor

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


class Dense:
    """The forward pass of a fully connected ReLU network.

    Passes over the batch cost as much as the products, so all that can be is folded into them.

    The z-scores go into the first layer. And since relu(x + b) is max(x, -b) + b, each hidden
    layer's biases go into the next.
    """

    def __init__(self, layers: list[tuple[Floats, Floats]], preprocessor: Preprocessor) -> None:
        self._weights, self._floors = [], []
        scale = 1 / preprocessor.deviation.astype(np.float64)
        shift = -preprocessor.mean * scale
        for weights, biases in layers:
            self._weights.append(np.ascontiguousarray((weights * scale).T, dtype=np.float32))
            scale, shift = np.ones(len(biases)), weights @ shift + biases
            self._floors.append(np.tile(-shift, (BLOCK_ROWS, 1)).astype(np.float32))

    def scores(self, values: Floats) -> Floats:
        rows = len(values)
        values = values.reshape(-1, BLOCK_ROWS, values.shape[1])
        for weights, floor in zip(self._weights[:-1], self._floors, strict=False):
            values = values @ weights
            np.maximum(values, floor, out=values)
        return (values @ self._weights[-1] - self._floors[-1]).reshape(rows, -1)


class Selu:
    """The forward pass of a fully connected SELU network."""

    def __init__(self, layers: list[tuple[Floats, Floats]], preprocessor: Preprocessor) -> None:
        self._layers, self._preprocessor = layers, preprocessor

    def scores(self, values: Floats) -> Floats:
        values = self._preprocessor.standardise(values).reshape(-1, BLOCK_ROWS, values.shape[1])
        for depth, (weights, biases) in enumerate(self._layers):
            if depth:
                values = np.where(values > 0, values, SELU_ALPHA * np.expm1(np.minimum(values, 0)))
                values *= SELU_SCALE
            values = values @ weights.T + biases
        return values.reshape(-1, values.shape[2])


def load(
    architecture: Architecture, tensors: Mapping[str, Floats], preprocessor: Preprocessor
) -> Dense | Selu:
    depth = max(sum(name.startswith("layers.") for name in tensors) // 2, 1)
    layers = [(tensors[f"layers.{at}.weight"], tensors[f"layers.{at}.bias"]) for at in range(depth)]
    return (Selu if architecture.settings.get("selu") else Dense)(layers, preprocessor)
