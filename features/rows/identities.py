"""Which flow each snapshot is of, as arrays. End 0 is the client and end 1 the server."""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.nidsd.features.flows.record import Flow
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.native import Wholes
from numpy.typing import NDArray

Column = NDArray[np.uint64]
FIELDS = 13


class End(NamedTuple):
    high: Column  # the address, as the halves of a 128-bit number
    low: Column
    port: Column


class Identities(NamedTuple):
    client: End
    server: End
    version: Column
    protocol: Column
    serial: Column
    start: Column  # steady time
    time: Column  # of the snapshot
    icmp_type: Column
    icmp_code: Column


def identities_of(snapshots: Snapshots) -> Identities:
    table = np.empty((FIELDS, snapshots.count), dtype=np.uint64)
    view: Wholes = table
    at: cython.Py_ssize_t
    end: cython.int
    for at in range(snapshots.count):
        flow: cython.pointer[Flow] = cython.address(snapshots.items[at].flow)
        for end in range(2):
            view[3 * end, at] = flow.tuple.address[end ^ flow.client].high
            view[3 * end + 1, at] = flow.tuple.address[end ^ flow.client].low
            view[3 * end + 2, at] = flow.tuple.port[end ^ flow.client]
        view[6, at] = flow.tuple.version
        view[7, at] = flow.tuple.protocol
        view[8, at] = flow.serial
        view[9, at] = flow.start
        view[10, at] = snapshots.items[at].time
        view[11, at] = flow.icmp_type
        view[12, at] = flow.icmp_code
    return Identities(End(*table[:3]), End(*table[3:6]), *table[6:])
