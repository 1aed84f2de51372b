"""A model of peers, with the thresholds that its training chose."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.detection.infections.input_names import PEER_FEATURES
from nidsd.features.errors import NidsdError
from nidsd.models.info import Mode, Thresholds
from nidsd.models.model import Model
from nidsd.models.preprocessing import Floats

EVEN_ODDS = Thresholds(beacon=0, lead=0, alert=0)  # where training had no benign peer to go by


class Verdicts(NamedTuple):
    """For each peer: the log-odds that it is not benign, and the likeliest of the other classes."""

    odds: Floats
    classes: NDArray[np.intp]


class PeerModel:
    """Raises NidsdError for a model of anything else."""

    def __init__(self, model: Model) -> None:
        if not set(model.info.features) <= set(PEER_FEATURES):
            raise NidsdError(f"model {model.info.name}: it judges flows, so give it with --model")
        self.model = model
        self._columns = np.array(list(map(PEER_FEATURES.index, model.info.features)))

    def judge(self, rows: Floats) -> Verdicts:
        """`rows` have all of PEER_FEATURES."""
        scores = self.model.scores(rows.take(self._columns, axis=1))
        attacks = scores[:, 1:]
        return Verdicts(np.logaddexp.reduce(attacks, 1) - scores[:, 0], 1 + attacks.argmax(1))

    def thresholds(self, reads_names: bool) -> Thresholds:
        mode: Mode = "with_names" if reads_names else "without_names"
        return self.model.info.thresholds.get(mode, EVEN_ODDS)
