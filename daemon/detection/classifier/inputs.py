"""Finds how to compute the features that a model reads, or refuses the model."""

import logging
from collections.abc import Sequence

from nidsd.daemon.config.schema import Config
from nidsd.features.errors import NidsdError, UsageError
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.models.datasets.known import kind_named
from nidsd.models.info import ModelInfo
from nidsd.models.preprocessing import Numbers

log = logging.getLogger(__name__)

NAMES_SHOWN = 8


class Inputs:
    """A model's features, as columns of the layout that has them all."""

    def __init__(self, features: Sequence[str], reader: str = "") -> None:
        self.features = features
        lacking = {
            name: [feature for feature in features if feature not in layout.features]
            for name, layout in LAYOUTS.items()
        }
        self.layout = LAYOUTS[min(lacking, key=lambda name: len(lacking[name]))]
        if unknown := lacking[self.layout.name]:
            more = f" and {len(unknown) - NAMES_SHOWN} more" if len(unknown) > NAMES_SHOWN else ""
            raise NidsdError(
                f"model {reader}: it reads features that nidsd does not compute from packets:"
                f" {', '.join(unknown[:NAMES_SHOWN])}{more}"
            )
        known = self.layout.features
        self._columns = None if tuple(features) == known else list(map(known.index, features))

    def rows_of(self, batch: FlowBatch) -> Numbers:
        rows = batch.features(self.layout)
        return rows if self._columns is None else rows[:, self._columns]


def inputs_for(info: ModelInfo, config: Config) -> Inputs:
    if info.judges_peers:
        raise NidsdError(f"model {info.name}: it judges peers, so give it with --peer-model")
    inputs = Inputs(info.features, info.name)
    if config.flow_verdicts and LAYOUTS[config.flow_format].observes and not inputs.layout.observes:
        raise UsageError(
            f"model {info.name}: it judges finished flows, so it has no verdict for the rows of"
            f" the {config.flow_format} layout"
        )
    kind = kind_named(info.training.dataset)
    origin = f"model {info.name}: it was trained on {kind.name}"
    if kind.mismatch and not config.approximate_inputs:
        raise NidsdError(
            f"{origin}, and {kind.mismatch}. nidsd would feed it other quantities; give"
            " --approximate-inputs, or in Python approximate_inputs=True, to run it anyway"
        )
    if difference := kind.mismatch or kind.caveat:
        log.warning("%s, and %s", origin, difference)
    return inputs
