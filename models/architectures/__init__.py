"""The arithmetic of each kind of model: prepared inputs in, one score for each class out."""

from collections.abc import Mapping
from importlib import import_module
from typing import Protocol

from nidsd.models.info import Architecture
from nidsd.models.preparation import Floats

KINDS = ("dense",)
# BLAS sums in another order for another shape, and for another place in the matrix. So rows are
# scored in blocks of one shape, each at a place fixed by its position in the stream.
BLOCK_ROWS = 48


class Scorer(Protocol):
    def scores(self, inputs: Floats) -> Floats:
        """Logits, for whole blocks of rows. Their softmax is the probability of each class."""


def scorer_for(architecture: Architecture, tensors: Mapping[str, Floats]) -> Scorer:
    if architecture.kind not in KINDS:
        raise ValueError(f"this version of nidsd has no architecture {architecture.kind!r}")
    scorer: Scorer = import_module(f"{__name__}.{architecture.kind}").load(architecture, tensors)
    return scorer
