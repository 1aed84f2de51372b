"""Puts the packets of several interfaces or files in one order of time."""

from collections.abc import Sequence

import cython
from cython.cimports.libc.stdint import INT64_MAX, int64_t
from cython.cimports.libc.string import memmove
from cython.cimports.nidsd.features.packets.batches import Packet, Packets

# A queue is as early as the earliest of its next packets, so one bad stamp cannot hold it back.
LOOKAHEAD = cython.declare(cython.int, 4)


@cython.final
@cython.cclass
class MergeQueue:
    """A queue of one source's packets, to be merged. If `awaited`, the source has more to give."""

    packets = cython.declare(Packets, visibility="readonly")
    awaited = cython.declare(cython.bint, visibility="public")
    taken: cython.Py_ssize_t

    def __init__(self, capacity: int, awaited: bool) -> None:
        self.packets = Packets(capacity)
        self.awaited = awaited

    def __len__(self) -> int:
        return self.packets.count - self.taken

    def is_low(self) -> bool:
        return self.awaited and len(self) < LOOKAHEAD

    def make_room(self, needed: int) -> None:
        """Move the waiting packets to the front, once that frees at least as many as it moves."""
        if self.taken >= len(self) or self.packets.count + needed > self.packets.capacity:
            self.packets.count -= self.taken
            size: cython.size_t = self.packets.count * cython.sizeof(Packet)
            memmove(self.packets.items, self.packets.items + self.taken, size)
            self.taken = 0

    @cython.ccall
    def next_time(self) -> int64_t:
        earliest: int64_t = INT64_MAX
        index: cython.Py_ssize_t
        for index in range(self.taken, min(self.taken + LOOKAHEAD, self.packets.count)):
            earliest = min(earliest, self.packets.items[index].time)
        return earliest


def merge(queues: Sequence[MergeQueue], out: Packets, until: int64_t) -> int:
    """Move packets to `out` in order, and return how many. Of equal times, the first queue's go."""
    before: cython.Py_ssize_t = out.count
    candidates: list[MergeQueue] = list(queues)
    queue: MergeQueue
    while out.count < out.capacity:
        first: MergeQueue | None = None
        first_time: int64_t = INT64_MAX
        for queue in candidates:
            if queue.awaited and queue.packets.count - queue.taken < LOOKAHEAD:
                return out.count - before
            time: int64_t = queue.next_time()
            if time < first_time:
                first, first_time = queue, time
        if first is None or first_time > until:
            break
        out.items[out.count] = first.packets.items[first.taken]
        out.count += 1
        first.taken += 1
    return out.count - before
