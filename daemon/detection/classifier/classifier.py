"""Snapshots in, notices out: the inputs, the model and the jury, joined."""

import logging
import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.correlator import Jury, Verdicts
from nidsd.daemon.detection.classifier.incidents import IncidentCounters, Notice
from nidsd.daemon.detection.classifier.inputs import Inputs
from nidsd.daemon.detection.classifier.suppression import Suppression
from nidsd.daemon.detection.histogram import Histogram
from nidsd.features.context.hosts import Context
from nidsd.features.errors import NidsdError
from nidsd.features.meter import Batch
from nidsd.models.datasets.known import kind_named
from nidsd.models.drift import Drift
from nidsd.models.model import Model

log = logging.getLogger(__name__)


class Detector:
    """`listeners` get every batch of verdicts, after the jury."""

    def __init__(
        self, model: Model, config: Config, tell: Callable[[Notice], None], seed: int = 0
    ) -> None:
        self.counters = IncidentCounters()
        self.batch_sizes = Histogram([1, 4, 16, 64, 256, 1024, 4096])
        self.batch_seconds = Histogram([0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1])
        self.listeners: list[Callable[[Verdicts], None]] = []
        self._tell, self._seed = tell, seed
        self._context = Context(seed)
        self._earlier_flows: Counter[str] = Counter()
        self.inputs = self._inputs_for(model, config)
        self.jury = Jury(model, config, tell, self.counters, seed)
        self.drift = Drift(model)

    @property
    def model(self) -> Model:
        return self.jury.model

    def flows_by_class(self) -> Counter[str]:
        jury, flows = self.jury, self._earlier_flows.copy()
        flows.update(dict(zip(jury.model.info.classes, jury.count.flows_by_class(), strict=True)))
        return flows

    def verdicts(self) -> list[tuple[str, float]]:
        """The class and score of each flow that ended in the last batch, if they are kept."""
        return [
            (self.model.info.classes[attack], score) for attack, score in self.jury.count.verdicts
        ]

    def judge(self, batch: Batch) -> None:
        began = time.perf_counter()
        snapshots, position = self.inputs.stream_of(batch), int(self.batch_sizes.sum)
        features = self.inputs.describe(snapshots)
        if len(features):
            probabilities = self.model.probabilities(features, position)
            self.drift.add(features, position)
        else:
            probabilities = np.empty((0, len(self.model.info.classes)), dtype=np.float32)
        verdicts = Verdicts(snapshots, features, probabilities, batch.now)
        for hear in (self.jury.hear, *self.listeners):
            hear(verdicts)
        if len(features):
            self.batch_sizes.add(len(features))
            self.batch_seconds.add(time.perf_counter() - began)

    def prepare_change(self, model: Model, config: Config) -> Callable[[int], None]:
        """Check new settings, and return the function that puts them in force at a given time.

        Votes and incidents carry over unless the model's classes or families differ.
        """
        inputs = self._inputs_for(model, config)
        suppression = Suppression(config.suppress, model.info.families)

        def change(now: int) -> None:
            if model.hash != self.model.hash:
                self.drift = Drift(model)
            if inputs.kind != self.inputs.kind or _kinds(model) != _kinds(self.model):
                self.jury.incidents.end_all(now)
                successor = Jury(model, config, self._tell, self.counters, self._seed)
                self._earlier_flows, self.jury = self.flows_by_class(), successor
            self.inputs = inputs
            self.jury.model, self.jury.incidents.info = model, model.info
            self.jury.policy.config = config
            self.jury.count.suppression = suppression
            self.jury.count.set_rules(model.info)

        return change

    def _inputs_for(self, model: Model, config: Config) -> Inputs:
        inputs = Inputs(model.info.features, self._context, model.info.name)
        kind = kind_named(model.info.training.dataset)
        origin = f"model {model.info.name}: it was trained on {kind.name}"
        if kind.mismatch and not config.approximate_inputs:
            raise NidsdError(
                f"{origin}, and {kind.mismatch}. nidsd would feed it other quantities; give"
                " --approximate-inputs to run it anyway"
            )
        if difference := kind.mismatch or kind.caveat:
            log.warning("%s, and %s", origin, difference)
        return inputs


def _kinds(model: Model) -> object:
    return model.info.classes, [(one.classes, one.group_by) for one in model.info.families]
