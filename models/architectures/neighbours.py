"""k-NN: the five nearest training rows vote."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nidsd.models.architectures import BLOCK_ROWS
from nidsd.models.architectures.codebook import squared_distances
from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats, Preprocessor

VOTERS = 5


@dataclass(frozen=True)
class Neighbours:
    """A k-nearest-neighbours classifier."""

    tensors: Mapping[str, Floats]
    preprocessor: Preprocessor

    def scores(self, values: Floats) -> Floats:
        vectors, votes = self.tensors["vectors"], []
        voters = min(VOTERS, len(vectors))
        for block in np.split(self.preprocessor.standardise(values), len(values) // BLOCK_ROWS):
            nearest = np.argpartition(squared_distances(block, vectors), voters - 1)[:, :voters]
            votes.append(self.tensors["classes"][nearest].mean(axis=1, dtype=np.float32))
        return np.log(np.concatenate(votes) + 1e-6)


def load(
    architecture: Architecture, tensors: Mapping[str, Floats], preprocessor: Preprocessor
) -> Neighbours:
    return Neighbours(tensors, preprocessor)
