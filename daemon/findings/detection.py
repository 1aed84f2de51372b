"""What a detector hands to the tracker. Times are steady."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from nidsd.features.addresses import Address, Network
from nidsd.features.flow_key import FlowKey


class ModelName(NamedTuple):
    """What tells one model from another."""

    name: str = "none"
    hash: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.hash}"


class Details(NamedTuple):
    """A detector's own part of the evidence."""

    facts: str | None = None  # the name of the pattern that it has seen
    summary: str = ""
    doubt: str = ""  # why it is no alert, if it is a lead
    rank: float = 0  # how near it comes to an alert, from 0 to 1
    score: float | None = None  # the model's, if there is one
    strength: float = 0  # of the facts, at their greatest; from 1 on, they hold
    # More fields for the record's evidence. It is a function, since few are ever written.
    fields: Callable[[], dict[str, Any]] = dict


class Evidence(NamedTuple):
    """The counts that every finding has. Packets and bytes are those that the sources sent."""

    example: FlowKey
    start: int
    last: int
    flows: int
    accepted: int
    refused: int
    packets: int
    payload_bytes: int
    verified: bool  # the example's client has completed a handshake, so it is not forged
    source_network: Network | None  # the least that holds them all
    target_network: Network | None
    sources: int
    targets: int
    ports: int
    top_sources: tuple[tuple[Address, int], ...]  # each with its packets
    top_targets: tuple[tuple[Address, int], ...]
    top_ports: tuple[tuple[int, int], ...]
    details: Details = Details()


class Detection(ABC):
    """Something that a detector has found, and goes on counting while the tracker reviews it."""

    key: Hashable  # a detector has one detection open for each
    attack: str  # the class
    family: str
    is_lead: bool
    serial: str  # which no other detection has; it is read after `evidence`, as `attack` is
    severity = 2  # if the source is outside
    gathering = 0  # the time before its first report
    is_slow = True  # its evidence grows over hours, so it is reviewed less often
    is_of_one_peer = True  # so the name that its flows give may stand for them all
    is_sign = True  # of an infection, if it is an alert of a device at home
    is_suppressed = False  # a rule covers each of its flows
    model = ModelName()
    server: tuple[str, str | None] | None = None  # a name and a domain, in place of the example's
    origin = 0  # of its flows; see FlowKey. One that gathers must set it before it is opened.
    eviction_order: tuple[int, int]  # when its detector has too many, the greatest ends early
    votes_lost = 0  # by its detector, since that last gave evidence

    @abstractmethod
    def evidence(self) -> Evidence | None:
        """All of it so far. None while it is too faint, or another detection explains it."""

    @abstractmethod
    def ends_at(self) -> int:
        """Unless more happens before then."""

    def close(self) -> None:  # noqa: B027
        """Called when it has ended, unless another has taken its place."""
