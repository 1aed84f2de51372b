"""The life of an incident: a report once it has gathered, one each minute, and a last one.

Every step happens at its own moment of capture time, so batches do not change the output.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.vote_counter import MAX_INCIDENTS, ThresholdHit, VoteCounter
from nidsd.daemon.detection.events import Detection, Evidence, Incident, Input, ModelName
from nidsd.daemon.detection.home import direction_of, severity_of
from nidsd.features.units import END_OF_TIME, MINUTE, SECOND
from nidsd.models.info import Family, ModelInfo

GATHERING_TIME = SECOND // 2  # before the first report, so that it can tell one source from many
LONE_SOURCE_SHARE = 0.8  # of a flood's packets; the rest may be bystanders caught up in it
FEW_PORTS = 3


class Status(Enum):
    """Where an incident stands. Only one that is reported reaches the policy."""

    GATHERING = auto()
    ABSORBED = auto()  # by another incident of the same traffic
    REPORTED = auto()


# The next status, by the present one and whether the traffic is the incident's own.
TRANSITIONS = {
    (Status.GATHERING, True): Status.REPORTED,
    (Status.GATHERING, False): Status.ABSORBED,
    (Status.ABSORBED, True): Status.REPORTED,
    (Status.ABSORBED, False): Status.ABSORBED,
}


@dataclass
class OpenIncident:
    """An incident, with what changes while it is open."""

    incident: Incident
    family: Family
    key: int  # of its counter
    slot: int  # of its totals
    ends: bytes  # the addresses of its first example
    voted: int  # as of its last review, like the rest
    packets: int = 0
    severity: int = 0
    status: Status = Status.GATHERING


class Incidents:
    """The open incidents, at most MAX_INCIDENTS, and the times of their next reviews."""

    def __init__(self, counter: VoteCounter, serials: Iterator[int] | None = None) -> None:
        self.evicted = 0
        self._counter = counter
        self._serials = serials or count(1)
        self._open: dict[int, OpenIncident] = {}
        self._reviews: list[tuple[int, int]] = []  # a heap of times, each with an incident's serial
        self._free_slots = list(reversed(range(MAX_INCIDENTS)))

    def configure(self, info: ModelInfo, model: ModelName, config: Config) -> None:
        self._info, self._model, self._home = info, model, config.home_networks

    @property
    def deadline(self) -> int:
        return self._reviews[0][0] if self._reviews else END_OF_TIME

    def open(self, hit: ThresholdHit, inputs: tuple[Input, ...]) -> Iterator[Detection]:
        if not self._free_slots:
            yield from self._evict(hit.time)
        family, slot = self._info.families[hit.family], self._free_slots.pop()
        self._counter.open(hit.key, slot)
        flow = self._counter.incidents.evidence(slot).example
        serial, by_target = next(self._serials), family.group_by == "target"
        incident = Incident(
            serial, hit.time, hit.skew, family.name, by_target, hit.suppressed, inputs
        )
        ends = flow.client.packed + flow.server.packed
        self._open[serial] = OpenIncident(incident, family, hit.key, slot, ends, hit.time)
        heapq.heappush(self._reviews, (hit.time + GATHERING_TIME, serial))

    def review_next(self) -> Iterator[Detection]:
        """Do what is due at the deadline."""
        now, serial = heapq.heappop(self._reviews)
        if not (one := self._open.get(serial)):
            return
        evidence = self._counter.incidents.evidence(one.slot)
        end = evidence.voted + round(one.family.quiet_s * SECOND)
        if now >= end:
            yield from self._end(one, now)
        else:
            yield from self._report(one, evidence, now, is_last=False)
            heapq.heappush(self._reviews, (min(now + MINUTE, end), serial))

    def end_all(self, now: int) -> Iterator[Detection]:
        for one in list(self._open.values()):
            yield from self._end(one, now)
        self._reviews.clear()

    def _evict(self, now: int) -> Iterator[Detection]:
        """End the least severe incident, and of those the one that has been quiet longest."""
        self.evicted += 1
        return self._end(max(self._open.values(), key=lambda one: (one.severity, -one.voted)), now)

    def _end(self, one: OpenIncident, now: int) -> Iterator[Detection]:
        yield from self._report(one, self._counter.incidents.evidence(one.slot), now, is_last=True)
        self._counter.close(one.key)
        self._free_slots.append(one.slot)
        del self._open[one.incident.serial]

    def _report(
        self, one: OpenIncident, evidence: Evidence, now: int, *, is_last: bool
    ) -> Iterator[Detection]:
        direction = direction_of(evidence.example.client, evidence.example.server, self._home)
        severity = severity_of(direction, one.family.severity)
        if one.status is not Status.REPORTED:
            is_own = evidence.packets > one.packets and not self._is_part_of_another(one, evidence)
            one.status, one.severity = TRANSITIONS[one.status, is_own], severity
        one.voted, one.packets = evidence.voted, evidence.packets
        if one.status is Status.REPORTED:
            attack = self._class_of(one, evidence)
            yield Detection(
                one.incident, now, is_last, attack, direction, severity, evidence, self._model
            )

    def _is_part_of_another(self, one: OpenIncident, evidence: Evidence) -> bool:
        """The model may put some of one attack's flows in another family."""
        for other in self._open.values():
            if other is not one and other.ends == one.ends:
                theirs = self._counter.incidents.evidence(other.slot)
                is_told = other.status is Status.REPORTED and not other.incident.suppressed
                ranks = (theirs.flows, one.incident.serial), (evidence.flows, other.incident.serial)
                if (is_told or ranks[0] > ranks[1]) and _is_same_traffic(evidence, theirs):
                    return True
        return False

    def _class_of(self, one: OpenIncident, evidence: Evidence) -> str:
        if set(one.family.classes) != {"dos", "ddos"}:
            return self._info.classes[self._counter.incidents.commonest_class(one.slot)]
        heaviest = evidence.top_sources[0][1]
        return "dos" if heaviest >= LONE_SOURCE_SHARE * evidence.packets else "ddos"


def _is_same_traffic(part: Evidence, whole: Evidence) -> bool:
    """Of two incidents between the same hosts: at the same time, and to the same ports."""
    if part.last > whole.last + 2 * SECOND:
        return False
    if min(part.ports, whole.ports) > FEW_PORTS:
        return True
    is_few = max(part.ports, whole.ports) <= FEW_PORTS
    return is_few and part.example.server_port == whole.example.server_port
