"""How much of the traffic is unlike anything that a model was fitted to.

A row is unlike the reference rows when its Mahalanobis distance from them is above that of all
but one in a hundred of them.
"""

import numpy as np

from nidsd.models.model import Model
from nidsd.models.preprocessing import Floats, Numbers

CENTRE, WHITENING = "drift.centre", "drift.whitening"
MAX_FEATURES = 256  # nidsd computes fewer, so a wider model never meets traffic
RIDGE = 0.01  # so that an input which never varied may still vary a little
USUAL_SHARE = 0.99
STRIDE = 32  # one row in this many is measured
BUSY_BATCH, BUSY_STRIDE = 256, 8
MEMORY = 256  # measured rows


def reference_of(inputs: Floats) -> dict[str, Floats]:
    """The tensors that describe these prepared rows."""
    if inputs.shape[1] > MAX_FEATURES:
        return {}
    centre = inputs.mean(axis=0, dtype=np.float64)
    centred = inputs - centre
    variances, axes = np.linalg.eigh(centred.T @ centred / len(inputs))
    whitening = axes / np.sqrt(np.maximum(variances, 0) + RIDGE)
    limit = np.quantile(np.linalg.norm(centred @ whitening, axis=1), USUAL_SHARE)
    tensors = {CENTRE: centre, WHITENING: whitening / max(limit, 1)}
    return {name: np.ascontiguousarray(value, np.float32) for name, value in tensors.items()}


class Drift:
    """A running estimate of the share of rows that are unlike the model's training data.

    `share` is about 0.01 on familiar traffic and rises toward 1. Without a reference it is 0.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._unlike = self._measured = 0.0

    @property
    def share(self) -> float:
        return self._unlike / max(self._measured, 16)

    def add(self, rows: Numbers, position: int) -> None:
        tensors = self._model.tensors
        # On a busy link, one batch in several is plenty.
        if len(rows) > BUSY_BATCH and position // len(rows) % BUSY_STRIDE:
            return
        sample = rows[-position % STRIDE :: STRIDE]
        if WHITENING in tensors and len(sample):
            offsets = (self._model.preparation.apply(sample) - tensors[CENTRE]) @ tensors[WHITENING]
            unlike = np.count_nonzero(np.einsum("ij,ij->i", offsets, offsets) > 1)
            kept = (1 - 1 / MEMORY) ** len(sample)
            self._unlike = self._unlike * kept + int(unlike)
            self._measured = self._measured * kept + len(sample)
