"""Snapshots in, notices out: inputs, the model, the count and the incidents, joined."""

import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from nidsd.daemon.config import Config
from nidsd.daemon.detection.count import Count
from nidsd.daemon.detection.incidents import IncidentCounters, Incidents, Input, Notice
from nidsd.daemon.detection.inputs import inputs_for
from nidsd.daemon.detection.policy import Policy
from nidsd.daemon.detection.suppression import Suppression
from nidsd.daemon.histogram import Histogram
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.flows.table import FlowTable
from nidsd.models.model import Model
from nidsd.models.preparation import Floats, Numbers

INPUTS_SHOWN = 5


class Detector:
    def __init__(
        self, model: Model, config: Config, seed: int, tell: Callable[[Notice], None]
    ) -> None:
        self.model = model
        self.counters = IncidentCounters()
        self.batch_sizes = Histogram([1, 4, 16, 64, 256, 1024, 4096])
        self.batch_seconds = Histogram([0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 1])
        self._policy = Policy(config)
        self._inputs = inputs_for(model.info)
        suppression = Suppression(config.suppress, model.info.families)
        self._count = Count(model.info, suppression, config.max_flows, seed)
        self.incidents = Incidents(self._count, model.info, self._policy, self.counters, tell)

    def flows_by_class(self) -> Counter[str]:
        return Counter(
            dict(zip(self.model.info.classes, self._count.flows_by_class(), strict=True))
        )

    def judge(self, table: FlowTable) -> None:
        snapshots = table.rows
        if snapshots.count:
            began = time.perf_counter()
            rows = self._inputs(snapshots)
            self._count_votes(
                snapshots, rows, self.model.probabilities(rows, int(self.batch_sizes.sum))
            )
            self.batch_sizes.add(snapshots.count)
            self.batch_seconds.add(time.perf_counter() - began)
        # More snapshots may still come at the table's own time, but none before it.
        while self.incidents.deadline < table.now:
            self.incidents.review_next()

    def _count_votes(self, snapshots: Snapshots, rows: Numbers, probabilities: Floats) -> None:
        at = 0
        while at < snapshots.count:
            at, passed = self._count.take(snapshots, probabilities, at, self.incidents.deadline)
            if passed:
                attack = 1 + int(probabilities[at - 1, 1:].argmax())
                self.incidents.begin(passed, self._heaviest_inputs(rows[at - 1], attack))
            elif at < snapshots.count:
                self.incidents.review_next()

    def _heaviest_inputs(self, row: Numbers, attack: int) -> list[Input]:
        weights = self.model.weigh_inputs(row, attack)
        return [
            Input(self.model.info.features[at], float(row[at]), float(weights[at]))
            for at in np.argsort(-weights, kind="stable")[:INPUTS_SHOWN]
            if weights[at] > 0
        ]
