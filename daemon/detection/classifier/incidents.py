"""The life of an incident: one alert, an update each minute while it grows, and an end.

Every step happens at its own moment of capture time, so batches do not change the output.
"""

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nidsd.daemon.detection.classifier.vote_counter import MAX_INCIDENTS, ThresholdHit, VoteCounter
from nidsd.daemon.detection.events import Conversation, Evidence
from nidsd.daemon.detection.policy import Direction, Policy
from nidsd.features.meter import END_OF_TIME
from nidsd.models.info import Family, ModelInfo

SECOND = 1_000_000
GATHERING = SECOND // 2  # before the alert, so that it can tell one source from many
UPDATE_INTERVAL = 60 * SECOND
LONE_SOURCE_SHARE = 0.8  # of a flood's packets; the rest may be bystanders caught up in it
FEW_PORTS = 3

Event = Literal["start", "update", "end"]


class Input(NamedTuple):
    name: str
    value: float
    weight: float


@dataclass
class Incident:
    serial: int
    passed: ThresholdHit
    family: Family
    totals: int
    inputs: list[Input]
    ends: bytes  # the addresses of its first example
    voted: int  # as of its last review
    # Fixed by the alert, so that all records of the incident agree.
    attack: str = ""
    flow: Conversation | None = None
    direction: Direction = "external"
    severity: int = 0
    alerted: bool = False
    withheld: bool = False
    packets_told: int = 0


class Notice(NamedTuple):
    event: Event
    time: int  # as the capture has it
    incident: Incident
    evidence: Evidence

    @property
    def flow(self) -> Conversation:
        return self.incident.flow or self.evidence.example


@dataclass
class IncidentCounters:
    alerts: Counter[tuple[str, int]] = field(default_factory=Counter)  # by class and severity
    withheld: Counter[str] = field(default_factory=Counter)  # by reason
    opened: int = 0
    ended_early: int = 0


class Incidents:
    def __init__(
        self,
        count: VoteCounter,
        info: ModelInfo,
        policy: Policy,
        counters: IncidentCounters,
        tell: Callable[[Notice], None],
    ) -> None:
        self.info = info
        self.open: dict[int, Incident] = {}
        self._count = count
        self._policy = policy
        self._counters = counters
        self._tell = tell
        self._reviews: list[tuple[int, int]] = []  # a heap of times, each with an incident's serial
        self._free_tallies = list(reversed(range(MAX_INCIDENTS)))

    @property
    def deadline(self) -> int:
        return self._reviews[0][0] if self._reviews else END_OF_TIME

    def begin(self, passed: ThresholdHit, inputs: list[Input]) -> None:
        if not self._free_tallies:
            self._make_room(passed.time)
        self._counters.opened += 1
        family = self.info.families[passed.family]
        totals = self._free_tallies.pop()
        self._count.open(passed.key, totals)
        flow = self._count.incidents.evidence(totals).example
        ends = flow.source.packed + flow.target.packed
        incident = Incident(
            self._counters.opened, passed, family, totals, inputs, ends, passed.time
        )
        self.open[incident.serial] = incident
        heapq.heappush(self._reviews, (passed.time + GATHERING, incident.serial))

    def review_next(self) -> None:
        """Do what is due at the deadline."""
        now, serial = heapq.heappop(self._reviews)
        if not (incident := self.open.get(serial)):
            return
        evidence = self._count.incidents.evidence(incident.totals)
        incident.voted = evidence.voted
        end = evidence.voted + round(incident.family.quiet_s * SECOND)
        if now >= end:
            self._end(incident, now)
            return
        if not incident.alerted:
            self._try_alert(incident, evidence, now)
        elif evidence.packets > incident.packets_told:
            self._notify("update", incident, evidence, now)
        heapq.heappush(self._reviews, (min(now + UPDATE_INTERVAL, end), serial))

    def end_all(self, now: int) -> None:
        for incident in list(self.open.values()):
            self._end(incident, now)
        self._reviews.clear()

    def _make_room(self, now: int) -> None:
        """End the least severe incident, and of those the one that has been quiet longest."""
        self._counters.ended_early += 1
        self._end(max(self.open.values(), key=lambda one: (one.severity, -one.voted)), now)

    def _end(self, incident: Incident, now: int) -> None:
        evidence = self._count.incidents.evidence(incident.totals)
        if not incident.alerted:
            self._try_alert(incident, evidence, now)
        if incident.alerted:
            self._notify("end", incident, evidence, now)
        self._count.close(incident.passed.key)
        self._free_tallies.append(incident.totals)
        del self.open[incident.serial]

    def _try_alert(self, incident: Incident, evidence: Evidence, now: int) -> None:
        incident.flow = evidence.example
        incident.attack = self._name(incident.family, evidence)
        incident.direction = self._policy.direction(incident.flow)
        incident.severity = self._policy.severity(incident.flow, incident.family)
        if evidence.packets == incident.packets_told or self._is_part_of_another(
            incident, evidence
        ):
            incident.packets_told = evidence.packets
        elif not incident.passed.suppressed and self._policy.allows_alert(incident.severity, now):
            incident.alerted = True
            self._counters.alerts[incident.attack, incident.severity] += 1
            self._notify("start", incident, evidence, now)
        elif not incident.withheld:
            incident.withheld = True
            self._counters.withheld["rule" if incident.passed.suppressed else "rate"] += 1

    def _is_part_of_another(self, incident: Incident, evidence: Evidence) -> bool:
        """The model may put some of one attack's flows in another family."""
        for other in self.open.values():
            if other is not incident and other.ends == incident.ends:
                theirs = self._count.incidents.evidence(other.totals)
                prevails = other.alerted or (theirs.flows, -other.serial) > (
                    evidence.flows,
                    -incident.serial,
                )
                if prevails and _is_same_traffic(evidence, theirs):
                    return True
        return False

    def _name(self, family: Family, evidence: Evidence) -> str:
        if set(family.classes) != {"dos", "ddos"}:
            return self.info.classes[evidence.attack]
        heaviest = evidence.top_sources[0][1]
        return "dos" if heaviest >= LONE_SOURCE_SHARE * evidence.packets else "ddos"

    def _notify(self, event: Event, incident: Incident, evidence: Evidence, now: int) -> None:
        incident.packets_told = evidence.packets
        self._tell(Notice(event, now - incident.passed.skew, incident, evidence))


def _is_same_traffic(part: Evidence, whole: Evidence) -> bool:
    """Of two incidents between the same hosts: at the same time, and to the same ports."""
    if part.last > whole.last + 2 * SECOND:
        return False
    if min(part.ports, whole.ports) > FEW_PORTS:
        return True
    is_few = max(part.ports, whole.ports) <= FEW_PORTS
    return is_few and part.example.target_port == whole.example.target_port
