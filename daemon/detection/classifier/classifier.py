"""The model's inputs, the model and the correlator, joined."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count

import numpy as np

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.correlator import Correlator, families_of
from nidsd.daemon.detection.classifier.incidents import Explain
from nidsd.daemon.detection.classifier.inputs import Inputs, inputs_for
from nidsd.daemon.detection.classifier.suppression import has_class, suppressed_by
from nidsd.daemon.detection.classifier.vote_counter import Witnesses
from nidsd.daemon.detection.events import Detection, Input, ModelName
from nidsd.daemon.detection.protocol import Change, DetectorStats, ModelStats
from nidsd.daemon.histogram import Histogram
from nidsd.features.facts.patterns import REPETITION
from nidsd.features.flow_batch import FlowBatch, Verdicts
from nidsd.features.needs import Needs
from nidsd.models.drift import Drift
from nidsd.models.model import Model
from nidsd.models.preprocessing import Floats, Numbers

INPUTS_SHOWN = 5


class Classifier:
    """The detector that runs a model on every flow. It also gives each batch its verdicts."""

    def __init__(
        self, model: Model, config: Config, seed: int = 0, witnesses: Witnesses = "both"
    ) -> None:
        """One witness alone is for measuring what the other adds."""
        self._model, self._seed, self._witnesses = model, seed, witnesses
        self._config, self._mutes = config, list[Rule]()
        self._inputs = inputs_for(model.info, config)
        self._serials = count(1)
        self._correlator = self._correlator_for(model, self._inputs, config)
        self._drift = Drift(model)
        self._gives_verdicts = config.flow_verdicts
        self._position = 0  # rows so far
        self._batch_sizes = Histogram(1, 4, 16, 64, 256, 1024, 4096, 16_384)
        self._batch_seconds = Histogram(0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1)
        # The counts of correlators that a reload has replaced.
        self._earlier_flows: Counter[str] = Counter()
        self._earlier_evicted = self._earlier_lost = 0

    @property
    def needs(self) -> Needs:
        return self._inputs.layout.needs

    def process(self, batch: FlowBatch) -> list[Detection]:
        began, classes = time.perf_counter(), self._model.info.classes
        features = self._inputs.rows_of(batch)
        probabilities = np.empty((0, len(classes)), dtype=np.float32)
        if len(features):
            probabilities = self._model.probabilities(features, self._position)
            self._drift.add(features, self._position)
        snapshots = batch.snapshots(self._inputs.layout)
        explain = partial(self._explainer, features, probabilities)
        reports = list(self._correlator.process(snapshots, probabilities, batch.now, explain))
        if self._gives_verdicts:
            ended, described = self._correlator.counter.verdicts(snapshots)
            batch.row_verdicts = Verdicts(classes, *ended)
            batch.observation_verdicts = Verdicts(classes, *described)
        if len(features):
            self._position += len(features)
            self._batch_sizes.add(len(features))
            self._batch_seconds.add(time.perf_counter() - began)
        return reports

    def finish(self, now: int) -> list[Detection]:
        return list(self._correlator.incidents.end_all(now))

    def prepare(self, config: Config, model: Model | None) -> Change:
        """Votes and incidents carry over, unless the model's inputs or families are others."""
        assert model
        inputs = inputs_for(model.info, config)
        suppressed_by(config.suppress, families_of(model.info))  # it refuses an unknown class

        def change(now: int) -> list[Detection]:
            reports = []
            if inputs.layout is self._inputs.layout and _kinds(model) == _kinds(self._model):
                self._configure(self._correlator, model, config)
            else:
                reports, so_far = self.finish(now), self.stats()
                self._earlier_flows = self._flows_by_class()
                self._earlier_evicted = so_far.incidents_evicted
                self._earlier_lost = so_far.votes_lost
                self._correlator = self._correlator_for(model, inputs, config)
            if model.hash != self._model.hash:
                self._drift = Drift(model)
            self._model, self._inputs, self._config = model, inputs, config
            return reports

        return change

    def mute(self, rules: Sequence[Rule]) -> None:
        self._mutes = list(rules)
        self._configure(self._correlator, self._model, self._config)

    def stats(self) -> DetectorStats:
        model, correlator = self._model, self._correlator
        return DetectorStats(
            classes=tuple(model.info.classes[1:]),
            lead_classes=(*model.info.classes[1:], REPETITION),
            incidents_evicted=self._earlier_evicted + correlator.incidents.evicted,
            votes_lost=self._earlier_lost + correlator.counter.lost_votes,
            model=ModelStats(
                _name_of(model),
                model.info.architecture.name,
                self._flows_by_class(),
                self._drift.share,
                self._batch_sizes.buckets(),
                self._batch_seconds.buckets(),
            ),
        )

    def _flows_by_class(self) -> Counter[str]:
        flows = self._earlier_flows.copy()
        flows.update(self._correlator.counter.flows_by_class())
        return flows

    def _correlator_for(self, model: Model, inputs: Inputs, config: Config) -> Correlator:
        # The facts are of observations, so a model of finished flows is the only witness.
        witnesses = self._witnesses if inputs.layout.observes else "model"
        correlator = Correlator(model.info, config, self._serials, self._seed, witnesses)
        self._configure(correlator, model, config)
        return correlator

    def _configure(self, correlator: Correlator, model: Model, config: Config) -> None:
        mutes = [rule for rule in self._mutes if has_class(rule.attack, families_of(model.info))]
        config = config.model_copy(update={"suppress": [*config.suppress, *mutes]})
        correlator.configure(model.info, _name_of(model), config)

    def _explainer(self, features: Numbers, probabilities: Floats, row: int) -> Explain:
        """Most incidents are never reported, so the work is put off."""
        if row < 0:
            return tuple
        attack, layout = 1 + int(probabilities[row, 1:].argmax()), self._inputs.layout.name
        return partial(_weightiest_inputs, self._model, layout, features[row].copy(), attack)


def _weightiest_inputs(model: Model, layout: str, row: Numbers, attack: int) -> tuple[Input, ...]:
    from nidsd.features.rows.dictionary import describe_feature

    weights, names = model.weigh_inputs(row, attack), model.info.features
    return tuple(
        Input(names[at], float(row[at]), float(weights[at]), describe_feature(names[at], layout)[1])
        for at in np.argsort(-weights, kind="stable")[:INPUTS_SHOWN]
        if weights[at] > 0
    )


def _name_of(model: Model) -> ModelName:
    return ModelName(model.info.name, model.hash)


def _kinds(model: Model) -> object:
    return model.info.classes, [(one.classes, one.group_by) for one in model.info.families]
