"""The figures of the console's charts. Places and sizes are percentages."""

from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.console import queries
from nidsd.daemon.state.views import Scope, StoredFinding
from nidsd.features.units import HOUR, SECOND

HOURS = 24
MAX_NEIGHBOURS = 6


class Hour(NamedTuple):
    """How many findings were last seen in an hour."""

    start: int
    incidents: int
    leads: int


class Lane(NamedTuple):
    """When a finding went on."""

    finding: StoredFinding
    left: float
    width: float


class Timeline(NamedTuple):
    """A finding among its neighbours."""

    start: int
    end: int
    lanes: list[Lane]


def hours(state: Connection, scope: Scope, end: int) -> list[Hour]:
    last = end - end % HOUR
    return [
        Hour(
            at,
            *(queries.count_between(state, scope, kind, at, at + HOUR) for kind in (False, True)),
        )
        for at in range(last - (HOURS - 1) * HOUR, last + 1, HOUR)
    ]


def timeline(one: StoredFinding, near: list[StoredFinding]) -> Timeline:
    """With those of `near` that are nearest in time."""
    others = {other.id: other for other in near if other.id != one.id}.values()
    nearest = sorted(others, key=lambda other: abs(other.last_seen - one.last_seen))
    shown = sorted([one, *nearest[:MAX_NEIGHBOURS]], key=lambda each: each.first_seen)
    start, end = shown[0].first_seen, max(each.last_seen for each in shown)
    span = max(end - start, SECOND // 1000)

    def lane(each: StoredFinding) -> Lane:
        width = max(100 * (each.last_seen - each.first_seen) / span, 1)
        return Lane(each, min(100 * (each.first_seen - start) / span, 100 - width), width)

    return Timeline(start, end, list(map(lane, shown)))
