"""Decides which of the detectors' reports are told, and as what.

    an incident that is   and a report that is     becomes    and gives
    new or withheld       within the cap           alerted    its start
    new or withheld       over it, or suppressed   withheld   nothing; it is counted once
    alerted               of more packets          alerted    an update
    alerted               the last                 gone       its end

Leads go the same way, under a cap of their own. A withheld incident is tried again at each report,
so the cap delays an alert that lasts.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.events import Detection, Incident, IncidentEvent
from nidsd.features.units import MINUTE


@dataclass(frozen=True)
class AlertStats:
    """The policy's counters."""

    raised: Mapping[tuple[str, int], int]  # by class and severity
    open: Mapping[tuple[str, int], int]
    withheld: Mapping[str, int]  # by reason
    leads: Mapping[str, int]  # by class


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
        self._per_minute = config.max_alerts_per_minute
        self._interface_name = interface_name
        self._limiter = RateLimiter()
        self._alerted: dict[Incident, IncidentEvent] = {}  # the latest event of each
        self._withheld: set[Incident] = set()
        self._raised: Counter[tuple[str, int]] = Counter()
        self._leads: Counter[str] = Counter()
        self._reasons = {"rule": 0, "rate": 0}

    def reconfigure(self, config: Config) -> None:
        self._per_minute = config.max_alerts_per_minute

    def apply(self, report: Detection) -> list[IncidentEvent]:
        incident, events = report.incident, []
        if incident not in self._alerted and self._admits(report):
            self._alerted[incident] = self._start(report)
            if incident.is_lead:
                self._leads[report.attack] += 1
            else:
                self._raised[report.attack, report.severity] += 1
            events.append(self._alerted[incident])
        latest = self._alerted.get(incident)
        if latest and (report.is_last or report.evidence.packets > latest.evidence.packets):
            self._alerted[incident] = replace(
                latest,
                state="end" if report.is_last else "update",
                time=report.time - incident.skew,
                evidence=report.evidence,
                model=report.model,
            )
            events.append(self._alerted[incident])
        if report.is_last:
            self._alerted.pop(incident, None)
            self._withheld.discard(incident)
        return events

    def stats(self) -> AlertStats:
        alerts = [one for one in list(self._alerted.values()) if not one.incident.is_lead]
        under_way = Counter((one.attack, one.severity) for one in alerts)
        return AlertStats(dict(self._raised), under_way, dict(self._reasons), dict(self._leads))

    def _admits(self, report: Detection) -> bool:
        suppressed = report.incident.suppressed
        bucket = 0 if report.incident.is_lead else report.severity
        if not suppressed and self._limiter.take(bucket, report.time, self._per_minute):
            return True
        if report.incident not in self._withheld and not report.incident.is_lead:
            self._withheld.add(report.incident)
            self._reasons["rule" if suppressed else "rate"] += 1
        return False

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
        )
