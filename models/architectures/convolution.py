"""Filters along the feature vector, ReLU, pooling by the maximum of two, and a dense layer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats, Preprocessor

WIDTH, POOL = 3, 2


@dataclass(frozen=True)
class Convolution:
    """The forward pass of the convolutional network."""

    tensors: Mapping[str, Floats]
    preprocessor: Preprocessor

    def scores(self, values: Floats) -> Floats:
        inputs = self.preprocessor.standardise(values)
        padded = np.pad(inputs, ((0, 0), (WIDTH // 2, WIDTH // 2 + -inputs.shape[1] % POOL)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, WIDTH, axis=1)
        filters = self.tensors["filters.weight"][:, 0].T
        maps = [windows[:, place::POOL].reshape(-1, WIDTH) @ filters for place in range(POOL)]
        pooled = np.maximum(reduce(np.maximum, maps) + self.tensors["filters.bias"], 0)
        return (
            pooled.reshape(len(inputs), -1) @ self.tensors["out.weight"].T
            + self.tensors["out.bias"]
        )


def load(
    architecture: Architecture, tensors: Mapping[str, Floats], preprocessor: Preprocessor
) -> Convolution:
    return Convolution(tensors, preprocessor)
