"""What each file comes to, and its most suspect host."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nidsd.daemon.findings.classes import NEW_DEVICE, attack_class
from nidsd.daemon.findings.record import Device
from nidsd.daemon.outputs.report.contents import ReportContents
from nidsd.daemon.outputs.report.findings import Place
from nidsd.daemon.state.views import StoredFinding

FROM_HOME, TO_HOME = ("outbound", "internal"), ("inbound", "internal")
BREAK_IN, LISTED = "breakin", "listed"


class Grade(IntEnum):
    """The verdicts, the gravest first."""

    BREAK_IN = 0
    INFECTION = 1
    ATTACK = 2
    LEADS = 3
    UNREAD = 4
    UNKNOWN = 5
    NOTHING = 6
    NO_FLOWS = 7


class Suspect(NamedTuple):
    """A host, and the findings that speak against it."""

    address: str
    device: Device | None
    is_home: bool
    findings: list[StoredFinding]


class Verdict(NamedTuple):
    """Of one file."""

    file: str
    grade: Grade
    findings: list[StoredFinding]  # the incidents first
    is_carried: bool  # they only went on during it, and their example flows are in other files
    has_more: bool  # than the report has kept
    suspect: Suspect | None
    fault: str | None  # why it was not read to its end


def verdicts_of(contents: ReportContents, findings: Sequence[StoredFinding]) -> list[Verdict]:
    """The gravest first. `findings` are in the page's order."""
    spans, places = contents.file_spans(), contents.findings.places
    by_file = _by_file(findings, places, spans)
    unseen = Grade.UNKNOWN if None in spans else Grade.NO_FLOWS  # some flows may tell no file
    verdicts = []
    for file in dict.fromkeys(contents.files):
        own, fault = by_file[file], contents.faults.get(file)
        unlisted = contents.findings.unlisted.get(file, set())
        grades = [*map(_grade, own), *(Grade.LEADS if lead else Grade.ATTACK for lead in unlisted)]
        if fault:
            grades.append(Grade.UNREAD)
        grade = min(grades, default=Grade.NOTHING if file in spans else unseen)
        is_carried = bool(own) and not any(file in places[one.id].files for one in own)
        suspect = _most_suspect(own)
        verdicts.append(Verdict(file, grade, own, is_carried, bool(unlisted), suspect, fault))
    return sorted(verdicts, key=lambda one: one.grade)


def _by_file(
    findings: Iterable[StoredFinding],
    places: Mapping[str, Place],
    spans: Mapping[str | None, tuple[int, int]],
) -> defaultdict[str | None, list[StoredFinding]]:
    """A finding is also in the files that it went on through, as those of a rotated capture.

    A file that was recorded beside one of the finding's own is another tap's, and is left out.
    """
    files, by_file = list(spans), defaultdict[str | None, list[StoredFinding]](list)
    firsts, lasts = np.array(list(spans.values()), np.int64).reshape(-1, 2).T
    for finding in findings:
        place = places[finding.id]
        is_within = (firsts <= place.last) & (lasts >= place.start) & bool(place.files)
        for first, last in (spans[file] for file in place.files if file in spans):
            is_within &= (firsts > last) | (lasts < first)
        for file in {*place.files, *(files[at] for at in np.flatnonzero(is_within))}:
            by_file[file].append(finding)
    return by_file


def _grade(finding: StoredFinding) -> Grade:
    own = finding.record.nidsd
    if finding.is_lead:
        return Grade.LEADS
    if own.attack == BREAK_IN:
        return Grade.BREAK_IN
    calls_out = attack_class(own.attack).suspect == "server" or own.attack == LISTED
    return Grade.INFECTION if calls_out and own.direction in FROM_HOME else Grade.ATTACK


def _most_suspect(findings: Iterable[StoredFinding]) -> Suspect | None:
    """One at home if there is any. A target is a victim, unless it was broken into."""
    suspects: dict[str, Suspect] = {}
    for finding in findings:
        record, own = finding.record, finding.record.nidsd
        ends = []
        if own.attack != NEW_DEVICE and (own.evidence.sources <= 1 or own.src_device):
            is_home = own.direction in FROM_HOME or own.src_device is not None
            ends.append(Suspect(record.src_ip, own.src_device, is_home, []))
        if _grade(finding) == Grade.BREAK_IN and own.direction in TO_HOME:
            ends.append(Suspect(record.dest_ip, own.dest_device, True, []))
        for end in ends:
            key = end.device.id if end.device else end.address
            suspects.setdefault(key, end).findings.append(finding)
    return min(suspects.values(), key=_standing, default=None)


def _standing(suspect: Suspect) -> tuple[float, ...]:
    """The least is the most suspect. Of equals, the one whose finding is first on the page wins."""
    alerted = {one.record.nidsd.attack for one in suspect.findings if not one.is_lead}
    return not suspect.is_home, min(map(_grade, suspect.findings)), -len(alerted)
