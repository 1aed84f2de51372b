"""Fully connected networks: SELU in numpy, and the loading of both kinds."""

from collections.abc import Mapping

import numpy as np

from nidsd.models.architectures import BLOCK_ROWS
from nidsd.models.architectures.relu import Relu
from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats, Preprocessor

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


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
) -> Relu | Selu:
    depth = max(sum(name.startswith("layers.") for name in tensors) // 2, 1)
    layers = [(tensors[f"layers.{at}.weight"], tensors[f"layers.{at}.bias"]) for at in range(depth)]
    return (Selu if architecture.settings.get("selu") else Relu)(layers, preprocessor)
