"""What the report gathers during a replay, in bounded memory."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nidsd.daemon.detection.classifier.incidents import Notice
from nidsd.daemon.detection.classifier.totals import address_of
from nidsd.daemon.detection.events import Address
from nidsd.daemon.outputs.alerts.record import Record
from nidsd.features.errors import UsageError
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.packets.timeline import Timeline
from nidsd.features.rows.identities import identities_of

MAX_INCIDENTS = 500  # of each severity
MAX_HOSTS = 100_000  # past this, the quieter half is forgotten


class Case(NamedTuple):
    raised: str
    record: Record  # the latest
    start: int  # steady time
    last: int
    by_target: bool


class Talker(NamedTuple):
    address: Address
    payload: int
    packets: int
    flows: int


class Findings:
    def __init__(self, path: Path, files: Sequence[str]) -> None:
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UsageError(f"--report {path}: name a file in a folder that can be written")
        self.path, self.files = path, files
        self.timeline = Timeline()
        self.cases: dict[str, Case] = {}
        self.severities: Counter[int] = Counter()
        self.forgot_hosts = False
        self._hosts: dict[tuple[int, ...], list[int]] = {}  # payload, packets, flows

    def add_record(self, record: Record, notice: Notice) -> None:
        key = record.nidsd.incident_id
        self.severities[record.alert.severity] += notice.event == "start"
        is_new = notice.event == "start" and self.severities[record.alert.severity] <= MAX_INCIDENTS
        if is_new or key in self.cases:
            raised = record.timestamp if is_new else self.cases[key].raised
            by_target = notice.incident.family.group_by == "target"
            self.cases[key] = Case(
                raised, record, notice.evidence.start, notice.evidence.last, by_target
            )

    def add_rows(self, rows: Snapshots) -> None:
        flows = identities_of(rows)
        senders = (
            (flows.client, flows.payload, flows.packets),
            (flows.server, flows.payload_back, flows.packets_back),
        )
        for end, payload, packets in senders:
            table = np.column_stack([flows.version, end.high, end.low, payload, packets])
            for *host, sent, count in table[packets > 0].tolist():
                totals = self._hosts.setdefault(tuple(host), [0, 0, 0])
                totals[:] = totals[0] + sent, totals[1] + count, totals[2] + 1
        if len(self._hosts) > MAX_HOSTS:
            self._hosts = dict(self._ranked()[: MAX_HOSTS // 2])
            self.forgot_hosts = True

    def top_talkers(self, count: int) -> list[Talker]:
        return [Talker(address_of(*host), *totals) for host, totals in self._ranked()[:count]]

    def _ranked(self) -> list[tuple[tuple[int, ...], list[int]]]:
        """By about what each put on the wire, where every packet has some 60 bytes of headers."""
        return sorted(self._hosts.items(), key=lambda host: -host[1][0] - 60 * host[1][1])
