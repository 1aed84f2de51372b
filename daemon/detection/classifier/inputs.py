"""Finds how to compute the features that a model reads, or refuses the model."""

from collections.abc import Sequence

from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.features.context.gateway import gateway_features
from nidsd.features.context.hosts import Context
from nidsd.features.errors import NidsdError
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.flows.table import FlowTable
from nidsd.features.meter import Batch
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.models.preprocessing import Numbers

NAMES_SHOWN = 8
FEATURE_SETS = {name: layout.features for name, layout in LAYOUTS.items()}
FEATURE_SETS["gateway"] = GATEWAY_FEATURES


class Inputs:
    """The gateway features are read from observations, and all others from finished rows."""

    def __init__(self, features: Sequence[str], context: Context, reader: str = "") -> None:
        lacking = {
            kind: [name for name in features if name not in known]
            for kind, known in FEATURE_SETS.items()
        }
        self.kind = min(lacking, key=lambda kind: len(lacking[kind]))
        if unknown := lacking[self.kind]:
            more = f" and {len(unknown) - NAMES_SHOWN} more" if len(unknown) > NAMES_SHOWN else ""
            raise NidsdError(
                f"model {reader}: it reads features that nidsd does not compute from packets:"
                f" {', '.join(unknown[:NAMES_SHOWN])}{more}"
            )
        known = FEATURE_SETS[self.kind]
        self._columns = None if tuple(features) == known else list(map(known.index, features))
        self._context = context

    @property
    def observes(self) -> bool:
        return self.kind == "gateway"

    def subscribe(self, table: FlowTable, *, rows_too: bool = False) -> None:
        table.wants_framing |= self.kind == "cicflowmeter"
        table.wants_observations = self.observes
        table.wants_rows = rows_too or not self.observes

    def stream_of(self, batch: Batch) -> Snapshots:
        return batch.observations if self.observes else batch.rows

    def describe(self, snapshots: Snapshots) -> Numbers:
        rows: Numbers = (
            gateway_features(snapshots, self._context)
            if self.observes
            else LAYOUTS[self.kind].compute(snapshots)
        )
        return rows if self._columns is None else rows[:, self._columns]
