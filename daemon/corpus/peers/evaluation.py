"""Labelled captures through every default detector, with the findings held against the labels."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.corpus.folds import FOLDS
from nidsd.daemon.corpus.mixing import play
from nidsd.daemon.corpus.peers.examples import rule_number
from nidsd.daemon.corpus.peers.training import Trainer
from nidsd.daemon.corpus.workers import run_all
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.detection.infections.infections import Infections
from nidsd.daemon.findings.events import Event
from nidsd.daemon.inventory.listener import Peer
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.progress import Progress
from nidsd.models.datasets.capture_labels import Capture
from nidsd.models.model import Model
from nidsd.models.preprocessing import Floats


class Found(NamedTuple):
    """An alert or a lead, as of its end."""

    attack: str
    is_lead: bool
    rules: set[int]  # that label its source's traffic with the servers that it names
    summary: str


@dataclass
class Outcome:
    """What came of one capture. `rules` are those that the model had not been trained on."""

    rules: Sequence[int]
    found: list[Found] = field(default_factory=list)
    peers: int = 0  # that were judged


Outcomes = dict[bool, list[Outcome]]  # by whether names were read: one for each model tried


class Counting(Infections):
    """The detector, which also counts the peers that it judges."""

    def __init__(self, config: Config, model: Model) -> None:
        super().__init__(config, 0, model)
        self.judged: set[Peer] = set()

    def judge(self, peers: list[Peer], rows: Floats, reads_names: bool) -> None:
        self.judged.update(peers)
        super().judge(peers, rows, reads_names)


class Scorer(Sink):
    """The sink that labels each finding."""

    def __init__(self, capture: Capture, outcome: Outcome) -> None:
        self._capture, self._outcome = capture, outcome

    def write_event(self, event: Event) -> None:
        if event.state == "end" and not event.withheld:
            flow, evidence = event.finding.flow, event.evidence
            rules = {
                rule_number(self._capture, flow._replace(server=server, server_port=port))
                for server, _ in evidence.top_targets
                for port, _ in evidence.top_ports
                if server.version == flow.client.version
            }
            summary = f"{flow.client}: {evidence.details.summary}"
            found = Found(event.finding.attack, event.finding.is_lead, rules, summary)
            self._outcome.found.append(found)


def try_model(
    captures: Sequence[Capture], model: Model, config: Config, progress: Progress
) -> dict[int, Outcomes]:
    """By the number of each capture."""
    return dict(enumerate(run_all("Replaying", partial(_try, model, config), captures, progress)))


def cross_validate(trainer: Trainer, config: Config, progress: Progress) -> dict[int, Outcomes]:
    """Each capture but the lab's, under each model whose training it was held out of."""
    folds = run_all("Folds", partial(_try_fold, trainer, config), range(FOLDS), progress)
    return {
        at: {
            names: [one for fold in folds if at in fold for one in fold[at][names]]
            for names in (True, False)
        }
        for at in sorted(ChainMap(*folds))
    }


def _try_fold(trainer: Trainer, config: Config, fold: int) -> dict[int, Outcomes]:
    model, folds = trainer.model(fold), trainer.folds
    return {
        at: _try(model, config, capture, [rule for rule, one in enumerate(its) if one == fold])
        for at, (capture, its) in enumerate(zip(folds.captures, folds.of_rules, strict=True))
        if fold in its
    }


def _try(model: Model, config: Config, capture: Capture, rules: Sequence[int] = ()) -> Outcomes:
    outcomes = {}
    for names in (True, False):
        outcome = Outcome(rules or range(len(capture.rules)))
        settings = config.model_copy(update={"names": names, "threads": 1, "peer_model": NO_MODEL})
        detector = Counting(settings, model)
        judged, outcomes[names] = detector.judged, [outcome]
        detectors = [*detectors_for(settings), detector]
        with Pipeline(settings, detectors, [Scorer(capture, outcome)]) as pipeline:
            play(capture, pipeline.meter)
            pipeline.finish()
        outcome.peers = len(judged)
    return outcomes
