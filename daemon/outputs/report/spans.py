"""When the flows of each interface, and so of each file, began."""

import cython
import numpy as np
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.native.primitives import Int64s

INTERFACES = 1 << 16


@cython.final
@cython.cclass
class Spans:
    """By the number of an interface: its flows, and the steady times of their first and last."""

    flows: Int64s
    first: Int64s
    last: Int64s

    def __init__(self) -> None:
        self.flows, self.first, self.last = np.zeros((3, INTERFACES), np.int64)

    def add(self, rows: Snapshots) -> None:
        index: cython.Py_ssize_t
        for index in range(rows.count):
            flow: cython.pointer[Flow] = cython.address(rows.items[index].flow)
            at: cython.int = flow.interface
            self.first[at] = min(self.first[at], flow.start) if self.flows[at] else flow.start
            self.last[at] = max(self.last[at], flow.start)
            self.flows[at] += 1

    def by_interface(self) -> dict[int, tuple[int, int]]:
        used = np.flatnonzero(np.asarray(self.flows)).tolist()
        return {at: (self.first[at], self.last[at]) for at in used}
