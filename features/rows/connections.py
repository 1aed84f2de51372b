"""Joins a tuple's rows and strays into connections. Together those hold every packet once.

- A row continues its tuple's connection, unless it has a SYN or that has been closed.
- Only TCP's may be silent between two rows for longer than a flow lasts.
- A stray adds to the counts, and not to the time.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint64_t
from cython.cimports.nidsd.features.flows.senders import ROUTED, has, mac_of
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.native.primitives import SECOND, Octets
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Address, Packet, Tuple

MAX_SILENCE = cython.declare(int64_t, 120 * SECOND)
WELL_KNOWN_PORTS = cython.declare(cython.int, 1024)


@cython.final
@cython.cclass
class Connection:
    """The packets of one tuple, from its opening to its close. Addresses are packed."""

    client = cython.declare(bytes, visibility="readonly")
    server = cython.declare(bytes, visibility="readonly")
    client_mac = cython.declare(uint64_t, visibility="readonly")  # 0 if unknown, or a router's
    server_mac = cython.declare(uint64_t, visibility="readonly")
    client_port = cython.declare(cython.int, visibility="readonly")
    server_port = cython.declare(cython.int, visibility="readonly")
    protocol = cython.declare(cython.int, visibility="readonly")
    name = cython.declare(str, visibility="readonly")  # the server's, or nothing
    start = cython.declare(int64_t, visibility="readonly")  # as the capture has it
    duration = cython.declare(int64_t, visibility="readonly")
    flows = cython.declare(int64_t, visibility="readonly")
    packets = cython.declare(int64_t, visibility="readonly")  # the client's
    payload = cython.declare(int64_t, visibility="readonly")
    packets_back = cython.declare(int64_t, visibility="readonly")
    payload_back = cython.declare(int64_t, visibility="readonly")
    is_closed = cython.declare(cython.bint, visibility="readonly")
    steady_start: int64_t
    direction: uint8_t  # of the client's packets

    @cython.cfunc
    def set_ends(
        self, ends: cython.pointer[Tuple], client: cython.int, direction: uint8_t
    ) -> cython.void:
        """`direction` is that of end 0's packets."""
        self.client = packed(ends.address[client], ends.version)
        self.server = packed(ends.address[1 - client], ends.version)
        self.client_port, self.server_port = ends.port[client], ends.port[1 - client]
        self.protocol, self.direction, self.name = ends.protocol, direction ^ client, ""

    @cython.cfunc
    def count(self, direction: uint8_t, packets: int64_t, payload: int64_t) -> cython.void:
        if direction == self.direction:
            self.packets += packets
            self.payload += payload
        else:
            self.packets_back += packets
            self.payload_back += payload

    @cython.cfunc
    def may_go_on(self, time: int64_t) -> cython.bint:
        is_recent: cython.bint = time - self.steady_start - self.duration <= MAX_SILENCE
        return not self.is_closed and (self.protocol == wire.IP_TCP or is_recent)


