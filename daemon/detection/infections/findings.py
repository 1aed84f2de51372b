"""A lead about one peer and an alert about one device, with their evidence in words."""

import struct
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from nidsd.daemon.detection.detector import Behaviour, evidence_of
from nidsd.daemon.detection.infections.rhythm import Rhythm
from nidsd.daemon.detection.infections.suspect import (
    BEACON,
    REGULAR,
    SHELL,
    Suspect,
    goes_on,
    regular_rhythm,
)
from nidsd.daemon.findings.detection import Details, Evidence
from nidsd.daemon.findings.signs import Signs
from nidsd.daemon.inventory.listener import Peer
from nidsd.daemon.wording import counted, duration, size
from nidsd.features.addresses import least_network
from nidsd.features.units import DAY, HOUR, MINUTE, SECOND

QUIET_PERIODS = 4  # missed check-ins that end a finding, but after an hour at least, a day at most
SERVERS_NAMED = 3  # in a summary, beside the first
MAX_SERVERS = 16  # of one alert
BEACON_DOUBT = "updaters, chat programs and smart devices check in like this too"
VERDICT_DOUBT = "the model's verdict stands alone, or is not sure enough"


class Lead(Behaviour):
    """It waits a minute, and is dropped if an alert has taken up its traffic by then."""

    gathering = MINUTE

    def __init__(self, suspect: Suspect, inventory: Any, signs: Signs) -> None:
        self._suspect, self._inventory, self._signs = suspect, inventory, signs
        self._rhythm = None if suspect.attack == SHELL else regular_rhythm(suspect.peer)
        self._as_of: object = None
        self.is_taken_up, self.origin = False, suspect.flow.origin
        attack = BEACON if self._rhythm else suspect.attack
        super().__init__(suspect.peer, attack, self._gather, _quiet_of(suspect.peer))

    def follow(self, later: Suspect) -> None:
        self._suspect.score, self._suspect.rank = later.score, later.rank

    def evidence(self) -> Evidence | None:
        if self._as_of is None:
            self.is_taken_up |= self._signs.explain(self._suspect.flow, self._suspect.last)
            if self.is_taken_up:
                return None
        return super().evidence()

    def ends_at(self) -> int:
        return 0 if self.is_taken_up else super().ends_at()

    def _gather(self) -> Evidence:
        """Most reviews find that nothing has changed."""
        suspect, peer = self._suspect, self._suspect.peer
        is_lone = self._inventory.peers.use_of_server(peer)[0] == 1
        if (as_of := (peer.contacts, is_lone, suspect.rank)) != self._as_of:
            self._as_of = as_of
            if self._rhythm:  # it stands if the latest contacts have none
                self._rhythm = regular_rhythm(peer) or self._rhythm
            seen = _traffic(peer, self._rhythm)
            reasons = {
                f"the model takes it for {_kind(suspect)}": self.attack != BEACON,
                "the server is new to this network": self._inventory.is_new_server(peer),
                "no other device uses it": is_lone,
                "no name led to it": not peer.is_named,
                "it goes on round the clock": suspect.last - peer.watched_since >= DAY,
            }
            summary = "; ".join([seen, *filter(reasons.get, reasons)])
            facts, doubt = (
                ("rhythm", BEACON_DOUBT) if self.attack == BEACON else (None, VERDICT_DOUBT)
            )
            self._evidence = _evidence_of(suspect, Details(facts, summary, doubt, suspect.rank))
        return self._evidence


