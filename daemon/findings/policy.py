"""Decides which of the detectors' reports are told, and as what.

    an incident that is   and a report that is     becomes    and gives
    new or waiting        within the cap           alerted    its start
    new or waiting        over it                  waiting    nothing yet
    new or waiting        over it, and the last    withheld   its part in a sum, within a minute
    alerted               of more packets          alerted    an update
    alerted               the last                 gone       its end
    any                   all within a rule        covered    its end, if it was alerted
    covered               of more, outside rules   new

So the cap delays an alert that lasts, and each incident counts once: as raised, as withheld, or as
suppressed by a rule. Leads go the same way, under a cap of their own.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from nidsd.daemon.config.rules import Rule, Subject
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.events import Detection, Incident, IncidentEvent, State
from nidsd.daemon.findings.withheld import Tallies
from nidsd.features.units import MINUTE


@dataclass(frozen=True)
class AlertStats:
    """The policy's counters."""

    raised: Mapping[tuple[str, int], int]  # by class and severity
    open: Mapping[tuple[str, int], int]
    withheld: Mapping[str, int]  # by reason
    leads: Mapping[str, int]  # by class
    leads_withheld: int


class RateLimiter:
    """A token bucket for each severity, so that routine alerts cannot crowd out grave ones."""

    def __init__(self) -> None:
        self._buckets: dict[int, tuple[float, int]] = {}

    def take(self, severity: int, now: int, per_minute: int) -> bool:
        left, since = self._buckets.get(severity, (per_minute, now))
        left = min(per_minute, left + (now - since) * per_minute / MINUTE)
        self._buckets[severity] = (left - (left >= 1), now)
        return left >= 1


class Policy:
    """The step from detections to events. It holds no more incidents than the detectors do."""

    def __init__(self, config: Config, interface_name: Callable[[int], str]) -> None:
        self._config, self._mutes = config, list[Rule]()
        self._interface_name = interface_name
        self._limiter = RateLimiter()
        self._alerted: dict[Incident, IncidentEvent] = {}  # the latest event of each
        self._covered: dict[Incident, int] = {}  # the packets of each, as of when it last was
        self._tallies = Tallies()
        self._leads_withheld = 0
        self._raised: Counter[tuple[str, int]] = Counter()
        self._leads: Counter[str] = Counter()
        self._reasons = {"rule": 0, "rate": 0}

    def reconfigure(self, config: Config, mutes: Sequence[Rule], now: int) -> list[IncidentEvent]:
        """Returns the ends of the incidents that the rules now cover."""
        self._config, self._mutes = config, list(mutes)
        ends = [
            one._replace(state="end", time=now - one.incident.skew, is_muted=True)
            for one in self._alerted.values()
            if self._is_covered(one)
        ]
        for end in ends:
            del self._alerted[end.incident]
            self._covered[end.incident] = end.evidence.packets
        return ends

    def apply(self, report: Detection) -> list[IncidentEvent]:
        incident, events = report.incident, self.sums_before(report.time)
        self._tallies.votes_lost += report.votes_lost
        if incident not in self._alerted and self._is_hidden(report):
            return events
        if incident not in self._alerted and self._admits(report):
            self._alerted[incident] = self._start(report)
            if incident.is_lead:
                self._leads[report.attack] += 1
            else:
                self._raised[report.attack, report.severity] += 1
            events.append(self._alerted[incident])
        latest = self._alerted.get(incident)
        if latest and (report.is_last or report.evidence.packets > latest.evidence.packets):
            state: State = "end" if report.is_last else "update"
            news = state, report.time - incident.skew, report.evidence, report.model
            self._alerted[incident] = IncidentEvent._make(news + latest[len(news) :])
            events.append(self._alerted[incident])
        if report.is_last and not self._alerted.pop(incident, None):
            self._tallies.add(report)
            self._leads_withheld += incident.is_lead
            self._reasons["rate"] += not incident.is_lead
        return events

    def has_told(self, incident: Incident) -> bool:
        return incident in self._alerted

    def sums_before(self, now: int) -> list[IncidentEvent]:
        """The sums of withheld incidents that have fallen due."""
        if now <= self._tallies.next_due:
            return []
        return [
            self._start(tally.largest)._replace(
                state="withheld",
                time=tally.due - tally.largest.incident.skew,
                withheld=tally.total(),
            )
            for tally in self._tallies.take_due(now)
        ]

    def stats(self) -> AlertStats:
        alerts = [one for one in list(self._alerted.values()) if not one.incident.is_lead]
        under_way = Counter((one.attack, one.severity) for one in alerts)
        return AlertStats(
            dict(self._raised),
            under_way,
            dict(self._reasons),
            dict(self._leads),
            self._leads_withheld,
        )

    def _admits(self, report: Detection) -> bool:
        bucket = 0 if report.incident.is_lead else report.severity
        return self._limiter.take(bucket, report.time, self._config.max_alerts_per_minute)

    def _is_hidden(self, report: Detection) -> bool:
        incident, packets = report.incident, report.evidence.packets
        covered = self._covered.pop(incident, None)
        if not (incident.suppressed or packets == covered or self._is_covered(report)):
            return False
        self._reasons["rule"] += covered is None and not incident.is_lead
        if not report.is_last:
            self._covered[incident] = packets
        return True

    def _is_covered(self, report: Detection | IncidentEvent) -> bool:
        if not (rules := [*self._config.suppress, *self._mutes]):
            return False
        subject = _subject_of(report, self._config.sensor_name)
        return any(rule.covers(subject) for rule in rules)

    def _start(self, report: Detection) -> IncidentEvent:
        return IncidentEvent(
            state="start",
            time=report.time - report.incident.skew,
            evidence=report.evidence,
            model=report.model,
            incident=report.incident,
            attack=report.attack,
            direction=report.direction,
            severity=report.severity,
            flow=report.evidence.example,
            interface=self._interface_name(report.evidence.example.interface),
            sensor=self._config.sensor_name,
            names=report.names,
        )


def _subject_of(report: Detection | IncidentEvent, sensor: str) -> Subject:
    evidence, names = report.evidence, report.names
    device = [str(evidence.example.client), *(names.source[:2] if names.source else ())]
    ports = [port for port, _ in evidence.top_ports]
    return Subject(
        report.attack,
        evidence.example.protocol,
        [evidence.source_network] if evidence.source_network else None,
        [evidence.target_network] if evidence.target_network else None,
        ports if evidence.ports == len(ports) else None,
        device if evidence.sources == 1 else (),
        names.server_name or names.domain if evidence.targets == 1 else None,
        sensor,
    )
