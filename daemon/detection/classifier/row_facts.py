# cython: legacy_implicit_noexcept=True
"""Gives each finished flow the facts of its observations, for a model that reads only rows."""

import cython
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.facts.structs import Facts
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.native.memory import Block


@cython.final
@cython.cclass
class RowFacts:
    """The facts of each open flow so far. The table must defer its rows."""

    block: Block
    facts: cython.pointer[Facts]  # by slot: its `facts`, and then its `tries`
    joined: Snapshots

    def __init__(self, slots: int) -> None:
        self.block = Block(2 * slots * cython.sizeof(Facts))
        self.facts = cython.cast(cython.pointer[Facts], self.block.start)
        self.joined = Snapshots(1)

    def join(self, rows: Snapshots, observations: Snapshots) -> Snapshots:
        """The rows with their facts, among the observations of flows that will have no row."""
        if self.joined.capacity < observations.capacity:
            self.joined = Snapshots(observations.capacity)
        joined: Snapshots = self.joined
        joined.count, joined.described, joined.slots = 0, rows.described, observations.slots
        row: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t
        for at in range(observations.count):
            seen: cython.pointer[Snapshot] = observations.items + at
            kept: cython.pointer[Facts] = self.facts + 2 * seen.flow.slot
            new: cython.pointer[Snapshot] = joined.items + joined.count
            if seen.flow.row:
                add(kept, cython.address(seen.facts))
                add(kept + 1, cython.address(seen.tries))
            elif seen.facts.pattern:
                new[0] = seen[0]
                new.row = -1
                joined.count += 1
            if seen.final and seen.flow.row_waits and row < rows.count:
                new[0] = rows.items[row]
                new.facts, new.tries, new.solicited = kept[0], kept[1], seen.solicited
                joined.count, row = joined.count + 1, row + 1
            if seen.final:
                memset(kept, 0, 2 * cython.sizeof(Facts))
        return joined


@cython.cfunc
def add(kept: cython.pointer[Facts], latest: cython.pointer[Facts]) -> cython.void:
    """The latest facts stand, with all that the flow has added to the same count."""
    if latest.pattern:
        earlier: Facts = kept[0]
        kept[0] = latest[0]
        kept.work = max(kept.work, earlier.work)
        if earlier.key == latest.key:
            kept.gain += earlier.gain
            kept.tries = min(kept.tries + earlier.tries, 0xFFFF)
