"""The classifier's detections: each is a counter of votes that has become a lead or an alert.

Most open as leads. One that soon becomes an alert is never reported as a lead; one that does so
later ends as a lead, and starts as an alert with all of its evidence.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from nidsd.daemon.detection.classifier.overlap import is_explained_by, is_worth_a_look
from nidsd.daemon.detection.classifier.vote_counter import (
    FACTS_WINDOWS,
    LEAD_RANK,
    ThresholdHit,
    VoteCounter,
)
from nidsd.daemon.detection.classifier.votes_in_words import Explain, Votes, evidence_in
from nidsd.daemon.findings.detection import Detection, Evidence, ModelName
from nidsd.features.addresses import Address
from nidsd.features.units import DAY, END_OF_TIME, MINUTE, SECOND
from nidsd.models.info import Family

ALERT_GATHERING = SECOND // 2  # before the first report, so that it has some evidence
SCAN_GATHERING = SECOND  # a probe that was answered is judged that long after it closed
LEAD_GATHERING = MINUTE  # in which most that will become an alert have
EVICTION_INTERVAL = SECOND // 10  # for each rank, so that forged sources cannot make work
LONE_SOURCE_SHARE = 0.8  # of a crowd's packets; the rest are bystanders, so it is a `dos`
MAX_RELATED = 8  # incidents of one host that another is compared with
MAX_HABITS = 4096  # 1 MB; the oldest goes first


class Incidents:
    """The open ones, each with a slot for its totals. The classifier sets the next two fields."""

    families: Sequence[Family]
    model: ModelName

    def __init__(self, counter: VoteCounter, serials: Iterator[int]) -> None:
        self.counter, self.serials = counter, serials
        self.by_key: dict[int, Incident] = {}
        self.keys_by_host: defaultdict[Address, list[int]] = defaultdict(list)
        self._habits: dict[tuple[int, int], int] = {}  # when each last came, by key and origin
        self._lost_votes = 0  # as of the last report
        self._ranks: Counter[int] = Counter()
        self._evicted_at = dict.fromkeys(range(1, LEAD_RANK + 1), 0)
        self._free_slots = list(reversed(range(counter.incidents.capacity)))

    def add(self, hit: ThresholdHit, explain: Explain, evict: Callable[[], None]) -> "Incident":
        """An alert takes over its lead's totals."""
        if lead := self.by_key.get(hit.key):
            self._ranks[lead.hit.rank] -= 1
            slot, hosts, voted = lead.slot, lead.hosts, -lead.eviction_order[1]
        else:
            if not self._free_slots:
                self._evicted_at[hit.rank] = hit.time
                evict()
            self.counter.open(hit.key, slot := self._free_slots.pop())
            flow, voted = self.counter.incidents.example(slot), hit.time
            hosts = [flow.client, *[flow.server] * (self.families[hit.family].group_by == "target")]
            for host in hosts:
                self.keys_by_host[host].append(hit.key)
        self._ranks[hit.rank] += 1
        self._admit()
        return Incident(self, hit, explain, slot, hosts, voted)

    def remove(self, one: "Incident") -> None:
        self.counter.close(one.key)
        self._free_slots.append(one.slot)
        self._ranks[one.hit.rank] -= 1
        del self.by_key[one.key]
        for host in one.hosts:
            self.keys_by_host[host].remove(one.key)
            if not self.keys_by_host[host]:
                del self.keys_by_host[host]
        self._admit()

    def is_habit(self, key: tuple[int, int], time: int) -> bool:
        """Notes it. A job that the model dislikes may run each hour, and is worth only one look."""
        earlier, self._habits[key] = self._habits.pop(key, time), time
        if len(self._habits) > MAX_HABITS:
            del self._habits[next(iter(self._habits))]
        return 0 < time - earlier <= 2 * DAY

    def newly_lost_votes(self) -> int:
        before, self._lost_votes = self._lost_votes, self.counter.lost_votes
        return self._lost_votes - before

    def _admit(self) -> None:
        """In a full table, an incident displaces one that is no graver, but only so often."""
        worst = max(+self._ranks, default=0)
        for rank, evicted_at in self._evicted_at.items():
            when_full = evicted_at + EVICTION_INTERVAL if rank <= worst else END_OF_TIME
            self.counter.admit(rank, 0 if self._free_slots else when_full)


class Incident(Detection):
    """A lead or an alert. It is silent while it is too faint, or another explains it."""

    key: int
    is_slow = is_of_one_peer = False

    def __init__(
        self,
        table: Incidents,
        hit: ThresholdHit,
        explain: Explain,
        slot: int,
        hosts: list[Address],
        voted: int,
    ) -> None:
        self.key, self.hit, self.slot, self.hosts = hit.key, hit, slot, hosts
        # The least severe goes, and of those the one that had been quiet longest at its review.
        self.eviction_order = hit.rank, -voted
        self._table, self._totals, self._explain = table, table.counter.incidents, explain
        self.origin = self._totals.example(slot).origin
        self._rule = table.families[hit.family]
        self.family, self.severity = self._rule.name, self._rule.severity
        self.is_lead, self.is_suppressed = hit.rank == LEAD_RANK, hit.suppressed
        gathering = SCAN_GATHERING if self.family == "portscan" else ALERT_GATHERING
        self.gathering = LEAD_GATHERING if self.is_lead else gathering
        is_a_guess = self.is_lead and not hit.has_facts
        self._is_habit = is_a_guess and table.is_habit((hit.key, self.origin), hit.time)
        self._votes = 0  # that `_latest` is of
        self._latest: Evidence | None = None
        table.by_key[hit.key] = self

    def evidence(self) -> Evidence | None:
        _, count, _ = self._totals.voted(self.slot)
        if count > self._votes:
            self._votes, votes = count, self._totals.votes(self.slot)
            if not self._latest:
                if not self._is_news(votes):
                    return None
                self.serial, self._explain = str(next(self._table.serials)), cache(self._explain)
            self.attack = self._class_of(votes.counts)
            self._latest = evidence_in(votes, self.family, self._explain)
        if self._latest:
            self.model, self.votes_lost = self._table.model, self._table.newly_lost_votes()
        return self._latest

    def ends_at(self) -> int:
        voted, _, slow_quiet = self._totals.voted(self.slot)
        self.eviction_order = self.hit.rank, -voted
        may_be_slow = self.hit.has_facts and self.family in FACTS_WINDOWS
        return voted + max(round(self._rule.quiet_s * SECOND), slow_quiet * may_be_slow)

    def close(self) -> None:
        self._table.remove(self)

    def _is_news(self, votes: Votes) -> bool:
        if self._is_habit or (self.is_lead and not is_worth_a_look(votes)):
            return False
        if not self.is_lead and self.hit.has_facts and not votes.tries:
            return True
        keys = [key for host in self.hosts for key in self._table.keys_by_host[host][:MAX_RELATED]]
        return not any(
            is_explained_by(
                (self.hit, votes),
                (other.hit, self._totals.votes(other.slot)),
                is_reported=bool(other._latest),
            )
            for other in map(self._table.by_key.__getitem__, keys)
            if other is not self
        )

    def _class_of(self, counts: Evidence) -> str:
        classes = self._rule.classes
        if set(classes) == {"dos", "ddos"}:
            is_lone = counts.top_sources[0][1] >= LONE_SOURCE_SHARE * counts.packets
            return "dos" if is_lone or not self.hit.by_target else "ddos"
        commonest = self._table.counter.names[self._totals.commonest_class(self.slot)]
        return commonest if commonest in classes else classes[0]
