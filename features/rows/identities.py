"""Which flow each described snapshot is of, as arrays. End 0 is the client and end 1 the server."""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.native.primitives import UInt64Matrix
from numpy.typing import NDArray

from nidsd.features.addresses import address_of, halves
from nidsd.features.flow_key import FlowKey

Column = NDArray[np.uint64]
FIELDS = 20


class End(NamedTuple):
    """One end of each flow."""

    high: Column  # the address, as the halves of a 128-bit number
    low: Column
    port: Column


class Identities(NamedTuple):
    """A column for each fact, with an item for each described snapshot."""

    client: End
    server: End
    version: Column
    protocol: Column
    serial: Column
    start: Column  # steady time
    time: Column  # of the snapshot
    icmp_type: Column
    icmp_code: Column
    solicited: Column
    packets: Column  # the client's
    payload: Column
    packets_back: Column
    payload_back: Column
    client_sent_first: Column
    interface: Column


def identities_of(snapshots: Snapshots) -> Identities:
    table = np.empty((FIELDS, snapshots.described), dtype=np.uint64)
    view: UInt64Matrix = table
    index: cython.Py_ssize_t
    end: cython.int
    for index in range(snapshots.count):
        snapshot: cython.pointer[Snapshot] = snapshots.items + index
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        at: cython.int = snapshot.row
        if at < 0:
            continue
        for end in range(2):
            view[3 * end, at] = flow.tuple.address[end ^ flow.client].high
            view[3 * end + 1, at] = flow.tuple.address[end ^ flow.client].low
            view[3 * end + 2, at] = flow.tuple.port[end ^ flow.client]
        view[6, at] = flow.tuple.version
        view[7, at] = flow.tuple.protocol
        view[8, at] = flow.serial
        view[9, at] = flow.start
        view[10, at] = snapshot.time
        view[11, at] = flow.icmp_type
        view[12, at] = flow.icmp_code
        view[13, at] = snapshot.solicited
        view[14, at] = flow.sent[flow.client].packets
        view[15, at] = flow.sent[flow.client].bytes
        view[16, at] = flow.sent[1 - flow.client].packets
        view[17, at] = flow.sent[1 - flow.client].bytes
        view[18, at] = not flow.client
        view[19, at] = flow.interface
    return Identities(End(*table[:3]), End(*table[3:6]), *table[6:])


def keys_of(flows: Identities) -> list[FlowKey]:
    """With the sender of the first packet first, whose ICMP type the flow has."""
    kinds = flows.version, flows.client_sent_first, flows.protocol, flows.icmp_type, flows.icmp_code
    keys = []
    for row in np.column_stack([*flows.client, *flows.server, *kinds]).tolist():
        ends = [(address_of(row[6], row[at], row[at + 1]), row[at + 2]) for at in (0, 3)]
        first, second = ends if row[7] else ends[::-1]
        keys.append(FlowKey(*first, *second, *row[8:]))
    return keys


def identity_of(key: FlowKey) -> Identities:
    """One flow, of which only the ends, the protocol and the interface are known."""
    table = np.zeros((FIELDS, 1), dtype=np.uint64)
    ends = *halves(key.client), key.client_port, *halves(key.server), key.server_port
    table[:8, 0] = np.array([*ends, key.client.version, key.protocol], dtype=np.uint64)
    table[19] = key.interface
    return Identities(End(*table[:3]), End(*table[3:6]), *table[6:])
