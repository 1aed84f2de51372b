"""Sums up the findings that ended before the cap on the rate let them be reported."""

from collections import Counter
from dataclasses import dataclass, field, replace

from nidsd.daemon.findings.eve import top_addresses
from nidsd.daemon.findings.events import Event
from nidsd.daemon.findings.record import Withheld
from nidsd.features.addresses import Address
from nidsd.features.units import END_OF_TIME, MINUTE

GATHERING = MINUTE  # so each kind has at most one sum a minute
TOP_SOURCES = 100


@dataclass
class Tally:
    """The withheld findings of one class and severity since its last sum."""

    due: int  # steady time
    largest: Event
    incidents: int = 0
    packets: int = 0
    votes_lost: int = 0
    sources: Counter[Address] = field(default_factory=Counter)

    def total(self) -> Event:
        top = top_addresses(self.sources.most_common(TOP_SOURCES))
        withheld = Withheld.model_validate(vars(self) | {"top_sources": top})
        return replace(self.largest, time=self.due - self.largest.finding.skew, withheld=withheld)


class Tallies:
    """A tally for each class and severity, of alerts and of leads, the first due first."""

    def __init__(self) -> None:
        self.votes_lost = 0  # that are in no tally yet
        self.next_due = END_OF_TIME
        self._by_kind: dict[tuple[str, int, bool], Tally] = {}

    def add(self, end: Event) -> None:
        finding, evidence = end.finding, end.evidence
        kind = finding.attack, finding.severity, finding.is_lead
        tally = self._by_kind.setdefault(kind, Tally(end.time + finding.skew + GATHERING, end))
        self.next_due = min(self.next_due, tally.due)
        if not finding.is_lead:
            tally.votes_lost, self.votes_lost = tally.votes_lost + self.votes_lost, 0
        tally.incidents += 1
        tally.packets += evidence.packets
        tally.sources[evidence.example.client] += evidence.packets
        if evidence.packets > tally.largest.evidence.packets:
            tally.largest = end
        if len(tally.sources) > 2 * TOP_SOURCES:
            tally.sources = Counter(dict(tally.sources.most_common(TOP_SOURCES)))

    def take_due(self, before: int) -> list[Event]:
        due = [kind for kind, tally in self._by_kind.items() if tally.due < before]
        totals = [self._by_kind.pop(kind).total() for kind in due]
        self.next_due = min((one.due for one in self._by_kind.values()), default=END_OF_TIME)
        return totals
