"""How regular some check-ins are, in time and in size."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from nidsd.features.units import SECOND

TOGETHER = SECOND // 2  # contacts this close are one check-in
LEAST_GAPS = 8
JITTER = 1.6  # the longest of alike gaps over the shortest: a fifth either way, and a little
SIZE_SPREAD = 1.02
SIZE_SLACK = 4  # bytes


class Rhythm(NamedTuple):
    """The shares of the check-ins that are alike."""

    period: int  # the median gap
    in_time: float
    in_size: float
    size: int  # the median


def rhythm_of(check_ins: Sequence[tuple[int, int]]) -> Rhythm:
    """Of times and sizes, in order. Two kinds may take turns, as a poll and its report do."""
    every_gap = [later - time for (time, _), (later, _) in pairwise(check_ins)]
    times = [check_ins[0][0]]
    times += [
        time for (time, _), gap in zip(check_ins[1:], every_gap, strict=True) if gap > TOGETHER
    ]
    gaps = [later - time for time, later in pairwise(times)]
    in_time = 0.0
    if len(gaps) >= LEAST_GAPS:
        choices = gaps, [gap + following for gap, following in pairwise(gaps)]
        in_time = max(len(_most_alike(some, JITTER, 0)) / len(some) for some in choices)
    sizes = [size for _, size in check_ins]
    commonest = _most_alike(sizes, SIZE_SPREAD, SIZE_SLACK)
    rest = [size for size in sizes if size not in commonest]
    in_size = (len(commonest) + len(_most_alike(rest, SIZE_SPREAD, SIZE_SLACK))) / len(sizes)
    return Rhythm(_median(gaps if in_time else every_gap), in_time, in_size, _median(sizes))


def _most_alike(values: Sequence[int], spread: float, slack: int) -> list[int]:
    ordered = sorted(values)
    ends = [bisect_right(ordered, value * spread + slack) for value in ordered]
    first = max(range(len(ordered)), key=lambda at: ends[at] - at, default=0)
    return ordered[first : ends[first]] if ordered else []


def _median(values: Sequence[int]) -> int:
    return sorted(values)[len(values) // 2]
