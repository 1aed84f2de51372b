"""Finds how to compute the features that a model reads, or refuses the model."""

from collections.abc import Callable

from nidsd.features.errors import NidsdError
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.rows.columns import LYCOS_FEATURES
from nidsd.features.rows.lycos import lycos_features
from nidsd.models.info import ModelInfo
from nidsd.models.preparation import Numbers

NAMES_SHOWN = 8


def inputs_for(info: ModelInfo) -> Callable[[Snapshots], Numbers]:
    if unknown := [name for name in info.features if name not in LYCOS_FEATURES]:
        more = f" and {len(unknown) - NAMES_SHOWN} more" if len(unknown) > NAMES_SHOWN else ""
        raise NidsdError(
            f"model {info.name}: it reads features that nidsd does not compute from packets:"
            f" {', '.join(unknown[:NAMES_SHOWN])}{more}"
        )
    columns = [LYCOS_FEATURES.index(name) for name in info.features]
    return lambda snapshots: lycos_features(snapshots)[:, columns]
