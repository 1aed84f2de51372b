"""What each host sent, in a batch's rows and strays. Together they hold every packet once."""

import cython
import numpy as np
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow, RunningStats
from cython.cimports.nidsd.features.native.primitives import UInt64Matrix
from cython.cimports.nidsd.features.packets.batches import Host, Packet, host_of

HOST_FIELDS = 3


def senders_of(rows: Snapshots) -> list[list[int]]:
    """For each host: its IP version, its address's halves, its payload, packets and flows."""
    table = np.empty((2 * rows.count + rows.strays.count, HOST_FIELDS + 3), dtype=np.uint64)
    view: UInt64Matrix = table
    at: cython.Py_ssize_t = 0
    index: cython.Py_ssize_t
    side: cython.int
    for index in range(rows.count):
        flow: cython.pointer[Flow] = cython.address(rows.items[index].flow)
        for side in range(2):
            sent: RunningStats = flow.side[side].lengths
            if sent.count:
                fill(view, at, host_of(cython.address(flow.tuple), side), sent.sum, sent.count, 1)
                at += 1
    for index in range(rows.strays.count):
        stray: cython.pointer[Packet] = rows.strays.items + index
        fill(view, at, host_of(cython.address(stray.tuple), 0), stray.payload, 1, 0)
        at += 1
    if not at:
        return []
    table = table[np.lexsort(table[:at, :HOST_FIELDS].T)]
    hosts, amounts = np.hsplit(table, [HOST_FIELDS])
    firsts = np.flatnonzero(np.append(True, np.diff(hosts, axis=0).any(axis=1)))
    return np.hstack([hosts[firsts], np.add.reduceat(amounts, firsts)]).tolist()


@cython.cfunc
def fill(
    view: UInt64Matrix,
    at: cython.Py_ssize_t,
    host: Host,
    payload: uint64_t,
    packets: uint64_t,
    flows: uint64_t,
) -> cython.void:
    view[at, 0], view[at, 1], view[at, 2] = host.version, host.address.high, host.address.low
    view[at, 3], view[at, 4], view[at, 5] = payload, packets, flows