@cython.final
@cython.cclass
class Connections:
    """The latest connection of each tuple. `on_end` gets each once.

    When the table is full, the longest that may go on and the newest stay, so a flood displaces
    itself. If an answered one that may go on had to end, `were_cut` is set.
    """

    were_cut = cython.declare(cython.bint, visibility="readonly")
    skew = cython.declare(int64_t, visibility="readonly")  # of the latest row
    capacity: cython.Py_ssize_t
    on_end: Callable[[Connection], None]
    by_hash: dict[Any, Connection]
    now: int64_t

    def __init__(self, capacity: int, on_end: Callable[[Connection], None]) -> None:
        self.capacity, self.on_end, self.by_hash = capacity, on_end, {}

    def add(self, rows: Snapshots, names: Sequence[str]) -> None:
        """Rows and strays are taken in order of time, so batches change nothing."""
        stray: cython.Py_ssize_t = 0
        index: cython.Py_ssize_t
        for index in range(rows.count):
            self.now = rows.items[index].time
            while stray < rows.strays.count and rows.strays.items[stray].time < self.now:
                self.take_stray(rows.strays.items + stray)
                stray += 1
            self.take_row(rows.items + index, names[index])
        for index in range(stray, rows.strays.count):
            self.take_stray(rows.strays.items + index)

    def finish(self) -> None:
        for connection in self.by_hash.values():
            self.on_end(connection)
        self.by_hash = {}

    @cython.cfunc
    def take_row(self, row: cython.pointer[Snapshot], name: str) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(row.flow)
        known: Connection | None = self.by_hash.get(flow.hash)
        one: Connection
        if known is not None and known.flows and not flow.syn and known.may_go_on(flow.start):
            one = known
        else:
            one = Connection.__new__(Connection)
            client: cython.int = flow.client
            if not flow.syn:
                client = likely_client(cython.address(flow.tuple), client)
            one.set_ends(cython.address(flow.tuple), client, flow.direction)
            one.steady_start, one.start = flow.start, flow.start - flow.skew
            if known is not None and not known.flows:  # a deferred row comes after its strays
                one.count(known.direction, known.packets, known.payload)
                one.count(known.direction ^ 1, known.packets_back, known.payload_back)
            elif known is not None:
                self.on_end(known)
            self.put(flow.hash, one)
        side: cython.int
        for side in range(2):
            one.count(flow.direction ^ side, flow.sent[side].packets, flow.sent[side].bytes)
            if mac_of(flow.mac[side]) and not has(flow.mac[side], ROUTED):
                if flow.direction ^ side == one.direction:
                    one.client_mac = mac_of(flow.mac[side])
                else:
                    one.server_mac = mac_of(flow.mac[side])
        one.flows += 1
        one.duration = max(one.duration, flow.start + flow.last - one.steady_start)
        one.is_closed = row.details.fin > 0 or row.details.rst > 0
        one.name = one.name or name
        self.skew = flow.skew

    @cython.cfunc
    def take_stray(self, packet: cython.pointer[Packet]) -> cython.void:
        one: Connection | None = self.by_hash.get(packet.hash)
        if one is None:
            one = Connection.__new__(Connection)
            ends: cython.pointer[Tuple] = cython.address(packet.tuple)
            one.set_ends(ends, likely_client(ends, 0), packet.direction)
            one.is_closed = True
            self.put(packet.hash, one)
        one.count(packet.direction, 1, packet.payload)

    @cython.cfunc
    def put(self, key: object, connection: Connection) -> cython.void:
        self.by_hash.pop(key, None)
        if len(self.by_hash) >= self.capacity:
            self.make_room()
        self.by_hash[key] = connection

    def make_room(self) -> None:
        share: cython.Py_ssize_t = self.capacity // 4
        lasting: dict[Any, int] = {}
        one: Connection
        for key, one in self.by_hash.items():
            # A row that is yet to come may have begun a flow's lifetime ago.
            if one.packets_back and one.may_go_on(self.now - MAX_SILENCE):
                # TCP's come first: most of UDP's are one question and its answer.
                lasting[key] = one.duration + MAX_SILENCE * (one.protocol == wire.IP_TCP)
        longest = set(sorted(lasting, key=lasting.__getitem__, reverse=True)[:share])
        for key in list(self.by_hash)[: self.capacity - share]:
            if key not in longest:
                self.were_cut |= key in lasting
                self.on_end(self.by_hash.pop(key))


@cython.cfunc
def likely_client(ends: cython.pointer[Tuple], first: cython.int) -> cython.int:
    """Where no SYN tells: the end that spoke first, unless its port looks like a server's."""
    own: cython.int = ends.port[first]
    other: cython.int = ends.port[1 - first]
    is_server: cython.bint = own < WELL_KNOWN_PORTS <= other
    return first ^ (is_server or (ends.protocol == wire.IP_TCP and own < other))


@cython.cfunc
def packed(address: Address, version: cython.int) -> bytes:
    octets = cython.declare(Octets)
    at: cython.int
    for at in range(16):
        half: uint64_t = address.high if at < 8 else address.low
        octets[at] = half >> 8 * (7 - at % 8) & 0xFF
    return octets[12:16] if version == 4 else octets[:16]
