"""The tasks that wait for a moment of steady time."""

import heapq
from collections.abc import Callable

import cython

from nidsd.features.units import END_OF_TIME


@cython.final
@cython.cclass
class Timers:
    """`deadline` is the time of the first. No traffic after it is taken until that has run."""

    def __init__(self) -> None:
        self.heap, self.deadline = list[tuple[int, object, Callable[[int], None]]](), END_OF_TIME

    def add(self, time: int, order: tuple[int, int], task: Callable[[int], None]) -> None:
        """`order` is among those of one moment, and no two may have the same."""
        heapq.heappush(self.heap, (time, order, task))
        self.deadline = self.heap[0][0]

    def run_first(self) -> None:
        time, _, task = heapq.heappop(self.heap)
        self.deadline = self.heap[0][0] if self.heap else END_OF_TIME
        task(time)
