"""The figures of the console's charts. Places and sizes are percentages."""

from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.console import queries
from nidsd.daemon.state.history.queries import Span, Totals
from nidsd.daemon.state.views import Scope, StoredFinding
from nidsd.features.units import HOUR, SECOND

HOURS = 24
MAX_NEIGHBOURS = 6


class Hour(NamedTuple):
    """How many findings were last seen in an hour."""

    start: int
    incidents: int
    leads: int


class Growth(NamedTuple):
    """How a finding's count of packets grew."""

    points: list[tuple[float, float]]  # from the left, and from the top
    packets: int


class Bar(NamedTuple):
    """An hour of the history."""

    start: int
    left: float
    height: float
    totals: Totals


class Bars(NamedTuple):
    """The bytes of each hour that has any."""

    span: Span
    width: float
    most: int
    bars: list[Bar]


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


def growth(one: StoredFinding) -> Growth | None:
    """A hub's own lead has only its example's samples, so it has none."""
    evidence, seconds = one.record.nidsd.evidence, (one.last_seen - one.first_seen) / SECOND
    if one.record.nidsd.sensors or not evidence.packets or seconds <= 0:
        return None
    samples = [(0, 0), *(evidence.traffic or ()), (seconds, evidence.packets)]
    points = [
        (100 * min(time / seconds, 1), 100 - 100 * min(count, evidence.packets) / evidence.packets)
        for time, count in samples
    ]
    return Growth(points, evidence.packets)


def bars(totals: dict[int, Totals], kept: Span) -> Bars:
    """Over at least a day, so that one hour is not a slab."""
    end = max([kept[1] + 1, *(hour + HOUR for hour in totals)])
    start = min(kept[0], end - HOURS * HOUR)
    sizes = {hour: one.sent + one.received for hour, one in totals.items()}
    most = max([1, *sizes.values()])
    shown = [
        Bar(hour, 100 * (hour - start) / (end - start), max(100 * size / most, 3), totals[hour])
        for hour, size in sizes.items()
    ]
    return Bars((start, end), max(100 * HOUR / (end - start), 0.2), most, shown)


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
