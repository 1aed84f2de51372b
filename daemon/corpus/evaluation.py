"""One labelled capture through the whole pipeline, and what came of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nidsd.daemon.config.schema import Config
from nidsd.daemon.corpus.mixing import Mix, play
from nidsd.daemon.detection.classifier.classifier import Classifier
from nidsd.daemon.detection.classifier.inputs import Inputs
from nidsd.daemon.detection.classifier.vote_counter import Witnesses
from nidsd.daemon.findings.events import Event
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs
from nidsd.features.rows.identities import identities_of, identity_of
from nidsd.features.units import HOUR, MINUTE
from nidsd.models.classes import BENIGN, class_of, family_of
from nidsd.models.datasets.capture_labels import ANSWER, MIXED, UNLABELLED, Capture
from nidsd.models.datasets.label_rules import within
from nidsd.models.model import Model


class Alert(NamedTuple):
    """An alert or a lead, and the truth about the flow that it names."""

    time: int
    attack: str
    truth: str  # the class of its flow; "answer" if that is the target's, "" if it has none
    summary: str
    severity: int


@dataclass
class Outcome:
    """What the pipeline made of one capture."""

    capture: Capture
    alerts: list[Alert] = field(default_factory=list)
    leads: list[Alert] = field(default_factory=list)
    attack_start: int | None = None
    flows: Counter[tuple[str, str]] = field(default_factory=Counter)  # true and judged family
    minutes: set[int] = field(default_factory=set)  # in which a flow began
    device_days: set[tuple[int, ...]] = field(default_factory=set)  # of clients at home


class Trial(NamedTuple):
    """The conditions under which a capture is tried."""

    witnesses: Witnesses = "both"
    mix: Mix | None = None
    background: Sequence[str] = ()


def try_capture(capture: Capture, model: Model, config: Config, trial: Trial = Trial()) -> Outcome:  # noqa: B008
    config = config.model_copy(update={"flow_verdicts": True, "flow_format": "lycos", "threads": 1})
    scorer = Scorer(capture, model, config)
    with Pipeline(config, [Classifier(config, 0, model, trial.witnesses)], [scorer]) as pipeline:
        play(capture, pipeline.meter, trial.mix, trial.background)
        pipeline.finish()
    return scorer.outcome


class Scorer(Sink):
    """The sink that holds the pipeline's alerts and verdicts against a capture's labels."""

    def __init__(self, capture: Capture, model: Model, config: Config) -> None:
        self._home = config.home_networks
        self.outcome = Outcome(capture)
        self._layout = Inputs(model.info.features).layout
        truths = {at: class_of(rule.label, "all") or "" for at, rule in enumerate(capture.rules)}
        self._attacks = [at for at, truth in truths.items() if truth != BENIGN]
        self._truths = truths | {UNLABELLED: "", ANSWER: "answer", MIXED: BENIGN}

    @property
    def needs(self) -> Needs:
        return Needs.ROWS | Needs.VERDICTS

    def write_event(self, event: Event) -> None:
        if event.state == "start":
            finding, flow = event.finding, event.finding.flow
            capture = self.outcome.capture
            # No rule can name ARP, but a sweep of the labelled hosts is how their scan begins.
            if event.evidence.details.facts == "arp" and capture.attacks:
                flow = flow._replace(protocol=next(iter(capture.attacks[0].proto), 0))
            truth = self._truths[capture.label(identity_of(flow))[0]]
            summary = f"{flow.client} to {flow.server}: {event.evidence.details.summary}"
            kept = self.outcome.leads if finding.is_lead else self.outcome.alerts
            time = event.time + finding.skew
            kept.append(Alert(time, finding.attack, truth, summary, finding.severity))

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
        client, at_home = flows.client, within(flows, flows.client, self._home)
        days = np.column_stack([client.high, client.low, flows.start // (24 * HOUR)])
        outcome.device_days.update(map(tuple, days[at_home & (flows.version == 4)].tolist()))
        if len(starts := flows.start[np.isin(outcome.capture.label(flows), self._attacks)]):
            outcome.attack_start = min(int(starts.min()), outcome.attack_start or int(starts.min()))
