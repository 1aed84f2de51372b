"""The life of every incident and lead: its opening, its reviews and its end.

At each review the tracker asks the detection for its evidence, and reports that to the policy.
Every step happens at its own moment of steady time, so batches do not change the output.

A handled incident ends at once, but its detection stays open. If that counts more, it alerts again.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import ref

from nidsd.daemon.findings.detection import Detection, Evidence
from nidsd.daemon.findings.events import Event, Finding
from nidsd.daemon.findings.policy import Policy
from nidsd.daemon.findings.record import Direction
from nidsd.daemon.findings.signs import Signs
from nidsd.features.units import HOUR, MINUTE, SECOND

# The time to a finding's next review is its age over this: a tenth, or a quarter for a slow one.
AGE_PARTS, SLOW_AGE_PARTS = 10, 4
LEAST_INTERVAL, LEAST_INTERVAL_OF_SLOW_LEADS, MOST_INTERVAL = MINUTE, 10 * MINUTE, HOUR
HANDLED_INTERVAL = 2 * SECOND  # so that the next attack alerts about as soon as the first did
MAX_SAMPLES = 24  # of a finding's traffic
FAIR_SHARE = 1 / 16  # of a detector's findings; a source that has more is the first to lose one
SEVERITY_FROM_INSIDE = 1  # whatever its kind, such an attack means a compromised host
DIRECTIONS: dict[tuple[bool, bool], Direction] = {  # by whether the source and target are inside
    (False, True): "inbound",
    (True, False): "outbound",
    (True, True): "internal",
    (False, False): "external",
}


class Handled(NamedTuple):
    """An incident as it was when its owner acknowledged it."""

    id: str
    time: int
    packets: int


@dataclass(eq=False)
class Tracked:
    """An open detection. It has a finding once it has had evidence to report."""

    detection: Detection
    opened: int
    skew: int
    finding: Finding | None = None
    handled: Handled | None = None
    traffic: tuple[tuple[int, int], ...] = ()
    reviewed: int = 0

    def sample(self, evidence: Evidence, now: int) -> None:
        """A review that found nothing new marks a pause, once the traffic has gone on."""
        last, packets = self.traffic[-1] if self.traffic else (0, 0)
        if evidence.packets > packets:
            pause = [(self.reviewed, packets)] * (0 < last < self.reviewed < evidence.last)
            traffic = (*self.traffic, *pause, (max(evidence.last, last), evidence.packets))
            self.traffic, self.reviewed = _thinned(traffic), 0
        else:
            self.reviewed = now


@dataclass(eq=False)
class Share:
    """One detector's part of the tracker, so that no detector can crowd out another."""

    capacity: int
    order: int = 0  # of what falls due at one moment
    numbers: Iterator[int] = field(default_factory=lambda: count(1))  # of its timers and findings
    open: dict[Hashable, Tracked] = field(default_factory=dict)


