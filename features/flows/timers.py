"""One timer for each flow, in constant time and without scanning the flows.

A timer belongs to a stage, and all timers of a stage have the same delay. So each stage's array
is in order of deadline just by being in order of arrival.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.stdint import INT64_MAX, int64_t, uint32_t
from cython.cimports.nidsd.features.flows.timers import MAX_STAGES, Stage, Timer
from cython.cimports.nidsd.features.native.memory import Block

SLACK = cython.declare(uint32_t, 1024)


@cython.final
@cython.cclass
class Timers:
    """The flows' timers, in one first-in, first-out queue for each delay."""

    def __init__(self, slots: int, delays: Sequence[int]) -> None:
        if len(delays) > MAX_STAGES:
            raise ValueError("too many stages")
        block: Block = Block(slots * cython.sizeof(uint32_t))
        self.blocks = [block]
        self.places = cython.cast(cython.pointer[uint32_t], block.start)
        for stage, delay in enumerate(delays):
            block = Block((2 * slots + SLACK) * cython.sizeof(Timer))
            self.blocks.append(block)
            timers: cython.pointer[Timer] = cython.cast(cython.pointer[Timer], block.start)
            self.stages[stage] = Stage(timers, delay, 0, 0, SLACK)
        for stage in range(MAX_STAGES):
            self.first_deadlines[stage] = INT64_MAX
        self.find_earliest()

    def start(self, slot: uint32_t, stage: cython.int, now: int64_t) -> cython.void:
        queue: cython.pointer[Stage] = cython.address(self.stages[stage])
        if queue.end == queue.limit:
            self.pack(stage)
        queue.timers[queue.end] = Timer(now + queue.delay, slot)
        self.places[slot] = queue.end * MAX_STAGES + stage
        queue.end += 1
        if queue.end == queue.first + 1:
            self.first_deadlines[stage] = now + queue.delay
            self.find_earliest()

    def cancel(self, slot: uint32_t) -> cython.void:
        """The slot's timer must be running, or be the one taken last."""
        place: uint32_t = self.places[slot]
        self.stages[place % MAX_STAGES].timers[place // MAX_STAGES].slot = 0

    def take_earliest(self) -> uint32_t:
        """Remove the timer that is due at `earliest`. Returns its slot, or 0 if cancelled."""
        queue: cython.pointer[Stage] = cython.address(self.stages[self.soonest])
        slot: uint32_t = queue.timers[queue.first].slot
        queue.first += 1
        while queue.first < queue.end and not queue.timers[queue.first].slot:
            queue.first += 1
        more: cython.bint = queue.first < queue.end
        self.first_deadlines[self.soonest] = (
            queue.timers[queue.first].deadline if more else INT64_MAX
        )
        self.find_earliest()
        return slot

    def pack(self, stage: cython.int) -> cython.void:
        queue: cython.pointer[Stage] = cython.address(self.stages[stage])
        kept: uint32_t = 0
        at: uint32_t
        for at in range(queue.first, queue.end):
            if queue.timers[at].slot:
                queue.timers[kept] = queue.timers[at]
                self.places[queue.timers[at].slot] = kept * MAX_STAGES + stage
                kept += 1
        queue.first, queue.end, queue.limit = 0, kept, 2 * kept + SLACK
        self.first_deadlines[stage] = queue.timers[0].deadline if kept else INT64_MAX
        self.find_earliest()

    def find_earliest(self) -> cython.void:
        """Of equal deadlines, the later stage's goes first."""
        earliest: int64_t = INT64_MAX
        soonest: cython.int = 0
        stage: cython.int
        for stage in range(MAX_STAGES):
            soonest = stage if self.first_deadlines[stage] <= earliest else soonest
            earliest = min(earliest, self.first_deadlines[stage])
        self.earliest, self.soonest = earliest, soonest
