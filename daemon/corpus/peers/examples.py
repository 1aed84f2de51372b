"""Runs labelled captures through the daemon's own stages, to make a row of each look at a peer."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.config.schema import Config
from nidsd.daemon.corpus.mixing import play
from nidsd.daemon.corpus.workers import run_all
from nidsd.daemon.detection.infections.input_names import PEER_FEATURES
from nidsd.daemon.detection.infections.looks import Looks
from nidsd.daemon.detection.infections.suspect import BOT, SHELL, goes_on, regular_rhythm
from nidsd.daemon.inventory.listener import Peer
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.progress import Progress
from nidsd.features.errors import NidsdError
from nidsd.features.flow_key import FlowKey
from nidsd.features.rows.identities import identity_of
from nidsd.models.classes import BENIGN, class_of, family_of
from nidsd.models.datasets.capture_labels import Capture
from nidsd.models.datasets.dataset import Indices
from nidsd.models.datasets.label_rules import LabelRule
from nidsd.models.preprocessing import Floats

CLASSES = BENIGN, BOT, SHELL
_CONTROL = {"bot": BOT, "botnet": BOT, "beacon": BOT, "c2": BOT, "mining": BOT, "shell": SHELL}
_OTHER_ATTACKS = "portscan", "flood", "bruteforce", "webattack", "heartbleed"  # no control traffic


def class_for(rule: LabelRule) -> str | None:
    """None if the rule says nothing about control traffic."""
    name = class_of(rule.label, "all") or ""
    return BENIGN if family_of(name) in (BENIGN, *_OTHER_ATTACKS) else _CONTROL.get(name)


def rule_number(capture: Capture, flow: FlowKey) -> int:
    """Below 0 if no rule labels the flow."""
    return int(capture.label(identity_of(flow))[0])


@dataclass(frozen=True)
class Examples:
    """A column for each fact, with an item for each look. The numbers count within a replay."""

    rows: Floats
    labels: Indices  # into CLASSES
    capture: Indices
    rule: Indices
    is_told_names: NDArray[np.bool_]  # each capture is replayed with names, and without
    peer: Indices
    device: Indices
    server: Indices
    goes_on: NDArray[np.bool_]
    is_regular: NDArray[np.bool_]

    @property
    def reads_names(self) -> NDArray[np.bool_]:
        return self.rows[:, PEER_FEATURES.index("reads_names")] > 0

    def take(self, chosen: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def groups(self, *columns: NDArray[Any]) -> Indices:
        """A number for the looks of one replay that agree in these columns."""
        table = np.column_stack([self.capture, self.is_told_names, *columns])
        return np.unique(table, axis=0, return_inverse=True)[1]


class Look(NamedTuple):
    """One item of Examples, but for its capture."""

    row: Floats
    label: int
    rule: int
    is_told_names: bool
    peer: int
    device: int
    server: int
    goes_on: bool
    is_regular: bool


class Gatherer(Looks):
    """The detector that keeps each labelled look, in place of judging it."""

    def __init__(self, config: Config, capture: Capture) -> None:
        super().__init__(config)
        self.looks: list[Look] = []
        self._capture, self._is_told_names, self._numbers = (
            capture,
            config.names,
            dict[object, int](),
        )

    def judge(self, peers: list[Peer], rows: Floats, reads_names: bool) -> None:
        for peer, row in zip(peers, rows, strict=True):
            rule = rule_number(self._capture, peer.flow())
            if name := rule >= 0 and class_for(self._capture.rules[rule]):
                own = self._number(peer), self._number(peer.device), self._number(peer.server)
                label, facts = CLASSES.index(name), (goes_on(peer), bool(regular_rhythm(peer)))
                self.looks.append(Look(row, label, rule, self._is_told_names, *own, *facts))

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))


def examples_of(captures: Sequence[Capture], progress: Progress) -> Examples:
    found = run_all("Reading captures", _looks_in, captures, progress)
    if not any(found):
        raise NidsdError("no rule labels a peer as benign, bot or shell")
    rows, labels, *rest = map(np.array, zip(*(look for its in found for look in its), strict=True))
    return Examples(rows, labels, np.repeat(range(len(found)), list(map(len, found))), *rest)


def _looks_in(capture: Capture) -> list[Look]:
    looks = []
    for names in (True, False) if any(map(class_for, capture.rules)) else ():
        config = Config(threads=1, names=names)
        gatherer = Gatherer(config, capture)
        looks.append(gatherer.looks)
        with Pipeline(config, [gatherer], []) as pipeline:
            play(capture, pipeline.meter)
            pipeline.finish()
    return [look for some in looks for look in some]