class Tracker:
    """The open findings of all detectors. `inventory` must be set before the first."""

    inventory: Any

    def __init__(self, policy: Policy, sensor: str, interface_name: Callable[[int], str]) -> None:
        self.evicted, self.signs = 0, Signs()
        self._policy, self._sensor, self._interface_name = policy, sensor, interface_name

    def open(self, share: Share, detection: Detection, now: int, skew: int) -> None:
        """It takes the place of one that is open under its key, as an alert does a lead's."""
        if not (earlier := share.open.get(detection.key)):
            self.make_room(share, now)
        elif earlier.finding:
            self._report(earlier, earlier.detection.evidence(), now, is_last=True)
        tracked = share.open[detection.key] = Tracked(detection, now, skew)
        if detection.gathering:
            self.at(share, now + detection.gathering, partial(self._review, share, ref(tracked)))
        else:
            self._review(share, ref(tracked), now)

    def make_room(self, share: Share, now: int) -> None:
        """End one early, if there is no room for another. A source that has many gives its own."""
        if len(share.open) >= share.capacity:
            self.evicted += 1
            chosen: Iterable[Tracked] = share.open.values()
            [(origin, held)] = Counter(map(attrgetter("detection.origin"), chosen)).most_common(1)
            if held > share.capacity * FAIR_SHARE:
                chosen = (one for one in chosen if one.detection.origin == origin)
            least = max(chosen, key=attrgetter("detection.eviction_order"))
            self._end(share, least, least.detection.evidence(), now)

    def end(self, share: Share, key: Hashable, now: int) -> None:
        if tracked := share.open.get(key):
            self._end(share, tracked, tracked.detection.evidence(), now)

    def end_all(self, share: Share, now: int) -> None:
        """Leads go first, while the alerts that may explain them are still open."""
        for tracked in sorted(share.open.values(), key=lambda one: not one.detection.is_lead):
            self.end(share, tracked.detection.key, now)

    def end_handled(self, shares: Sequence[Share], ids: Collection[str], now: int) -> None:
        ended = self._policy.end_handled(ids, now)
        for share in shares:
            for key, one in share.open.items():
                if one.finding and (id := ended.get(one.finding.serial)):
                    evidence = one.detection.evidence()
                    handled = Handled(id, now, evidence.packets if evidence else 0)
                    # As a new object, which the timer of its next review does not hold.
                    share.open[key] = tracked = replace(one, finding=None, handled=handled)
                    self.at(
                        share, now + HANDLED_INTERVAL, partial(self._review, share, ref(tracked))
                    )

    def at(self, share: Share, time: int, task: Callable[[int], object]) -> None:
        """Call the task with that time, once all traffic up to it has been taken."""
        self.inventory.timers.add(time, (share.order, next(share.numbers)), task)

    def _review(self, share: Share, due_one: ref[Tracked], now: int) -> None:
        """The timer's reference is weak, so that it keeps nothing that has ended alive."""
        if not (tracked := due_one()) or share.open.get(tracked.detection.key) is not tracked:
            return
        detection = tracked.detection
        evidence, ends_at = detection.evidence(), detection.ends_at()
        if now >= ends_at:
            self._end(share, tracked, evidence, now)
            return
        self._report(tracked, evidence, now, is_last=False)
        due = min(now + _interval(tracked, now), ends_at)
        self.at(share, due, partial(self._review, share, ref(tracked)))

    def _end(self, share: Share, tracked: Tracked, evidence: Evidence | None, now: int) -> None:
        self._report(tracked, evidence, now, is_last=True)
        del share.open[tracked.detection.key]
        tracked.detection.close()

    def _report(
        self, tracked: Tracked, evidence: Evidence | None, now: int, *, is_last: bool
    ) -> None:
        if not evidence:
            return
        tracked.sample(evidence, now)
        if (handled := tracked.handled) and not tracked.finding:
            if evidence.last <= handled.time or evidence.packets <= handled.packets:
                return
            tracked.opened = now
        if not tracked.finding or not self._policy.has_started(tracked.finding):
            tracked.finding = self._finding_of(tracked, evidence)
        detection = tracked.detection
        news = now - tracked.skew, tracked.finding, evidence, detection.model, tracked.traffic
        gather = detection.evidence if detection.is_slow and detection.is_lead else None
        event = Event("end" if is_last else "update", *news, gather=gather)
        self._policy.apply(event, detection.votes_lost)
        if detection.is_sign and not detection.is_lead and evidence.example.is_from_inside:
            self.signs.note_alert(event, detection.ends_at(), self._policy.is_muted(event))

    def _finding_of(self, tracked: Tracked, evidence: Evidence) -> Finding:
        """Its names are as the inventory has them at this moment."""
        detection, flow = tracked.detection, evidence.example
        names = self.inventory.names_of(flow, detection.is_of_one_peer)
        if detection.server:
            names = names._replace(server_name=detection.server[0], domain=detection.server[1])
        return Finding(
            serial=detection.serial,
            opened=tracked.opened,
            skew=tracked.skew,
            attack=detection.attack,
            family=detection.family,
            is_lead=detection.is_lead,
            is_suppressed=detection.is_suppressed,
            direction=DIRECTIONS[flow.is_from_inside, flow.is_to_inside],
            severity=SEVERITY_FROM_INSIDE if flow.is_from_inside else detection.severity,
            flow=flow,
            names=names,
            interface=self._interface_name(flow.interface),
            sensor=self._sensor,
            follows=tracked.handled.id if tracked.handled else None,
        )


def _thinned(traffic: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
    """The sample whose neighbours are nearest in time goes first."""
    while len(traffic) > MAX_SAMPLES:
        at = min(range(1, MAX_SAMPLES), key=lambda at: traffic[at + 1][0] - traffic[at - 1][0])
        traffic = traffic[:at] + traffic[at + 1 :]
    return traffic


def _interval(tracked: Tracked, now: int) -> int:
    if tracked.handled and not tracked.finding:
        return HANDLED_INTERVAL
    detection, age = tracked.detection, now - tracked.opened
    parts = SLOW_AGE_PARTS if detection.is_slow else AGE_PARTS
    is_slow_lead = detection.is_slow and detection.is_lead
    least = LEAST_INTERVAL_OF_SLOW_LEADS if is_slow_lead else LEAST_INTERVAL
    return min(max(age // parts, least), MOST_INTERVAL)
