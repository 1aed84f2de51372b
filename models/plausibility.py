"""Checks that a model file's tensors are such as training could have made.

safetensors has no checksum, and a model of absurd weights would call everything benign.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nidsd.models.info import ModelInfo
from nidsd.models.preprocessing import LEAST_DEVIATION, PREFIX, Preprocessor

INTEGERS = {"cells", "wiring", "classes", "roots", "children", "feature"}  # indices and bits
NETWORK = ("layers.", "filters.", "cell.", "out.")
RAW = (PREFIX, "rehearsal.rows")  # in the units of the features, which may be of any size
MAX_WEIGHT = 1e6  # a step of training moves a weight by about the learning rate
MAX_Z_SCORE = 1e18  # beyond it, a squared distance overflows


def check_tensors(info: ModelInfo, tensors: Mapping[str, NDArray[Any]]) -> None:
    """Raises ValueError for a tensor of the wrong type, or with a value far too large."""
    for name, tensor in tensors.items():
        if tensor.dtype.kind not in ("iu" if name in INTEGERS else "f"):
            raise ValueError(f"{name} cannot be of the type {tensor.dtype}")
        if name in INTEGERS or name.startswith(RAW):
            continue
        largest = float(np.abs(tensor).max(initial=0))
        if largest > (MAX_WEIGHT if name.startswith(NETWORK) else MAX_Z_SCORE):
            raise ValueError(f"{name} holds {largest:.3g}, which no training gives")
    _check_scaling(Preprocessor.from_tensors(tensors, False, len(info.features)))


def _check_scaling(fitted: Preprocessor) -> None:
    """A logarithm is never larger than its number, so this holds with or without one."""
    size = np.maximum(np.abs(fitted.least), np.abs(fitted.most)).astype(np.float64)
    if (np.maximum(np.abs(fitted.mean), fitted.deviation) > 2 * size + 1).any():
        raise ValueError("a mean or a deviation is outside its feature's range")
    if (fitted.deviation < LEAST_DEVIATION / 2).any():
        raise ValueError("a deviation is too small to divide by")
