"""One labelled capture through the whole pipeline, and what came of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nidsd.daemon.capture.files.source import FileSource
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.inputs import Inputs
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.detection.events import IncidentEvent
from nidsd.daemon.detection.wording import describe
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs
from nidsd.features.rows.identities import identities_of, identity_of
from nidsd.features.units import MINUTE
from nidsd.models.classes import BENIGN, class_of, family_of
from nidsd.models.datasets.capture_labels import ANSWER, UNLABELLED, Capture
from nidsd.models.model import Model


class Alert(NamedTuple):
    """An alert, and the truth about the flow that it names."""

    time: int
    attack: str
    truth: str  # the class of its flow; "answer" if that is the target's, "" if it has none
    summary: str


@dataclass
class Outcome:
    """What the pipeline made of one capture."""

    capture: Capture
    alerts: list[list[Alert]]  # under each model given
    attack_start: int | None = None
    flows: Counter[tuple[str, str]] = field(default_factory=Counter)  # true and judged family
    minutes: set[int] = field(default_factory=set)  # in which a flow began


def try_capture(
    capture: Capture, models: Sequence[Model], config: Config, background: Sequence[str] = ()
) -> Outcome:
    """Flows are scored under the first model."""
    config = config.model_copy(update={"flow_verdicts": True, "flow_format": "lycos", "threads": 1})
    outcomes = []
    for model in models:
        scorer = Scorer(capture, model)
        with Pipeline(config, detectors_for(config, model), [scorer]) as pipeline:
            FileSource([str(capture.path), *background]).play_all(pipeline.meter)
            pipeline.finish()
        outcomes.append(scorer.outcome)
    outcomes[0].alerts = [outcome.alerts[0] for outcome in outcomes]
    return outcomes[0]


class Scorer(Sink):
    """The sink that holds the pipeline's alerts and verdicts against a capture's labels."""

    def __init__(self, capture: Capture, model: Model) -> None:
        self.outcome = Outcome(capture, [[]])
        self._layout = Inputs(model.info.features).layout
        truths = {at: class_of(rule.label, "all") or "" for at, rule in enumerate(capture.rules)}
        self._attacks = [at for at, truth in truths.items() if truth != BENIGN]
        self._truths = truths | {UNLABELLED: "", ANSWER: "answer"}

    @property
    def needs(self) -> Needs:
        return Needs.ROWS | Needs.VERDICTS

    def write_event(self, event: IncidentEvent) -> None:
        if event.state == "start":
            truth = self._truths[self.outcome.capture.label(identity_of(event.flow))[0]]
            summary = f"{event.flow.client} to {event.flow.server}: {describe(event)}"
            time = event.time + event.incident.skew
            self.outcome.alerts[0].append(Alert(time, event.attack, truth, summary))

    def write_flows(self, batch: FlowBatch) -> None:
        outcome, verdicts = self.outcome, batch.row_verdicts
        assert verdicts
        rules = outcome.capture.label(identities_of(batch.rows)).tolist()
        pairs = Counter(zip(rules, verdicts.classes.tolist(), strict=True))
        for (rule, verdict), count in pairs.items():
            if rule >= 0:
                truth, judged = self._truths[rule], verdicts.names[verdict]
                outcome.flows[family_of(truth), family_of(judged)] += count
        # Some attacks, such as FIN scans, are observed but make no row.
        flows = identities_of(batch.snapshots(self._layout))
        outcome.minutes.update(np.unique(flows.start // MINUTE).tolist())
        if len(starts := flows.start[np.isin(outcome.capture.label(flows), self._attacks)]):
            outcome.attack_start = min(int(starts.min()), outcome.attack_start or int(starts.min()))
