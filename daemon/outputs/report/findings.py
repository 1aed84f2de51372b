"""The incidents and leads that the report keeps, and the files that they came from."""

from collections import Counter, defaultdict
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
    has_more_files: bool = False


class Findings:
    """The latest event of each finding. `rows` fills in `places`, by the findings' ids.

    `unlisted` has the files of what was left out, and for each whether those are leads.
    """

    def __init__(self, file_of: Callable[[int], str | None]) -> None:
        self.places: dict[str, Place] = {}
        self.unlisted: defaultdict[str, set[bool]] = defaultdict(set)
        self._file_of = file_of
        self._severities: Counter[int] = Counter()
        self._incidents: dict[str, Kept] = {}
        self._leads: dict[str, Kept] = {}

    def add(self, event: Event) -> None:
        kept = None if event.withheld else self._kept_for(event)
        for flow in event.finding.flow, event.evidence.example:
            file = self._file_of(flow.interface)
            if not file or (kept and file in kept.files):
                continue
            if kept and len(kept.files) < MAX_FILES:
                kept.files.append(file)
                continue
            self.unlisted[file].add(event.finding.is_lead)
            if kept:
                kept.has_more_files = True
        if kept:
            kept.event = event
        if len(self._leads) > MAX_LEADS:
            self._forget_lower_leads()

    def rows(self) -> list[FindingRow]:
        rows = []
        for kept in [*self._incidents.values(), *self._leads.values()]:
            row, evidence = row_of(kept.event.record), kept.event.evidence
            files = kept.files, kept.has_more_files
            self.places[row.id] = Place(evidence.start, evidence.last, *files)
            rows.append(row._replace(raised=kept.raised))
        return rows

    def _forget_lower_leads(self) -> None:
        leads = sorted(self._leads.values(), key=lambda one: -one.event.evidence.details.rank)
        self._leads = {one.event.finding.serial: one for one in leads[: MAX_LEADS // 2]}
        for one in leads[MAX_LEADS // 2 :]:
            for file in one.files:
                self.unlisted[file].add(True)

    def _kept_for(self, event: Event) -> Kept | None:
        if event.finding.is_lead:  # one that was forgotten may have risen since
            return self._leads.setdefault(event.finding.serial, Kept(event, event.time))
        if event.state == "start" and self._severities[event.finding.severity] < MAX_INCIDENTS:
            self._severities[event.finding.severity] += 1
            self._incidents[event.finding.serial] = Kept(event, event.time)
        return self._incidents.get(event.finding.serial)
