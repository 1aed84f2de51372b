"""Finds the least strict rules under which a model is quiet on known-good traffic.

Each family is tried on every rung of a ladder at once, so live traffic need be seen only once.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.classifier import Classifier
from nidsd.daemon.detection.classifier.inputs import Inputs
from nidsd.daemon.detection.events import IncidentEvent
from nidsd.daemon.detection.protocol import Detector
from nidsd.daemon.detection.wording import describe
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.errors import NidsdError
from nidsd.features.flow_batch import FlowBatch
from nidsd.models.datasets.sample import Sample
from nidsd.models.drift import reference_of
from nidsd.models.info import Family
from nidsd.models.model import Model

# The least threshold, and the factor on the votes.
LADDER = ((0, 1), (0.98, 1), (0.99, 2), (0.997, 4), (0.997, 8), (0.999, 64), (0.999, 4096))
LAST_MILD_RUNG = 4
MAX_KEPT = 1000  # incidents of one family on one rung
DRIFT_ROWS = 20_000
LEAST_DRIFT_ROWS = 500


class Calibration(Sink):
    """The sink that notes what each rung would alert on. Its detectors are named by their rungs."""

    def __init__(self, model: Model, config: Config) -> None:
        self._model, self._config = model, config
        self._inputs = Inputs(model.info.features, model.info.name)
        self._sample = Sample(DRIFT_ROWS)
        self._ended: dict[tuple[str, int], list[IncidentEvent]] = {}

    def detectors(self, seed: int = 0) -> list[Detector]:
        families = len(self._model.info.families)
        rungs = range(len(LADDER))
        models = [self._on_rungs([rung] * families).with_info(name=str(rung)) for rung in rungs]
        return [Classifier(model, self._config, seed) for model in models]

    def write_event(self, event: IncidentEvent) -> None:
        kept = self._ended.setdefault((event.incident.family, int(event.model.name)), [])
        if event.state == "end" and len(kept) < MAX_KEPT:
            kept.append(event)

    def write_flows(self, batch: FlowBatch) -> None:
        if len(rows := self._inputs.rows_of(batch)):
            self._sample.add(rows.astype(np.float32))

    def finish(self, name: str, force: bool) -> tuple[Model, list[str]]:
        """The calibrated model, and what changed, in words."""
        if not self._sample.seen:
            raise NidsdError("there were no flows to calibrate on")
        rungs = [self._quiet_rung(family, force) for family in self._model.info.families]
        training = self._model.info.training.model_copy(update={"parent": self._model.title})
        model = self._on_rungs(rungs).with_info(name=name, training=training)
        changes = list(self._changes(model))
        if self._sample.seen >= LEAST_DRIFT_ROWS:
            reference = reference_of(model.preparation.apply(self._sample.rows()))
            model = Model(model.info, model.tensors | reference)
            changes.append("drift: now measured against this traffic")
        return model, changes

    def _on_rungs(self, rungs: list[int]) -> Model:
        pairs = zip(self._model.info.families, rungs, strict=True)
        return self._model.with_info(families=[_raised(one, *LADDER[rung]) for one, rung in pairs])

    def _quiet_rung(self, family: Family, force: bool) -> int:
        found = [self._ended.get((family.name, rung), []) for rung in range(len(LADDER))]
        advice = "Leave it out with --filter or --suppress"
        if found[-1]:
            raise NidsdError(f"no threshold is quiet on this: {_words(found[-1][0])}. {advice}")
        obvious = [*found[LAST_MILD_RUNG], *filter(partial(_is_obvious, family), found[0])]
        if obvious and not force:
            raise NidsdError(
                f"this looks like a real attack: {_words(obvious[0])}. {advice}, or give --force"
                " to learn it away, and attacks like it too"
            )
        return found.index([])

    def _changes(self, model: Model) -> Iterator[str]:
        for old, new in zip(self._model.info.families, model.info.families, strict=True):
            if old == new:
                yield f"{old.name}: already quiet, and unchanged"
                continue
            yield (
                f"{old.name}: threshold {old.threshold:g} to {new.threshold:g}, votes"
                f" {old.votes:g} to {new.votes:g}. These, and their like, no longer alert:"
            )
            yield from (f"  {_words(event)}" for event in self._ended[old.name, 0])


def _raised(family: Family, threshold: float, factor: int) -> Family:
    changes = {
        "threshold": max(family.threshold, threshold),
        "votes": min(family.votes * factor, 1e6),
        "lone_packets": family.lone_packets and min(family.lone_packets * factor, 2**32 - 1),
    }
    return family.model_copy(update=changes)


def _is_obvious(family: Family, event: IncidentEvent) -> bool:
    """The model was sure of it, and it went well beyond what opens an incident."""
    evidence = event.evidence
    heavy = family.lone_packets is not None and evidence.packets >= 3 * family.lone_packets
    return evidence.score >= 0.98 and (evidence.flows >= 3 * family.votes or heavy)


def _words(event: IncidentEvent) -> str:
    return f"{event.attack} from {event.flow.client} to {event.flow.server}, {describe(event)}"
