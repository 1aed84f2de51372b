"""What the pipeline asks of a detector."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.events import Detection, ModelName
from nidsd.daemon.histogram import Buckets
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs
from nidsd.models.model import Model

# Puts new settings in force at a steady time, and returns the reports of incidents that it ends.
Change = Callable[[int], list[Detection]]


@dataclass(frozen=True)
class ModelStats:
    """The counters of a detector that runs a model."""

    name: ModelName
    architecture: str
    flows_by_class: Mapping[str, int]
    drift: float
    batch_sizes: Buckets
    batch_seconds: Buckets


@dataclass(frozen=True)
class DetectorStats:
    """The counters of one detector."""

    classes: tuple[str, ...]  # that it can alert on
    lead_classes: tuple[str, ...] = ()
    incidents_evicted: int = 0
    votes_lost: int = 0
    model: ModelStats | None = None


class Detector(Protocol):
    """A finder of incidents. It does no I/O, and its only clock is the batches'."""

    @property
    def needs(self) -> Needs: ...

    def process(self, batch: FlowBatch) -> list[Detection]:
        """The reports that fall due before `batch.now`, in order of time."""

    def finish(self, now: int) -> list[Detection]:
        """End every open incident."""

    def prepare(self, config: Config, model: Model | None) -> Change:
        """Check new settings, and change nothing yet. Raises NidsdError to refuse them."""

    def mute(self, rules: Sequence[Rule]) -> None:
        """The policy hides what they cover. This is so that it hides nothing else with it."""

    def stats(self) -> DetectorStats:
        """It may be called from any thread."""
