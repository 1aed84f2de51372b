"""A batch of flows as detectors and sinks get it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.features.context.hosts import Context
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.meter import Batch
from nidsd.features.rows.layouts import Layout


class Verdicts(NamedTuple):
    """What the classifier has made of each row, or of each observation's flow so far."""

    names: Sequence[str]
    classes: NDArray[np.uint8]  # into `names`; 0 is benign
    scores: NDArray[np.float32]  # the highest probability of attack


class FlowBatch:
    """Rows and observations, with their features, which are computed once for all readers.

    It is valid during the call that it is given to. A reader of the `gateway` layout must ask
    for its features in every batch, since that is what counts the batch in the context.
    """

    def __init__(self, batch: Batch, context: Context) -> None:
        self.rows, self.observations, self.sightings, self.now = batch
        self.row_verdicts: Verdicts | None = None
        self.observation_verdicts: Verdicts | None = None
        self.row_names: Sequence[str] = ()  # the server's, or nothing, for each described one
        self.observation_names: Sequence[str] = ()
        self._context = context
        self._features: dict[str, NDArray[np.floating[Any]]] = {}

    def snapshots(self, layout: Layout) -> Snapshots:
        return self.observations if layout.observes else self.rows

    def verdicts(self, layout: Layout) -> Verdicts | None:
        return self.observation_verdicts if layout.observes else self.row_verdicts

    def server_names(self, layout: Layout) -> Sequence[str]:
        return self.observation_names if layout.observes else self.row_names

    def features(self, layout: Layout) -> NDArray[np.floating[Any]]:
        """A row for each described snapshot of the layout's stream."""
        if layout.name not in self._features:
            self._features[layout.name] = layout.compute(self.snapshots(layout), self._context)
        return self._features[layout.name]
