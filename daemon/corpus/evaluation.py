"""One labelled capture through the whole pipeline, and what came of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nidsd.daemon.capture.files.source import FileSource
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.classifier import Detector
from nidsd.daemon.detection.classifier.correlator import Jury, Verdicts
from nidsd.daemon.detection.classifier.incidents import Notice
from nidsd.daemon.detection.events import Conversation
from nidsd.daemon.detection.wording import describe
from nidsd.features.meter import FlowMeter
from nidsd.features.rows.identities import End, Identities, identities_of
from nidsd.models.classes import BENIGN, class_of, family_of
from nidsd.models.datasets.capture_labels import ANSWER, UNLABELLED, Capture
from nidsd.models.model import Model

MINUTE = 60_000_000


class Alert(NamedTuple):
    time: int
    attack: str
    truth: str  # the class of its flow; "answer" if that is the victim's, "" if it has none
    summary: str


@dataclass
class Outcome:
    capture: Capture
    alerts: list[list[Alert]]  # under each model given
    attack_start: int | None = None
    flows: Counter[tuple[str, str]] = field(default_factory=Counter)  # true and judged family
    minutes: set[int] = field(default_factory=set)  # in which a flow began


def try_capture(
    capture: Capture, models: Sequence[Model], config: Config, background: Sequence[str] = ()
) -> Outcome:
    """The models must differ in their families' rules alone. Flows are scored under the first."""
    outcome = Outcome(capture, [[] for _ in models])
    truths = {at: class_of(rule.label, "all") or "" for at, rule in enumerate(capture.rules)}
    truths |= {UNLABELLED: "", ANSWER: "answer"}

    def teller(alerts: list[Alert]) -> Callable[[Notice], None]:
        def tell(notice: Notice) -> None:
            if notice.event == "start":
                truth = truths[capture.label(_identity_of(notice.flow))[0]]
                words = describe(notice.evidence, notice.incident.family)
                summary = f"{notice.flow.source} to {notice.flow.target}: {words}"
                time = notice.time + notice.incident.passed.skew
                alerts.append(Alert(time, notice.incident.attack, truth, summary))

        return tell

    detector = Detector(models[0], config, teller(outcome.alerts[0]))
    others = zip(models[1:], outcome.alerts[1:], strict=True)
    juries = [Jury(model, config, teller(alerts)) for model, alerts in others]
    scorer = FlowScorer(outcome, models[0], truths)
    detector.listeners += [scorer.hear, *(jury.hear for jury in juries)]
    meter = FlowMeter(detector.judge, max_flows=config.max_flows)
    detector.inputs.subscribe(meter.table)
    FileSource([str(capture.path), *background]).play_all(meter)
    meter.finish()
    for jury in (detector.jury, *juries):
        jury.incidents.end_all(meter.table.now)
    scorer.finish()
    return outcome


class FlowScorer:
    """A flow is judged as the first family whose threshold any observation of it reaches."""

    def __init__(self, outcome: Outcome, model: Model, truths: dict[int, str]) -> None:
        self._outcome, self._truths = outcome, truths
        families, classes = model.info.families, model.info.classes
        self._names = [BENIGN, *(family.name for family in families)]
        numbers = {name: at for at, one in enumerate(families, 1) for name in one.classes}
        self._family_of = np.array([numbers.get(name, 0) for name in classes[1:]])
        self._thresholds = np.array([1, *(family.threshold for family in families)])
        self._found = [np.empty((3, 0), dtype=np.int64)]

    def hear(self, verdicts: Verdicts) -> None:
        flows = identities_of(verdicts.snapshots)
        rules = self._outcome.capture.label(flows)
        judged = self._family_of[verdicts.probabilities[:, 1:].argmax(axis=1)]
        unsure = 1 - verdicts.probabilities[:, 0] < self._thresholds[judged]
        judged[unsure | (flows.solicited != 0)] = 0
        self._found.append(np.array([flows.serial, rules, judged], dtype=np.int64)[:, rules >= 0])
        self._outcome.minutes.update(np.unique(flows.start // MINUTE).tolist())
        attacks = [at for at, truth in self._truths.items() if at >= 0 and truth != BENIGN]
        if len(starts := flows.start[np.isin(rules, attacks)]):
            earlier = self._outcome.attack_start
            self._outcome.attack_start = min(int(starts.min()), earlier or int(starts.min()))

    def finish(self) -> None:
        serials, rules, judged = np.concatenate(self._found, axis=1)
        order = np.argsort(judged == 0, kind="stable")
        firsts = order[np.unique(serials[order], return_index=True)[1]]
        for (rule, verdict), count in Counter(
            zip(rules[firsts], judged[firsts], strict=True)
        ).items():
            self._outcome.flows[family_of(self._truths[rule]), self._names[verdict]] += count


def _identity_of(flow: Conversation) -> Identities:
    def columns(*values: int) -> list[np.typing.NDArray[np.uint64]]:
        return [np.array([value], dtype=np.uint64) for value in values]

    client = End(*columns(*divmod(int(flow.source), 1 << 64), flow.source_port))
    server = End(*columns(*divmod(int(flow.target), 1 << 64), flow.target_port))
    rest = [0] * (len(Identities._fields) - 4)
    return Identities(client, server, *columns(flow.source.version, flow.protocol, *rest))
