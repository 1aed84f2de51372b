"""A batch's flows as lines of text, with the columns that the settings add."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.config.schema import Config
from nidsd.daemon.escaping import csv_cell
from nidsd.daemon.outputs.destination import Chunk, Lines
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.needs import Needs
from nidsd.features.rows.identities import identities_of, keys_of
from nidsd.features.rows.layouts import LAYOUTS, Cell
from nidsd.features.rows.lines import LineWriter
from nidsd.models.datasets.label_rules import LabelRule
from nidsd.models.preprocessing import Numbers

SCORE, SERVER_NAME = "score", "server_name"
VERDICT_COLUMNS = ("verdict", SCORE, "community_id")


class TextColumn(NamedTuple):
    """A column's distinct texts, and which of them each row has."""

    texts: Sequence[str]
    codes: NDArray[np.integer]


class FlowEncoder(ABC):
    """What the formats share: the layout, labels, verdicts and names."""

    def __init__(self, config: Config) -> None:
        self.rules: Sequence[LabelRule] = ()
        self.unlabelled = 0
        self.layout = LAYOUTS[config.flow_format]
        self.needs = self.layout.needs | (Needs.VERDICTS if config.flow_verdicts else Needs.NOTHING)
        self.needs |= Needs.SERVER_NAMES if config.flow_names else Needs.NOTHING
        added = [self.layout.label] if config.flow_labels else []
        added += VERDICT_COLUMNS if config.flow_verdicts else ()
        added += [SERVER_NAME] if config.flow_names else ()
        self.columns = dict(self.layout.columns) | dict.fromkeys(added, Cell.TEXT)

    def encode(self, batch: FlowBatch) -> Chunk | None:
        snapshots = batch.snapshots(self.layout)
        if not snapshots.count:
            return None
        features = batch.features(self.layout).astype(np.float64, copy=False)
        if not len(features):
            return None
        texts = {self.layout.label: self._labels(snapshots)}
        if Needs.VERDICTS in self.needs and (verdicts := batch.verdicts(self.layout)):
            each = np.arange(len(features))
            keys = keys_of(identities_of(snapshots))
            texts["verdict"] = TextColumn(verdicts.names, verdicts.classes)
            texts[SCORE] = TextColumn([f"{score:.4f}" for score in verdicts.scores.tolist()], each)
            texts["community_id"] = TextColumn([key.community_id for key in keys], each)
        if Needs.SERVER_NAMES in self.needs:
            codes: dict[str, int] = {}
            coded = [codes.setdefault(name, len(codes)) for name in batch.server_names(self.layout)]
            texts[SERVER_NAME] = TextColumn(list(codes), np.array(coded))
        return self._format(snapshots, features, texts)

    @abstractmethod
    def _format(
        self, snapshots: Snapshots, features: Numbers, texts: dict[str, TextColumn]
    ) -> Chunk: ...

    def _labels(self, snapshots: Snapshots) -> TextColumn:
        chosen = np.full(snapshots.described, len(self.rules))
        if self.rules:
            flows = identities_of(snapshots)
            for number, rule in reversed(list(enumerate(self.rules))):
                chosen[rule.matches(flows)] = number
            self.unlabelled += int(np.count_nonzero(chosen == len(self.rules)))
        return TextColumn([*(rule.label for rule in self.rules), self.layout.no_label], chosen)


class LineEncoder(FlowEncoder):
    """Flows as CSV, or as JSON lines."""

    def __init__(self, config: Config, *, as_json: bool) -> None:
        super().__init__(config)
        self._escape = json.dumps if as_json else csv_cell
        self._writer = LineWriter(
            self.layout, list(self.columns)[len(self.layout.columns) :], as_json
        )
        self.header: bytes = self._writer.header

    def _format(
        self, snapshots: Snapshots, features: Numbers, texts: dict[str, TextColumn]
    ) -> Lines:
        cells: dict[str, bytes | list[bytes]] = {}
        for name, (distinct, codes) in texts.items():
            ready = [(text if name == SCORE else self._escape(text)).encode() for text in distinct]
            cells[name] = ready[0] if len(ready) == 1 else [ready[code] for code in codes.tolist()]
        return Lines(self._writer.lines_of(snapshots, features, cells), len(features))
