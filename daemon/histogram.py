"""A histogram as plain counters, for the metrics to read at scrape time."""

from bisect import bisect_left
from typing import NamedTuple


class Buckets(NamedTuple):
    """A histogram at one moment. The last count is of values above every bound."""

    bounds: tuple[float, ...]
    counts: tuple[int, ...]
    sum: float


class Histogram:
    """Counts of values by the least bound that they do not exceed."""

    def __init__(self, *bounds: float) -> None:
        self._bounds = bounds
        self._counts = [0] * (len(bounds) + 1)
        self._sum = 0.0

    def add(self, value: float) -> None:
        self._counts[bisect_left(self._bounds, value)] += 1
        self._sum += value

    def buckets(self) -> Buckets:
        return Buckets(self._bounds, tuple(self._counts), self._sum)
