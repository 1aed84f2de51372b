"""Copies of flows at one moment, which outlive the table's records."""

import cython
from cython.cimports.nidsd.features.flows.snapshots import Snapshot
from cython.cimports.nidsd.features.memory import Block


@cython.final
@cython.cclass
class Snapshots:
    def __init__(self, capacity: int) -> None:
        self.block = Block(capacity * cython.sizeof(Snapshot))
        self.items = cython.cast(cython.pointer[Snapshot], self.block.start)
        self.capacity = capacity
        self.count = 0
