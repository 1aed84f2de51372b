"""The timeline's bars, axes and marks. Places and sizes are percentages."""

import math
from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

from nidsd.daemon.outputs.report.findings import Place
from nidsd.daemon.outputs.report.templating import clock
from nidsd.daemon.pipeline.stats import TimelineStats
from nidsd.daemon.state.views import StoredFinding
from nidsd.features.units import DAY, HOUR, MINUTE, SECOND

LABELLED = 12  # marks; the others share a lane for each kind
MAX_TICKS = 5
STEPS = [
    *(1000 * each for each in (1, 2, 5, 10, 20, 50, 100, 200, 500)),
    *(unit * each for unit in (SECOND, MINUTE) for each in (1, 2, 5, 10, 15, 30)),
    *(HOUR * each for each in (1, 2, 3, 6, 12)),
]


class Bar(NamedTuple):
    """One bin of time."""

    height: float
    time: str
    packets: int
    bytes: int


class Mark(NamedTuple):
    """When a finding went on."""

    finding: StoredFinding
    number: int  # among the incidents, or among the leads
    left: float
    width: float


class Chart(NamedTuple):
    """All that the page draws."""

    bars: list[Bar]
    top: float  # packets a second, at the full height
    ticks: list[tuple[float, str]]
    labelled: list[Mark]
    others: list[Mark]


def chart_of(
    timeline: TimelineStats,
    incidents: Sequence[StoredFinding],
    leads: Sequence[StoredFinding],
    places: Mapping[str, Place],
    *,
    is_elapsed: bool,
) -> Chart:
    """If the capture's clock has jumped, the axis can only give the time that `is_elapsed`."""
    span, most = len(timeline.packets) * timeline.width, max(timeline.packets)
    origin = 0 if is_elapsed else timeline.start - timeline.skew
    step = next((one for one in STEPS if one * MAX_TICKS > span), DAY * (span // DAY // 5 + 1))
    top = _round_up(most * SECOND / timeline.width)

    def mark(number: int, finding: StoredFinding) -> Mark:
        start, last = (100 * (time - timeline.start) / span for time in places[finding.id][:2])
        left = min(max(start, 0), 99.5)
        return Mark(finding, number, left, max(min(last, 100) - left, 0.5))

    def bar(at: int, packets: int, size: int) -> Bar:
        time = _label(origin + at * timeline.width, min(timeline.width, SECOND), is_elapsed)
        return Bar(100 * packets * SECOND / timeline.width / top, time, packets, size)

    ticks = [
        (100 * offset / span, _label(origin + offset, step, is_elapsed, span > DAY))
        for offset in range(-origin % step, span, step)
    ]
    alerts, hints = (list(map(mark, count(1), some)) for some in (incidents, leads))
    first = max(LABELLED - len(hints), 2 * LABELLED // 3)  # so incidents leave room for leads
    second = LABELLED - len(alerts[:first])
    bars = list(map(bar, count(), timeline.packets, timeline.bytes))
    return Chart(bars, top, ticks, alerts[:first] + hints[:second], alerts[first:] + hints[second:])


def _round_up(value: float) -> float:
    """To a number whose half is round too."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(each * unit for each in (1, 2, 3, 4, 6, 8, 10, 20) if each * unit >= value)


def _label(time: int, step: int, is_elapsed: bool, has_date: bool = False) -> str:
    date, hours = clock(time).split()
    if is_elapsed:
        date = f"{time // DAY} d"
    if step >= DAY:
        return date
    if step < SECOND:
        return f"{hours}.{time % SECOND // 1000:03}"
    hours = hours[:5] if step >= MINUTE else hours
    return f"{date[-5:]} {hours}" if has_date else hours
