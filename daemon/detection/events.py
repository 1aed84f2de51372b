"""What detectors and the policy emit. All of it is frozen, and none of it holds a model."""

import struct
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nidsd.daemon.inventory.records import Names
from nidsd.features.addresses import Address, Network
from nidsd.features.facts.patterns import Pattern
from nidsd.features.flow_key import FlowKey

NO_NAMES = Names()
State = Literal["start", "update", "end", "withheld"]
Direction = Literal["inbound", "outbound", "internal", "external"]


class Account(NamedTuple):
    """A detector's own words for what it has seen, where no pattern of the facts has them."""

    facts: str
    summary: str
    doubt: str  # why it is no alert, if it is a lead
    rank: float
    packed_check_ins: bytes = b""  # since few accounts are ever written

    @property
    def check_ins(self) -> list[tuple[int, int]]:
        """The steady times and sizes of a beacon's latest."""
        return list(struct.iter_unpack("qq", self.packed_check_ins))


class Evidence(NamedTuple):
    """What an incident has seen so far. Times are steady, and packets are the sources'."""

    start: int
    last: int
    flows: int
    accepted: int
    refused: int
    packets: int
    payload_bytes: int
    score: float
    example: FlowKey
    verified: bool  # the example's client has completed a handshake, so it is not forged
    pattern: Pattern
    strength: float  # of the facts, at their greatest; from 1 on, they hold
    tries: int  # of a login
    open_ports: tuple[int, ...]
    source_network: Network | None  # the least that holds them all
    target_network: Network | None
    sources: int
    targets: int
    ports: int
    top_sources: tuple[tuple[Address, int], ...]  # each with its packets
    top_targets: tuple[tuple[Address, int], ...]
    top_ports: tuple[tuple[int, int], ...]
    account: Account | None = None

    @property
    def rank(self) -> float:
        """How near the two witnesses come to an alert, from 0 to 1."""
        if self.account:
            return self.account.rank
        return (self.score + min(self.strength, 1) * bool(self.pattern)) / 2


class Input(NamedTuple):
    """One of a model's inputs, and how much it weighed in a verdict."""

    name: str
    value: float
    weight: float
    meaning: str


class ModelName(NamedTuple):
    """What tells one model from another."""

    name: str
    hash: str

    def __str__(self) -> str:
        return f"{self.name} {self.hash}"


@dataclass(frozen=True, eq=False)
class Incident:
    """One attack, by what is known as it opens. It equals itself alone."""

    serial: int
    opened: int  # steady time
    skew: int  # steady time less the capture's
    family: str
    by_target: bool  # whether it is a crowd's, and not one source's
    is_lead: bool = False
    suppressed: bool = False
    inputs: tuple[Input, ...] = ()


class Detection(NamedTuple):
    """A detector's report on an incident: its first, one at each review, and its last."""

    incident: Incident
    time: int  # steady
    is_last: bool
    attack: str  # the class
    direction: Direction
    severity: int
    evidence: Evidence
    model: ModelName
    names: Names = NO_NAMES
    votes_lost: int = 0  # since the detector's last report: they found no room for an incident


class Withheld(NamedTuple):
    """The sum of some incidents that ended untold, because of the cap on the rate."""

    incidents: int
    packets: int
    top_sources: tuple[tuple[Address, int], ...]
    votes_lost: int  # since the last sum, of any class


class IncidentEvent(NamedTuple):
    """What the policy tells the sinks. The fields from `attack` on are the same in all of them."""

    state: State
    time: int  # as the capture has it
    evidence: Evidence
    model: ModelName
    incident: Incident
    attack: str
    direction: Direction
    severity: int
    flow: FlowKey
    interface: str
    sensor: str
    names: Names = NO_NAMES
    is_muted: bool = False  # which is why it ends
    withheld: Withheld | None = None  # in that state; the other fields are of the largest of them
