"""Verdicts in, notices out: one set of rules, with its count of votes and its incidents."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.incidents import IncidentCounters, Incidents, Input, Notice
from nidsd.daemon.detection.classifier.suppression import Suppression
from nidsd.daemon.detection.classifier.vote_counter import VoteCounter
from nidsd.daemon.detection.policy import Policy
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.flows.store import slots_for
from nidsd.models.model import Model
from nidsd.models.preprocessing import Floats, Numbers

INPUTS_SHOWN = 5


class Verdicts(NamedTuple):
    """A batch, valid during the call that it is given to."""

    snapshots: Snapshots
    features: Numbers
    probabilities: Floats
    now: int  # more snapshots may still come at this time, but none before it


class Jury:
    def __init__(
        self,
        model: Model,
        config: Config,
        tell: Callable[[Notice], None],
        counters: IncidentCounters | None = None,
        seed: int = 0,
    ) -> None:
        self.model = model
        self.policy = Policy(config)
        suppression = Suppression(config.suppress, model.info.families)
        self.count = VoteCounter(model.info, suppression, slots_for(config.max_flows), seed)
        self.count.keeps_verdicts = config.flow_verdicts
        counters = counters or IncidentCounters()
        self.incidents = Incidents(self.count, model.info, self.policy, counters, tell)

    def hear(self, verdicts: Verdicts) -> None:
        snapshots, features, probabilities, now = verdicts
        self.count.verdicts.clear()
        at = 0
        while at < snapshots.count:
            at, passed = self.count.take(snapshots, probabilities, at, self.incidents.deadline)
            if passed:
                attack = 1 + int(probabilities[passed.row, 1:].argmax())
                self.incidents.begin(passed, self._heaviest_inputs(features[passed.row], attack))
            elif at < snapshots.count:
                self.incidents.review_next()
        while self.incidents.deadline < now:
            self.incidents.review_next()

    def _heaviest_inputs(self, row: Numbers, attack: int) -> list[Input]:
        weights = self.model.weigh_inputs(row, attack)
        return [
            Input(self.model.info.features[at], float(row[at]), float(weights[at]))
            for at in np.argsort(-weights, kind="stable")[:INPUTS_SHOWN]
            if weights[at] > 0
        ]
