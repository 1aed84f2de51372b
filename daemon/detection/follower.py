"""What the detectors that follow the inventory share: their timers and the life of a finding."""

import heapq
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.events import (
    Account,
    Detection,
    Direction,
    Evidence,
    Incident,
    ModelName,
)
from nidsd.daemon.detection.home import direction_between, severity_of
from nidsd.daemon.detection.protocol import Change, DetectorStats
from nidsd.daemon.inventory.listener import Listener
from nidsd.daemon.inventory.records import Names
from nidsd.features.addresses import network_of
from nidsd.features.facts.patterns import Pattern
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.flow_key import FlowKey
from nidsd.features.needs import Needs
from nidsd.features.units import END_OF_TIME, HOUR, MINUTE
from nidsd.models.model import Model

MAX_OPEN = 512  # findings of one detector; past it, the oldest lead or else alert ends early
NO_MODEL = ModelName("none", "")
SEVERITY_FROM_OUTSIDE = 2


@dataclass(eq=False)
class Finding:
    """An open incident or lead."""

    incident: Incident
    names: Names
    direction: Direction
    evidence: Callable[[], Evidence]  # so far
    quiet: int  # after which it ends


class Follower(Listener):
    """A detector of one class, which the inventory calls. Its reports wait for `process`."""

    attack: str
    can_alert = False

    def __init__(self) -> None:
        self._open: dict[Hashable, Finding] = {}
        self._timers: list[tuple[int, int, Callable[[], None]]] = []  # a heap
        self._numbers = count(1)
        self._reports: list[Detection] = []
        self._evicted = 0

    @property
    def needs(self) -> Needs:
        return Needs.SIGHTINGS

    def follow(self, inventory: Any) -> None:
        self.inventory = inventory

    def process(self, batch: FlowBatch) -> list[Detection]:
        return self._take_reports()

    def finish(self, now: int) -> list[Detection]:
        for key in list(self._open):
            self.end(key)
        self._timers.clear()
        self.deadline = END_OF_TIME
        return self._take_reports()

    def prepare(self, config: Config, model: Model | None) -> Change:
        return lambda now: []

    def mute(self, rules: Sequence[Rule]) -> None:
        pass

    def stats(self) -> DetectorStats:
        return DetectorStats((self.attack,) * self.can_alert, (self.attack,), self._evicted)

    def review(self) -> None:
        _, _, task = heapq.heappop(self._timers)
        self.deadline = self._timers[0][0] if self._timers else END_OF_TIME
        task()

    def later(self, delay: int, task: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (self.inventory.now + delay, next(self._numbers), task))
        self.deadline = self._timers[0][0]
        self.inventory.reschedule(self.deadline)

    def open_as(self, key: Hashable) -> Incident | None:
        return self._open[key].incident if key in self._open else None

    def open(
        self,
        key: Hashable,
        evidence: Callable[[], Evidence],
        quiet: int,
        *,
        is_lead: bool = True,
        names: Names | None = None,
    ) -> None:
        """It takes the place of one that is open under this key. `names` are the example's."""
        if key in self._open:
            self.end(key)
        elif len(self._open) >= MAX_OPEN:
            self._evicted += 1
            self.end(max(self._open, key=lambda key: self._open[key].incident.is_lead))
        inventory, so_far = self.inventory, evidence()
        incident = Incident(
            next(self._numbers), inventory.now, inventory.skew, self.attack, False, is_lead
        )
        flow, is_inside = so_far.example, inventory.devices.is_inside
        names = names or inventory.names_of(flow)
        direction = direction_between(is_inside(flow.client), is_inside(flow.server))
        self._open[key] = Finding(incident, names, direction, evidence, quiet)
        self._review(key, incident, so_far)

    def end(self, key: Hashable) -> None:
        finding = self._open.pop(key)
        self._report(finding, finding.evidence(), is_last=True)

    def _review(self, key: Hashable, incident: Incident, so_far: Evidence | None = None) -> None:
        if self.open_as(key) is not incident:
            return
        finding, now = self._open[key], self.inventory.now
        evidence = so_far or finding.evidence()
        left = evidence.last + finding.quiet - now
        if left <= 0:
            self._report(self._open.pop(key), evidence, is_last=True)
            return
        self._report(finding, evidence, is_last=False)
        least = 10 * MINUTE if incident.is_lead else MINUTE
        interval = min(max((now - incident.opened) // 4, least), HOUR)
        self.later(min(interval, left), partial(self._review, key, incident))

    def _report(self, finding: Finding, evidence: Evidence, *, is_last: bool) -> None:
        severity = severity_of(finding.direction, SEVERITY_FROM_OUTSIDE)
        what = self.attack, finding.direction, severity, evidence, NO_MODEL, finding.names
        self._reports.append(Detection(finding.incident, self.inventory.now, is_last, *what))

    def _take_reports(self) -> list[Detection]:
        reports, self._reports = self._reports, []
        return reports


def evidence_of(
    flow: FlowKey,
    account: Account,
    span: tuple[int, int],
    *,
    flows: int,
    packets: int,
    sent: int,
    answered: int | None = None,
    verified: bool = False,
) -> Evidence:
    """Of one host with one server. `span` has the first and the last steady time."""
    ports = ((flow.server_port, packets),) if flow.server_port else ()
    return Evidence(
        *span,
        flows=flows,
        accepted=flows if answered is None else answered,
        refused=0,
        packets=packets,
        payload_bytes=sent,
        score=account.rank,
        example=flow,
        verified=verified,
        pattern=Pattern.NO_PATTERN,
        strength=0,
        tries=0,
        open_ports=(),
        source_network=network_of(flow.client),
        target_network=network_of(flow.server),
        sources=1,
        targets=1,
        ports=len(ports),
        top_sources=((flow.client, packets),),
        top_targets=((flow.server, packets),),
        top_ports=ports,
        account=account,
    )
