"""The life of an incident: a report once it has gathered, more while it lasts, and a last one.

Most open as leads. One that soon becomes an alert is never reported as a lead; one that does so
later ends as a lead, and starts as an alert with all of its evidence.

Every step happens at its own moment of capture time, so batches do not change the output.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.overlap import is_explained_by, is_worth_a_look
from nidsd.daemon.detection.classifier.vote_counter import (
    FACTS_WINDOWS,
    LEAD_RANK,
    MAX_INCIDENTS,
    ThresholdHit,
    VoteCounter,
)
from nidsd.daemon.detection.events import Detection, Evidence, Incident, Input, ModelName
from nidsd.daemon.detection.home import direction_of, severity_of
from nidsd.features.addresses import Address
from nidsd.features.units import END_OF_TIME, HOUR, MINUTE, SECOND
from nidsd.models.info import Family

ALERT_GATHERING = SECOND // 2  # before the first report, so that it has some evidence
LEAD_GATHERING = MINUTE  # in which most that will become an alert have
EVICTION_INTERVAL = SECOND // 10  # for each rank, so that forged sources cannot make work
LONE_SOURCE_SHARE = 0.8  # of a flood's packets
MAX_RELATED = 8  # incidents of one host that another is compared with

Explain = Callable[[], tuple[Input, ...]]


class Status(Enum):
    """Where an incident stands. Only one that is reported reaches the policy."""

    GATHERING = auto()
    SILENT = auto()  # another incident explains it, or it is too faint
    REPORTED = auto()


# The next status, by the present one and whether the incident has something of its own to say.
TRANSITIONS = {
    (Status.GATHERING, True): Status.REPORTED,
    (Status.GATHERING, False): Status.SILENT,
    (Status.SILENT, True): Status.REPORTED,
    (Status.SILENT, False): Status.SILENT,
}


@dataclass(eq=False)
class OpenIncident:
    """An incident, with what changes while it is open."""

    hit: ThresholdHit
    family: Family
    slot: int  # of its totals
    hosts: tuple[Address, ...]  # under which it is found
    explain: Explain
    review: int = 0  # the number of its next one
    voted: int = 0  # as of its last review, like `votes`
    votes: int = 0
    status: Status = Status.GATHERING
    incident: Incident | None = None  # once it is reported
    latest: Detection | None = None  # its last report, which holds until the next vote


class Incidents:
    """The open incidents, at most MAX_INCIDENTS, and the times of their next reviews."""

    def __init__(self, counter: VoteCounter, serials: Iterator[int]) -> None:
        self.evicted = 0
        self._lost_votes = 0  # as of the last report
        self._counter = counter
        self._serials = serials
        self._open: dict[int, OpenIncident] = {}  # by key
        self._by_host: defaultdict[Address, list[OpenIncident]] = defaultdict(list)
        self._ranks: Counter[int] = Counter()
        self._evicted_at = dict.fromkeys(range(1, LEAD_RANK + 1), 0)
        self._reviews: list[tuple[int, int, int]] = []  # a heap of times, numbers and keys
        self._review_numbers = count()
        self._free_slots = list(reversed(range(MAX_INCIDENTS)))

    def configure(
        self, classes: Sequence[str], families: Sequence[Family], model: ModelName, config: Config
    ) -> None:
        self._classes, self._families = classes, families
        self._model, self._home = model, config.home_networks
        for one in self._open.values():
            one.latest = None

    @property
    def deadline(self) -> int:
        return self._reviews[0][0] if self._reviews else END_OF_TIME

    def take(self, hit: ThresholdHit, explain: Explain) -> Iterator[Detection]:
        if one := self._open.get(hit.key):
            if one.incident:
                yield from self._report(one, hit.time, is_last=True)
            self._ranks[one.hit.rank] -= 1
            one.hit, one.explain, one.latest = hit, explain, None
            one.status, one.incident, one.votes = Status.GATHERING, None, 0
        else:
            if not self._free_slots:
                yield from self._evict(hit)
            one = self._add(hit, explain)
        self._ranks[hit.rank] += 1
        self._schedule(
            one, hit.time + (LEAD_GATHERING if hit.rank == LEAD_RANK else ALERT_GATHERING)
        )
        self._admit()

    def review_next(self) -> Iterator[Detection]:
        """Do what is due at the deadline."""
        now, number, key = heapq.heappop(self._reviews)
        if not (one := self._open.get(key)) or one.review != number:
            return
        one.voted, _, slow_quiet = self._counter.incidents.voted(one.slot)
        quiet = round(one.family.quiet_s * SECOND)
        if one.hit.has_facts and one.family.name in FACTS_WINDOWS:
            quiet = max(quiet, slow_quiet)
        if now >= one.voted + quiet:
            yield from self._end(one, now)
            self._admit()
        else:
            yield from self._report(one, now, is_last=False)
            interval = min(max((now - one.hit.time) // 10, MINUTE), HOUR)
            self._schedule(one, min(now + interval, one.voted + quiet))

    def end_all(self, now: int) -> Iterator[Detection]:
        # Leads first, while the alerts that may explain them are still open.
        for one in sorted(self._open.values(), key=lambda one: one.hit.rank != LEAD_RANK):
            yield from self._end(one, now)
        self._reviews.clear()
        self._admit()

    def _add(self, hit: ThresholdHit, explain: Explain) -> OpenIncident:
        family, slot = self._families[hit.family], self._free_slots.pop()
        self._counter.open(hit.key, slot)
        flow = self._counter.incidents.example(slot)
        hosts = (flow.client, flow.server) if family.group_by == "target" else (flow.client,)
        one = self._open[hit.key] = OpenIncident(hit, family, slot, hosts, explain, voted=hit.time)
        for host in hosts:
            self._by_host[host].append(one)
        return one

    def _schedule(self, one: OpenIncident, time: int) -> None:
        one.review = next(self._review_numbers)
        heapq.heappush(self._reviews, (time, one.review, one.hit.key))

    def _admit(self) -> None:
        """In a full table, an incident displaces one that is no graver, but only so often."""
        worst = max(+self._ranks, default=0)
        for rank, evicted_at in self._evicted_at.items():
            when_full = evicted_at + EVICTION_INTERVAL if rank <= worst else END_OF_TIME
            self._counter.admit(rank, 0 if self._free_slots else when_full)

    def _evict(self, hit: ThresholdHit) -> Iterator[Detection]:
        """End the least severe incident, and of those the one that has been quiet longest."""
        self.evicted += 1
        self._evicted_at[hit.rank] = hit.time
        return self._end(
            max(self._open.values(), key=lambda one: (one.hit.rank, -one.voted)), hit.time
        )

    def _end(self, one: OpenIncident, now: int) -> Iterator[Detection]:
        yield from self._report(one, now, is_last=True)
        self._counter.close(one.hit.key)
        self._free_slots.append(one.slot)
        self._ranks[one.hit.rank] -= 1
        del self._open[one.hit.key]
        for host in one.hosts:
            self._by_host[host].remove(one)
            if not self._by_host[host]:
                del self._by_host[host]

    def _report(self, one: OpenIncident, now: int, *, is_last: bool) -> Iterator[Detection]:
        _, votes, _ = self._counter.incidents.voted(one.slot)
        has_grown, one.votes = votes > one.votes, votes
        if not has_grown and one.status is Status.SILENT:
            return
        if one.latest and not has_grown:
            yield one.latest._replace(time=now, is_last=is_last, votes_lost=self._newly_lost())
            return
        evidence = self._counter.incidents.evidence(one.slot)
        if one.status is not Status.REPORTED:
            one.status = TRANSITIONS[one.status, self._is_news(one, evidence)]
        if one.status is not Status.REPORTED:
            return
        hit = one.hit
        one.incident = one.incident or Incident(
            next(self._serials),
            hit.time,
            hit.skew,
            one.family.name,
            hit.by_target,
            hit.rank == LEAD_RANK,
            hit.suppressed,
            one.explain(),
        )
        direction = direction_of(evidence.example.client, evidence.example.server, self._home)
        severity = severity_of(direction, one.family.severity)
        attack = self._class_of(one, evidence)
        what = attack, direction, severity, evidence, self._model
        one.latest = Detection(one.incident, now, is_last, *what, votes_lost=self._newly_lost())
        yield one.latest

    def _newly_lost(self) -> int:
        before, self._lost_votes = self._lost_votes, self._counter.lost_votes
        return self._lost_votes - before

    def _is_news(self, one: OpenIncident, evidence: Evidence) -> bool:
        if one.hit.rank == LEAD_RANK and not is_worth_a_look(evidence):
            return False
        if one.hit.rank != LEAD_RANK and one.hit.has_facts:
            return True
        related = [other for host in one.hosts for other in self._by_host[host][:MAX_RELATED]]
        return not any(
            is_explained_by(
                (one.hit, evidence),
                (other.hit, self._counter.incidents.evidence(other.slot)),
                is_told=other.status is Status.REPORTED,
            )
            for other in related
            if other is not one
        )

    def _class_of(self, one: OpenIncident, evidence: Evidence) -> str:
        classes = one.family.classes
        if set(classes) == {"dos", "ddos"}:
            heaviest = evidence.top_sources[0][1]
            is_lone = not one.hit.by_target or heaviest >= LONE_SOURCE_SHARE * evidence.packets
            return "dos" if is_lone else "ddos"
        commonest = self._classes[self._counter.incidents.commonest_class(one.slot)]
        return commonest if commonest in classes else classes[0]
