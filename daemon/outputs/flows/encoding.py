"""The lines of a flow file, with the columns that the settings add."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.totals import address_of
from nidsd.daemon.detection.events import Conversation
from nidsd.daemon.escaping import csv_cell
from nidsd.daemon.outputs.alerts.eve import community_id
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.rows.identities import Identities, identities_of
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.features.rows.lines import LineWriter
from nidsd.models.datasets.label_rules import LabelRule

VERDICT_COLUMNS = ("verdict", "score", "community_id")
JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}
COMPRESSED_ENDINGS = {".gz", ".bz2", ".xz", ".zst"}


def endings_of(path: str) -> tuple[str, str]:
    """The ending that names the format, and the one that names the compression, if any."""
    *_, before, last = ["", "", *Path(path.lower()).suffixes]
    return (before, last) if last in COMPRESSED_ENDINGS else (last, "")


class FlowRows:
    """`rules` label the rows; the first that matches counts."""

    def __init__(self, config: Config) -> None:
        self.rules: Sequence[LabelRule] = ()
        self.unlabelled = 0
        self._layout = LAYOUTS[config.flow_format]
        self._as_json = endings_of(config.flows or "")[0] in JSON_ENDINGS
        added = [self._layout.label] if config.flow_labels else []
        added += VERDICT_COLUMNS if config.flow_verdicts else ()
        self.writer = LineWriter(self._layout, added, self._as_json)

    def lines_of(self, rows: Snapshots, verdicts: Sequence[tuple[str, float]]) -> bytes:
        texts: dict[str, bytes | list[bytes]] = {
            self._layout.label: self._cell(self._layout.no_label)
        }
        if self.rules:
            texts[self._layout.label] = self._labels(identities_of(rows))
        if verdicts:
            texts["verdict"] = [self._cell(name) for name, _ in verdicts]
            texts["score"] = [b"%.4f" % score for _, score in verdicts]
            flows = _conversations(identities_of(rows))
            texts["community_id"] = [self._cell(community_id(flow)) for flow in flows]
        return self.writer.lines_of(rows, texts)

    def _labels(self, flows: Identities) -> list[bytes]:
        cells = [
            *(self._cell(rule.label) for rule in self.rules),
            self._cell(self._layout.no_label),
        ]
        matches = [*(rule.matches(flows) for rule in self.rules), np.ones(len(flows.serial), bool)]
        chosen = np.argmax(matches, axis=0)
        self.unlabelled += int(np.count_nonzero(chosen == len(self.rules)))
        return [cells[number] for number in chosen]

    def _cell(self, text: str) -> bytes:
        return (json.dumps(text) if self._as_json else csv_cell(text)).encode()


def _conversations(flows: Identities) -> list[Conversation]:
    """With the sender of the first packet first, whose ICMP type the flow has."""
    details = (
        flows.version,
        flows.client_sent_first,
        flows.protocol,
        flows.icmp_type,
        flows.icmp_code,
    )
    found = []
    for row in np.column_stack([*flows.client, *flows.server, *details]).tolist():
        version, in_order, protocol, icmp_type, icmp_code = row[6:]
        ends = [(address_of(version, *row[at : at + 2]), row[at + 2]) for at in (0, 3)]
        source, target = ends if in_order else ends[::-1]
        found.append(Conversation(*source, *target, protocol, icmp_type, icmp_code, 0))
    return found
