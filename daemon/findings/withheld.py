"""Sums up the incidents that ended before the cap on the rate let them be told."""

from collections import Counter
from dataclasses import dataclass, field

from nidsd.daemon.detection.events import Detection, Withheld
from nidsd.features.addresses import Address
from nidsd.features.units import END_OF_TIME, MINUTE

GATHERING = MINUTE  # so each kind has at most one sum a minute
TOP_SOURCES = 100


@dataclass
class Tally:
    """The withheld incidents of one class and severity since its last sum."""

    due: int
    largest: Detection
    incidents: int = 0
    packets: int = 0
    votes_lost: int = 0
    sources: Counter[Address] = field(default_factory=Counter)

    def total(self) -> Withheld:
        top = tuple(self.sources.most_common(TOP_SOURCES))
        return Withheld(self.incidents, self.packets, top, self.votes_lost)


class Tallies:
    """A tally for each class and severity, of alerts and of leads, the first due first."""

    def __init__(self) -> None:
        self.votes_lost = 0  # that are in no tally yet
        self.next_due = END_OF_TIME
        self._by_kind: dict[tuple[str, int, bool], Tally] = {}

    def add(self, last: Detection) -> None:
        kind, evidence = (last.attack, last.severity, last.incident.is_lead), last.evidence
        tally = self._by_kind.setdefault(kind, Tally(last.time + GATHERING, last))
        self.next_due = min(self.next_due, tally.due)
        if not last.incident.is_lead:
            tally.votes_lost, self.votes_lost = tally.votes_lost + self.votes_lost, 0
        tally.incidents += 1
        tally.packets += evidence.packets
        tally.sources[evidence.example.client] += evidence.packets
        if evidence.packets > tally.largest.evidence.packets:
            tally.largest = last
        if len(tally.sources) > 2 * TOP_SOURCES:
            tally.sources = Counter(dict(tally.sources.most_common(TOP_SOURCES)))

    def take_due(self, before: int) -> list[Tally]:
        due = [kind for kind, tally in self._by_kind.items() if tally.due < before]
        taken = [self._by_kind.pop(kind) for kind in due]
        self.next_due = min((one.due for one in self._by_kind.values()), default=END_OF_TIME)
        return taken
