"""One timer for each flow, in constant time and without scanning.

A timer belongs to a stage, and all timers of a stage have the same delay. So each stage's queue
is in order of deadline just by being in order of arrival.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint8_t, uint32_t
from cython.cimports.nidsd.features.flows.queues import Link, join, leave
from cython.cimports.nidsd.features.flows.timers import MAX_STAGES
from cython.cimports.nidsd.features.memory import Block


@cython.final
@cython.cclass
class Timers:
    def __init__(self, slots: int, delays: Sequence[int]) -> None:
        if len(delays) > MAX_STAGES:
            raise ValueError("too many stages")
        links: Block = Block(slots * cython.sizeof(Link))
        deadlines: Block = Block(slots * cython.sizeof(int64_t))
        stages: Block = Block(slots)
        self.blocks = [links, deadlines, stages]
        self.links = cython.cast(cython.pointer[Link], links.start)
        self.deadlines = cython.cast(cython.pointer[int64_t], deadlines.start)
        self.stages = cython.cast(cython.pointer[uint8_t], stages.start)
        self.stage_count = len(delays)
        self.earliest = INT64_MAX
        for stage, delay in enumerate(delays):
            self.delays[stage] = delay
            self.first_deadlines[stage] = INT64_MAX

    def start(self, slot: uint32_t, stage: cython.int, now: int64_t) -> cython.void:
        deadline: int64_t = now + self.delays[stage]
        join(cython.address(self.queues[stage]), self.links, slot)
        self.stages[slot] = stage
        self.deadlines[slot] = deadline
        self.first_deadlines[stage] = min(self.first_deadlines[stage], deadline)
        self.earliest = min(self.earliest, deadline)

    def cancel(self, slot: uint32_t) -> cython.void:
        stage: cython.int = self.stages[slot]
        leave(cython.address(self.queues[stage]), self.links, slot)
        first: uint32_t = self.queues[stage].first
        self.first_deadlines[stage] = self.deadlines[first] if first else INT64_MAX

    def due(self, now: int64_t) -> uint32_t:
        """The slot with the earliest deadline, if that has come; else 0."""
        soonest: cython.int = 0
        stage: cython.int
        for stage in range(1, self.stage_count):
            if self.first_deadlines[stage] <= self.first_deadlines[soonest]:
                soonest = stage
        self.earliest = self.first_deadlines[soonest]
        return self.queues[soonest].first if self.earliest <= now else 0
