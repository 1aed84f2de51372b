"""The incidents and leads that the report keeps, and the files that they came from."""

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from nidsd.daemon.findings.events import Event
from nidsd.daemon.state.changes import FindingRow, row_of

MAX_INCIDENTS = 500  # the first of each severity
MAX_LEADS = 1000  # past this, the half of lower rank is forgotten
MAX_FILES = 8  # named for one finding


class Place(NamedTuple):
    """Where in the input a finding is. The state does not hold that."""

    start: int  # steady time
    last: int
    files: list[str]  # in which its example flows began
    has_more_files: bool


@dataclass
class Kept:
    """A finding's latest event, and what its earlier ones said."""

    event: Event
    raised: int
    files: list[str] = field(default_factory=list)


class Findings:
    """The latest event of each finding. `rows` fills in `places`, by the findings' ids."""

    def __init__(self, file_of: Callable[[int], str | None]) -> None:
        self.places: dict[str, Place] = {}
        self._file_of = file_of
        self._severities: Counter[int] = Counter()
        self._incidents: dict[str, Kept] = {}
        self._leads: dict[str, Kept] = {}

    def add(self, event: Event) -> None:
        if event.withheld or not (kept := self._kept_for(event)):
            return
        kept.event = event
        for flow in event.finding.flow, event.evidence.example:
            file = self._file_of(flow.interface)
            if file and file not in kept.files and len(kept.files) <= MAX_FILES:
                kept.files.append(file)
        if len(self._leads) > MAX_LEADS:
            leads = heapq.nlargest(
                MAX_LEADS // 2,
                self._leads.values(),
                key=lambda one: one.event.evidence.details.rank,
            )
            self._leads = {one.event.finding.serial: one for one in leads}

    def rows(self) -> list[FindingRow]:
        rows = []
        for kept in [*self._incidents.values(), *self._leads.values()]:
            row, evidence = row_of(kept.event.record), kept.event.evidence
            files = kept.files[:MAX_FILES], len(kept.files) > MAX_FILES
            self.places[row.id] = Place(evidence.start, evidence.last, *files)
            rows.append(row._replace(raised=kept.raised))
        return rows

    def _kept_for(self, event: Event) -> Kept | None:
        if event.finding.is_lead:  # one that was forgotten may have risen since
            return self._leads.setdefault(event.finding.serial, Kept(event, event.time))
        if event.state == "start" and self._severities[event.finding.severity] < MAX_INCIDENTS:
            self._severities[event.finding.severity] += 1
            self._incidents[event.finding.serial] = Kept(event, event.time)
        return self._incidents.get(event.finding.serial)
