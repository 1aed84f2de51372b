"""How regular some check-ins are, in time and in size."""

from typing import NamedTuple

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.daemon.detection.infections.rhythm import Values
from cython.cimports.nidsd.daemon.inventory.device import CheckIns, Peer
from cython.cimports.nidsd.features.native.primitives import SECOND

TOGETHER = cython.declare(int64_t, SECOND // 2)  # contacts this close are one check-in, in parts
LEAST_GAPS = cython.declare(cython.int, 8)  # between check-ins; fewer are often alike by chance
# The longest of alike gaps over the shortest. Control frameworks add a fifth either way.
JITTER = cython.declare(cython.double, 1.6)
# The largest of alike sizes over the smallest, and bytes more: for counters and time stamps.
SIZE_SPREAD = cython.declare(cython.double, 1.02)
SIZE_SLACK = cython.declare(cython.int, 4)


class Rhythm(NamedTuple):
    """The shares of the check-ins that are alike."""

    period: int  # the median gap
    in_time: float
    in_size: float
    size: int  # the median
    last: int  # the steady time of the latest


def rhythm_of(peer: Peer) -> Rhythm:
    """Of its latest check-ins. Two kinds may take turns, as a poll and its report do."""
    check_ins: CheckIns = peer.in_order()
    if check_ins.count < 2:
        raise ValueError("too few check-ins")
    sizes, every_gap, gaps, pairs = empty(), empty(), empty(), empty()
    previous: int64_t = check_ins.starts[0]
    latest: int64_t = previous  # of those that began a check-in
    gap: int64_t = 0
    at: cython.int
    for at in range(check_ins.count):
        time: int64_t = check_ins.starts[at]
        if sizes.count:
            insert(cython.address(every_gap), time - previous)
        if time - previous > TOGETHER:
            if gaps.count:
                insert(cython.address(pairs), gap + time - latest)
            gap, latest = time - latest, time
            insert(cython.address(gaps), gap)
        insert(cython.address(sizes), check_ins.sizes[at])
        previous = time
    period, median_size = every_gap.items[every_gap.count // 2], sizes.items[sizes.count // 2]
    in_time: cython.double = 0
    if gaps.count >= LEAST_GAPS:
        period = gaps.items[gaps.count // 2]
        in_time = max(share_alike(gaps), share_alike(pairs))
    alike: cython.double = take_most_alike(cython.address(sizes), SIZE_SPREAD, SIZE_SLACK)
    alike += take_most_alike(cython.address(sizes), SIZE_SPREAD, SIZE_SLACK)
    return Rhythm(period, in_time, alike / check_ins.count, median_size, previous)


@cython.cfunc
def empty() -> Values:
    values = cython.declare(Values)
    values.count = 0
    return values


@cython.cfunc
def insert(values: cython.pointer[Values], value: int64_t) -> cython.void:
    at: cython.int = values.count
    while at and values.items[at - 1] > value:
        values.items[at] = values.items[at - 1]
        at -= 1
    values.items[at] = value
    values.count += 1


@cython.cfunc
def share_alike(gaps: Values) -> cython.double:
    count: cython.double = gaps.count
    return take_most_alike(cython.address(gaps), JITTER, 0) / count


@cython.cfunc
def take_most_alike(
    values: cython.pointer[Values], spread: cython.double, slack: cython.int
) -> cython.int:
    """Removes the longest run of them, and returns its length."""
    first: cython.int = 0
    longest: cython.int = 0
    end: cython.int = 0
    at: cython.int
    for at in range(values.count):
        while end < values.count and values.items[end] <= values.items[at] * spread + slack:
            end += 1
        if end - at > longest:
            first, longest = at, end - at
    values.count -= longest
    for at in range(first, values.count):
        values.items[at] = values.items[at + longest]
    return longest