class Infection(Behaviour):
    """The alert of one device. `suspects` gives its servers, the first of them the example."""

    gathering = 2 * SECOND  # for a scan or a guessing run that its connections may belong to
    is_sign = False

    def __init__(self, first: Suspect, suspects: Callable[[], list[Suspect]], signs: Signs) -> None:
        self._suspects, self._signs, self._shown = suspects, signs, list[Suspect]()
        self._as_of: object = None
        self.origin, quiet = first.flow.origin, _quiet_of(first.peer)
        super().__init__(self.origin, first.attack, self._gather, quiet, is_lead=False)

    def evidence(self) -> Evidence | None:
        self._shown = self._suspects() or self._shown
        if not self._shown:
            return None
        self.attack = self.family = self._shown[0].attack
        return super().evidence()

    def ends_at(self) -> int:
        return super().ends_at() if self._shown else 0

    def _gather(self) -> Evidence:
        """Most reviews find that nothing has changed."""
        last = max(one.last for one in self._shown)
        signs = self._signs.words_for(self._shown[0].flow.origin, last)
        if (as_of := ([(one, one.peer.contacts) for one in self._shown], signs)) != self._as_of:
            self._as_of, self._evidence = as_of, self._describe(last, signs)
        return self._evidence

    def _describe(self, last: int, signs: list[str]) -> Evidence:
        first, *others = suspects = self._shown
        servers = list(dict.fromkeys(one.peer.server for one in suspects))
        rhythm = None if first.attack == SHELL else regular_rhythm(first.peer)
        parts = [f"it seems to have {_kind(first)}: {_traffic(first.peer, rhythm)}"]
        if more := servers[1:]:
            named = ", ".join(more[:SERVERS_NAMED]) + " and more" * (len(more) > SERVERS_NAMED)
            parts.append(f"its traffic with {named} is suspect too")
        facts = "continued" if goes_on(first.peer) else "signs"
        summary = "; ".join([*parts, *(f"it {sign}" for sign in signs)])
        evidence = _evidence_of(
            first, Details(facts, summary), servers=servers, signs=signs or None
        )
        if not others:
            return evidence
        targets, ports = Counter[Any](), Counter[int]()
        for one in suspects:
            targets[one.flow.server] += one.peer.packets
            ports[one.peer.port] += one.peer.packets
        flows = sum(one.peer.watched for one in suspects)
        return evidence._replace(
            start=min(one.peer.watched_since for one in suspects),
            last=last,
            flows=flows,
            accepted=flows,
            packets=targets.total(),
            payload_bytes=sum(one.peer.sent for one in suspects),
            target_network=least_network(targets),
            targets=len(targets),
            ports=len(ports),
            top_sources=((first.flow.client, targets.total()),),
            top_targets=tuple(targets.most_common()),
            top_ports=tuple(ports.most_common()),
        )


def _evidence_of(suspect: Suspect, details: Details, **more: Any) -> Evidence:
    peer = suspect.peer
    return evidence_of(
        suspect.flow._replace(interface=peer.flow().interface),
        details._replace(score=suspect.score, fields=partial(_fields, peer.check_ins(), more)),
        (peer.watched_since, suspect.last),
        flows=peer.watched,
        packets=peer.packets,
        sent=peer.sent,
        verified=peer.is_verified(),
    )


def _fields(check_ins: bytes, more: dict[str, Any]) -> dict[str, Any]:
    pairs = list(struct.iter_unpack("qq", check_ins))
    times = [(round((at - pairs[0][0]) / SECOND, 1), size) for at, size in pairs]
    return {"check_ins": times, **more}


def _kind(suspect: Suspect) -> str:
    return "a reverse shell" if suspect.attack == SHELL else "a control server"


def _traffic(peer: Peer, rhythm: Rhythm | None) -> str:
    profile, where = peer.profile, f"with {peer.server} on port {peer.port}"
    span = duration((profile.last_start - peer.watched_since) / SECOND)
    if not rhythm:
        exchanges = counted(peer.watched, "exchange")
        sizes = f"{size(profile.sent)} sent and {size(profile.received)} received"
        begun = f", {profile.commands:,} of them begun by the server" * (profile.commands > 1)
        return f"{exchanges} {where} in {span}{begun}, with {sizes}"
    gap = rhythm.period / SECOND
    period = f"every {gap:.1f} s" if gap < 10 else f"every {duration(gap)}"
    when = period if rhythm.in_time >= REGULAR else "at uneven times"
    each = f"of about {size(rhythm.size)}" if rhythm.in_size >= REGULAR else "of varied size"
    return f"{peer.watched:,} check-ins {where}, {when} and {each}, for {span}"


def _quiet_of(peer: Peer) -> int:
    mean_gap = (peer.profile.last_start - peer.watched_since) // max(peer.watched - 1, 1)
    return min(max(HOUR, QUIET_PERIODS * mean_gap), DAY)
