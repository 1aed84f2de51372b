"""What the outputs are given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from nidsd.daemon.findings import eve
from nidsd.daemon.findings.detection import Evidence, ModelName
from nidsd.daemon.findings.record import Direction, Record, Withheld
from nidsd.daemon.inventory.records import Names
from nidsd.features.flow_key import FlowKey


class Finding(NamedTuple):
    """An incident or a lead, by what stays the same from its start to its end."""

    serial: str  # which tells it from all others of this run
    opened: int  # steady time
    skew: int  # steady time less the capture's
    attack: str  # the class
    family: str
    is_lead: bool
    is_suppressed: bool
    direction: Direction
    severity: int
    flow: FlowKey
    names: Names
    interface: str
    sensor: str
    follows: str | None = None  # the id that it had until it was handled


@dataclass(frozen=True)
class Event:
    """A finding at one moment. `time` is as the capture has it."""

    state: Literal["start", "update", "end"]
    time: int
    finding: Finding
    evidence: Evidence
    model: ModelName
    traffic: tuple[tuple[int, int], ...] = ()  # steady times, and the packets by then
    is_muted: bool = False  # which is why it ends
    is_handled: bool = False  # or this is
    withheld: Withheld | None = None  # a sum of findings; the other fields are of the largest
    gather: Callable[[], Evidence | None] | None = None  # a slow lead's evidence, at any moment

    @cached_property
    def record(self) -> Record:
        """It is made when an output first asks, since most updates of leads go to none."""
        return eve.record_of(self)
