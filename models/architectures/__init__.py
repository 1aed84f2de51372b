"""The arithmetic of each kind of model: prepared inputs in, one score for each class out."""

from collections.abc import Mapping
from importlib import import_module
from typing import Protocol, runtime_checkable

from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats, Numbers, Preprocessor

KINDS = ("dense", "convolution", "recurrent", "wisard", "codebook", "neighbours", "forest")
# BLAS sums in another order for another shape, and for another place in the matrix. So rows are
# scored in blocks of one shape, each at a place fixed by its position in the stream.
BLOCK_ROWS = 96


class Scorer(Protocol):
    """The forward pass of one architecture."""

    def scores(self, values: Floats) -> Floats:
        """Logits, for whole blocks of rows that are prepared but for their z-scores."""


@runtime_checkable
class RawScorer(Protocol):
    """One that prepares rows itself, and scores each alike wherever it stands."""

    def raw_scores(self, rows: Numbers, as_probabilities: bool = False) -> Floats: ...


def scorer_for(
    architecture: Architecture, tensors: Mapping[str, Floats], preprocessor: Preprocessor
) -> Scorer | RawScorer:
    if architecture.kind not in KINDS:
        raise ValueError(f"this version of nidsd has no architecture {architecture.kind!r}")
    return import_module(f"{__name__}.{architecture.kind}").load(
        architecture, tensors, preprocessor
    )
