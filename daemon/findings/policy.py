"""Decides which of the tracker's reports reach the outputs, and as what.

    a finding that is   and a report that is     becomes    and gives
    new or waiting      within the cap           started    its start
    new or waiting      over it                  waiting    nothing yet
    new or waiting      over it, and the last    withheld   its part in a sum, within a minute
    started             of more packets          started    an update
    started             the last                 gone       its end
    any                 all within a rule        covered    its end, if it had started
    covered             of more, outside rules   new
    started             (it has been handled)    gone       its end

So the cap delays an alert that lasts, and each incident counts once: as raised, as withheld, or as
suppressed by a rule. Leads go the same way, under a cap of their own.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.findings.events import Event, Finding
from nidsd.daemon.findings.rate_cap import RateCap
from nidsd.daemon.findings.subject import subject_of
from nidsd.daemon.findings.withheld import Tallies


@dataclass(frozen=True)
class AlertStats:
    """The policy's counters."""

    raised: Mapping[tuple[str, int], int]  # by class and severity
    open: Mapping[tuple[str, int], int]
    withheld: Mapping[str, int]  # by reason
    leads: Mapping[str, int]  # by class
    leads_withheld: int


class Policy:
    """The step from reports to events. It holds no more findings than the tracker does."""

    def __init__(self, write: Callable[[Event], None]) -> None:
        """Call `configure` before the first report."""
        self._write = write
        self._cap, self._tallies = RateCap(), Tallies()
        # By the findings' serials: the latest event; and the packets when it was last covered.
        self._started: dict[str, Event] = {}
        self._covered: dict[str, int] = {}
        self._leads_withheld = 0
        self._raised: Counter[tuple[str, int]] = Counter()
        self._leads: Counter[str] = Counter()
        self._reasons = {"rule": 0, "rate": 0}

    def configure(self, rules: Sequence[Rule], per_minute: int, now: int) -> None:
        """It ends the findings that the rules now cover."""
        self._rules, self._per_minute = rules, per_minute
        for one in list(filter(self._is_covered, self._started.values())):
            del self._started[one.finding.serial]
            self._covered[one.finding.serial] = one.evidence.packets
            self._write(replace(one, state="end", time=now - one.finding.skew, is_muted=True))

    def apply(self, report: Event, votes_lost: int) -> None:
        """A report is an update or an end, even if it is its finding's first."""
        finding, is_last = report.finding, report.state == "end"
        self.write_sums_before(report.time + finding.skew)
        self._tallies.votes_lost += votes_lost
        if finding.serial not in self._started:
            if self._is_hidden(report):
                return
            self._try_to_start(report)
        latest = self._started.get(finding.serial)
        if latest and (is_last or report.evidence.packets > latest.evidence.packets):
            self._started[finding.serial] = report
            self._write(report)
        if is_last and not self._started.pop(finding.serial, None):
            self._tallies.add(report)
            self._leads_withheld += finding.is_lead
            self._reasons["rate"] += not finding.is_lead

    def end_handled(self, ids: Collection[str], now: int) -> dict[str, str]:
        """End these incidents. Returns the ids of those that were open, by their serials."""
        ended = {}
        for serial, one in list(self._started.items()):
            if not one.finding.is_lead and (id := one.record.nidsd.incident_id) in ids:
                del self._started[serial]
                self._write(replace(one, state="end", time=now - one.finding.skew, is_handled=True))
                ended[serial] = id
        return ended

    def has_started(self, finding: Finding) -> bool:
        return finding.serial in self._started

    def is_muted(self, report: Event) -> bool:
        return report.finding.is_suppressed or self._is_covered(report)

    def write_sums_before(self, now: int) -> None:
        """Those sums of withheld findings that have fallen due."""
        if now > self._tallies.next_due:
            for event in self._tallies.take_due(now):
                self._write(event)

    def stats(self) -> AlertStats:
        started = [event.finding for event in list(self._started.values())]
        under_way = Counter((one.attack, one.severity) for one in started if not one.is_lead)
        raised, reasons, leads = dict(self._raised), dict(self._reasons), dict(self._leads)
        return AlertStats(raised, under_way, reasons, leads, self._leads_withheld)

    def _try_to_start(self, report: Event) -> None:
        finding = report.finding
        if not self._cap.take(report, self._per_minute):
            return
        if finding.is_lead:
            self._leads[finding.attack] += 1
        else:
            self._raised[finding.attack, finding.severity] += 1
        start = self._started[finding.serial] = replace(report, state="start")
        self._write(start)

    def _is_hidden(self, report: Event) -> bool:
        finding, packets = report.finding, report.evidence.packets
        covered = self._covered.pop(finding.serial, None)
        if not (finding.is_suppressed or packets == covered or self._is_covered(report)):
            return False
        self._reasons["rule"] += covered is None and not finding.is_lead
        if report.state != "end":
            self._covered[finding.serial] = packets
        return True

    def _is_covered(self, event: Event) -> bool:
        if not self._rules:
            return False
        subject = subject_of(event.record, [port for port, _ in event.evidence.top_ports])
        return any(rule.covers(subject) for rule in self._rules)
