"""A random forest, as arrays of nodes. A leaf's children are itself."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats, Preprocessor

MAX_DEPTH = 40


@dataclass(frozen=True)
class Forest:
    """A random forest, which averages the class shares of each tree's leaf."""

    tensors: Mapping[str, Floats]
    preprocessor: Preprocessor

    def __post_init__(self) -> None:
        nodes, inputs = len(self.tensors["threshold"]), len(self.preprocessor.mean)
        for name, limit in {"children": nodes, "roots": nodes, "feature": inputs}.items():
            if not 0 <= self.tensors[name].min() <= self.tensors[name].max() < limit:
                raise ValueError(f"a tree's {name} is out of range")

    def scores(self, values: Floats) -> Floats:
        inputs = self.preprocessor.standardise(values)
        roots, children, feature = (
            self.tensors[name].astype(np.intp, copy=False)
            for name in ("roots", "children", "feature")
        )
        nodes = np.tile(roots, (len(inputs), 1))
        for _ in range(MAX_DEPTH):
            tested = np.take_along_axis(inputs, feature[nodes], axis=1)
            nodes = children[nodes, (tested > self.tensors["threshold"][nodes]).astype(np.intp)]
        return np.log(self.tensors["shares"][nodes].mean(axis=1) + 1e-6)


def load(
    architecture: Architecture, tensors: Mapping[str, Floats], preprocessor: Preprocessor
) -> Forest:
    return Forest(tensors, preprocessor)
