"""The model's inputs, the model, the count of votes and the incidents, joined."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count

import numpy as np

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.incidents import Incidents
from nidsd.daemon.detection.classifier.inputs import inputs_for
from nidsd.daemon.detection.classifier.row_facts import RowFacts
from nidsd.daemon.detection.classifier.suppression import has_class, quieted_by, suppressed_by
from nidsd.daemon.detection.classifier.vote_counter import (
    ThresholdHit,
    VoteCounter,
    Witnesses,
)
from nidsd.daemon.detection.classifier.votes_in_words import Explain
from nidsd.daemon.detection.detector import Change, Detector, ModelStats
from nidsd.daemon.findings.detection import ModelName
from nidsd.daemon.findings.record import Input
from nidsd.daemon.histogram import Histogram
from nidsd.features.facts.patterns import BREAKIN, REPETITION
from nidsd.features.flow_batch import FlowBatch, Verdicts
from nidsd.features.flows.store import slots_for
from nidsd.features.needs import Needs
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.models.classes import is_of_papers
from nidsd.models.drift import Drift
from nidsd.models.info import Family, ModelInfo
from nidsd.models.model import Model
from nidsd.models.model_file import load_model
from nidsd.models.preprocessing import Numbers

INPUTS_SHOWN = 5
BUILT_IN = (  # no model has these
    Family(name=REPETITION, classes=[REPETITION], quiet_s=3600, severity=3),
    Family(name=BREAKIN, classes=[BREAKIN], quiet_s=3600, severity=1),
)
GATEWAY = LAYOUTS["gateway"]


class Classifier(Detector):
    """The detector that runs a model on every flow. It also gives each batch its verdicts."""

    can_be_calibrated = True

    def __init__(
        self, config: Config, seed: int = 0, model: Model | None = None, heard: Witnesses = "both"
    ) -> None:
        """`model` takes the place of the settings'. One witness alone shows what the other adds."""
        super().__init__(config, seed)
        self._config, self._seed, self._heard, self._mutes = config, seed, heard, list[Rule]()
        self._model = model or load_model(config.model)
        self._inputs, self._drift = inputs_for(self._model.info, config), Drift(self._model)
        self._serials, self._position = count(1), 0  # the latter counts the rows so far
        self._batch_sizes = Histogram(1, 4, 16, 64, 256, 1024, 4096, 16_384)
        self._batch_seconds = Histogram(0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1)
        self._earlier_flows, self._earlier_lost = Counter[str](), 0  # of counters before a reload
        self._begin_counting()

    def begin(self, batch: FlowBatch) -> None:
        began, self._features = time.perf_counter(), self._inputs.rows_of(batch)
        self._snapshots, self._counted, self._has_hit = batch.observations, 0, False
        if self._row_facts:
            batch.features(GATEWAY)  # which counts the facts
            self._snapshots = self._row_facts.join(batch.rows, batch.observations)
        self._probabilities = np.empty((0, len(self._model.info.classes)), dtype=np.float32)
        self._counter.begin_batch(self._snapshots)
        if rows := len(self._features):
            self._probabilities = self._model.probabilities(self._features, self._position)
            self._drift.add(self._features, self._position)
            self._position += rows
            self._batch_sizes.add(rows)
            self._batch_seconds.add(time.perf_counter() - began)

    def read(self, batch: FlowBatch, deadline: int) -> bool:
        """A hit waits for the inventory to reach its time, and the count waits for the hit."""
        counter, snapshots = self._counter, self._snapshots
        if not self._has_hit:
            self._counted, hit = counter.take(
                snapshots, self._probabilities, self._counted, deadline
            )
            if hit:
                self._has_hit = True
                self.inventory.timers.add(hit.time, (self.share.order, 0), partial(self._open, hit))
        if self._has_hit or self._counted < snapshots.count:
            return True
        if self._config.flow_verdicts:
            batch.row_verdicts, batch.observation_verdicts = (
                Verdicts(counter.names, *some) for some in counter.verdicts(snapshots)
            )
        del self._features, self._probabilities
        return False

    def prepare(self, config: Config) -> Change:
        """Votes and incidents carry over, unless the model's inputs or families are others."""
        model = load_model(config.model)
        inputs = inputs_for(model.info, config)
        suppressed_by(config.suppress, _families_of(model.info))  # it refuses an unknown class
        is_alike = inputs.layout is self._inputs.layout and _kinds(model) == _kinds(self._model)

        def change(now: int) -> None:
            if not is_alike:
                self.tracker.end_all(self.share, now)
                so_far = self.stats()
                self._earlier_flows = Counter(so_far.flows_by_class)
                self._earlier_lost = so_far.votes_lost
            if model.hash != self._model.hash:
                self._drift = Drift(model)
            self._model, self._inputs, self._config = model, inputs, config
            (self._configure if is_alike else self._begin_counting)()

        return change

    def mute(self, rules: Sequence[Rule]) -> None:
        self._mutes = list(rules)
        self._configure()

    def stats(self) -> ModelStats:
        flows = self._earlier_flows.copy()
        flows.update(self._counter.flows_by_class())
        return ModelStats(
            ModelName(self._model.info.name, self._model.hash),
            self._model.info.architecture.name,
            self._model.info.classes[1:],
            flows,
            self._earlier_lost + self._counter.lost_votes,
            self._drift.share,
            self._batch_sizes.buckets(),
            self._batch_seconds.buckets(),
        )

    def _begin_counting(self) -> None:
        info, config, self.needs = self._model.info, self._config, self._inputs.layout.needs
        sizes = len(_families_of(info)), slots_for(config.flow_capacity)
        self._row_facts = None if self._inputs.layout.observes else RowFacts(sizes[1])
        if self._row_facts:
            self.needs |= GATEWAY.needs | Needs.VERDICTS
        self._counter = VoteCounter(info.classes, *sizes, self._seed, config.flow_verdicts)
        self._incidents = Incidents(self._counter, self._serials)
        self.share.capacity = self._counter.incidents.capacity
        self._configure()

    def _configure(self) -> None:
        info, families = self._model.info, _families_of(self._model.info)
        mutes = [rule for rule in self._mutes if has_class(rule.attack, families)]
        sensors = None, self._config.sensor_name
        rules = [rule for rule in (*self._config.suppress, *mutes) if rule.sensor in sensors]
        exempt = suppressed_by(rules, families), quieted_by(info.quiet, families)
        doubted = [one.name for one in families if self._row_facts and is_of_papers(one.name)]
        self._counter.configure(families, *exempt, self._heard, "tries" in info.features, doubted)
        self._incidents.families = families
        self._incidents.model = ModelName(info.name, self._model.hash)

    def _open(self, hit: ThresholdHit, now: int) -> None:
        self._has_hit, evict = False, partial(self.tracker.make_room, self.share, now)
        incident = self._incidents.add(hit, self._explainer(hit), evict)
        self.tracker.open(self.share, incident, now, hit.skew)

    def _explainer(self, hit: ThresholdHit) -> Explain:
        """Most incidents are never reported, so the work is put off."""
        if (row := hit.row) < 0 or self._incidents.families[hit.family].name == BREAKIN:
            return list
        attack, layout = 1 + int(self._probabilities[row, 1:].argmax()), self._inputs.layout.name
        return partial(_weightiest_inputs, self._model, layout, self._features[row].copy(), attack)


def _weightiest_inputs(model: Model, layout: str, row: Numbers, attack: int) -> list[Input]:
    from nidsd.features.rows.dictionary import describe_feature

    weights, names = model.weigh_inputs(row, attack), model.info.features
    return [
        Input(
            name=names[at],
            value=round(float(row[at]), 3),
            weight=round(float(weights[at]), 2),
            meaning=describe_feature(names[at], layout)[1],
        )
        for at in np.argsort(-weights, kind="stable")[:INPUTS_SHOWN]
        if weights[at] > 0
    ]


def _families_of(info: ModelInfo) -> list[Family]:
    taken = {name for family in info.families for name in (family.name, *family.classes)}
    return [*info.families, *(family for family in BUILT_IN if family.name not in taken)]


def _kinds(model: Model) -> object:
    return model.info.classes, [(one.classes, one.group_by) for one in model.info.families]
