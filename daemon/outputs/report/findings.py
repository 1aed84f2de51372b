"""The incidents and leads that the report keeps, and the files that they came from."""

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from nidsd.daemon.detection.events import Incident, IncidentEvent
from nidsd.daemon.findings.eve import fields_of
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
    """A finding's latest event, and what its earlier ones told."""

    event: IncidentEvent
    raised: int
    files: list[str] = field(default_factory=list)


class Findings:
    """The latest event of each finding. `rows` fills in `places`, by the findings' ids."""

    def __init__(self, file_of: Callable[[int], str | None]) -> None:
        self.places: dict[str, Place] = {}
        self._file_of = file_of
        self._severities: Counter[int] = Counter()
        self._incidents: dict[Incident, Kept] = {}
        self._leads: dict[Incident, Kept] = {}

    def add(self, event: IncidentEvent) -> None:
        if event.withheld or not (kept := self._kept_for(event)):
            return
        kept.event = event
        for flow in event.flow, event.evidence.example:
            file = self._file_of(flow.interface)
            if file and file not in kept.files and len(kept.files) <= MAX_FILES:
                kept.files.append(file)
        if len(self._leads) > MAX_LEADS:
            leads = heapq.nlargest(
                MAX_LEADS // 2, self._leads.values(), key=lambda one: one.event.evidence.rank
            )
            self._leads = {one.event.incident: one for one in leads}

    def rows(self) -> list[FindingRow]:
        rows = []
        for kept in [*self._incidents.values(), *self._leads.values()]:
            row, evidence = row_of(fields_of(kept.event)), kept.event.evidence
            files = kept.files[:MAX_FILES], len(kept.files) > MAX_FILES
            self.places[row.id] = Place(evidence.start, evidence.last, *files)
            rows.append(row._replace(raised=kept.raised))
        return rows

    def _kept_for(self, event: IncidentEvent) -> Kept | None:
        if event.incident.is_lead:  # one that was forgotten may have risen since
            return self._leads.setdefault(event.incident, Kept(event, event.time))
        if event.state == "start" and self._severities[event.severity] < MAX_INCIDENTS:
            self._severities[event.severity] += 1
            self._incidents[event.incident] = Kept(event, event.time)
        return self._incidents.get(event.incident)
