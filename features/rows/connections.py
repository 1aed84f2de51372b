"""Joins a tuple's rows and strays into connections. Together those hold every packet once.

- A row continues its tuple's connection, unless it has a SYN or that has been closed.
- Only TCP's may be silent between two rows for longer than a flow lasts.
- A stray adds to the counts, and not to the time.
"""

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint8_t, uint64_t
from cython.cimports.nidsd.features.flows.senders import ROUTED, has, mac_of
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.native.primitives import SECOND, Int64s, WritableBytes
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet, Tuple
from cython.cimports.nidsd.features.rows.connections import Connection
from cython.cimports.nidsd.features.rows.ledger import Ledger

MAX_SILENCE = cython.declare(int64_t, 120 * SECOND)
WELL_KNOWN_PORTS = cython.declare(cython.int, 1024)
AHEAD = cython.declare(cython.int, 4)  # rows, for the prefetch


@cython.cclass
class Connections:
    """The latest connection of each tuple. A subclass gets each once, in `on_end`.

    When the table is full, the longest that may go on and the newest stay, so a flood displaces
    itself. If an answered one that may go on had to end, `were_cut` is set.
    """

    def __init__(self, capacity: int) -> None:
        self.ledger = Ledger(2 * capacity, cython.sizeof(Connection))  # with those replaced
        self.items = cython.cast(cython.pointer[Connection], self.ledger.entries)
        self.count, self.capacity, self.were_cut = 0, capacity, False

    def on_end(self, one: cython.pointer[Connection], name: str) -> cython.int:
        """`name` is the server's, or nothing."""
        raise NotImplementedError

    def add(self, rows: Snapshots, names: Sequence[str]) -> None:
        """Rows and strays are taken in order of time, so batches change nothing."""
        stray: cython.Py_ssize_t = 0
        index: cython.Py_ssize_t
        for index in range(rows.count):
            self.ledger.expect(rows.items[min(index + AHEAD, rows.count - 1)].flow.hash)
            self.now = rows.items[index].time
            while stray < rows.strays.count and rows.strays.items[stray].time < self.now:
                self.take_stray(rows.strays.items + stray)
                stray += 1
            self.take_row(rows.items + index, names[index])
        for index in range(stray, rows.strays.count):
            self.take_stray(rows.strays.items + index)

    def finish(self) -> None:
        place: cython.Py_ssize_t
        for place in range(self.ledger.count):
            if not self.items[place].is_replaced:
                self.on_end(self.items + place, self.ledger.names[place])
        self.ledger.keep(bytes(self.ledger.count))
        self.count = 0

    def take_row(self, row: cython.pointer[Snapshot], name: str) -> cython.int:
        flow: cython.pointer[Flow] = cython.address(row.flow)
        place: cython.Py_ssize_t = self.ledger.find(flow.hash)
        one: cython.pointer[Connection] = self.items + max(place, 0)
        side: cython.int
        if place < 0 or not one.has_flows or flow.syn or not may_go_on(one, flow.start):
            strays = cython.declare(Connection)
            has_strays: cython.bint = place >= 0 and not one.has_flows
            if has_strays:  # a deferred row comes after them
                strays = one[0]
            elif place >= 0:
                self.on_end(one, self.ledger.names[place])
            if place >= 0:
                one.is_replaced = True
                self.count -= 1
            client: cython.int = flow.client
            if not flow.syn:
                client = likely_client(cython.address(flow.tuple), client)
            place = self.begin(flow.hash, cython.address(flow.tuple), client, flow.direction)
            one = self.items + place
            one.start, one.skew, one.has_flows = flow.start, flow.skew, True
            for side in range(2 * has_strays):
                count(one, strays.direction ^ side, strays.packets[side], strays.payload[side])
        for side in range(2):
            count(one, flow.direction ^ side, flow.sent[side].packets, flow.sent[side].bytes)
            if mac_of(flow.mac[side]) and not has(flow.mac[side], ROUTED):
                one.mac[flow.direction ^ side != one.direction] = mac_of(flow.mac[side])
        one.duration = max(one.duration, flow.start + flow.last - one.start)
        one.is_closed = flow.conversation.closer != 0
        if name and not self.ledger.names[place]:
            self.ledger.names[place] = name
        self.skew = flow.skew
        return 0

    def take_stray(self, packet: cython.pointer[Packet]) -> cython.int:
        place: cython.Py_ssize_t = self.ledger.find(packet.hash)
        if place < 0:
            ends: cython.pointer[Tuple] = cython.address(packet.tuple)
            place = self.begin(packet.hash, ends, likely_client(ends, 0), packet.direction)
            self.items[place].is_closed = True
        count(self.items + place, packet.direction, 1, packet.payload)
        return 0

    def begin(
        self, key: uint64_t, ends: cython.pointer[Tuple], client: cython.int, direction: uint8_t
    ) -> cython.Py_ssize_t:
        """Returns its place. `direction` is that of end 0's packets."""
        if self.count >= self.capacity:
            self.make_room(self.capacity - self.capacity // 4)
        elif self.ledger.count == self.ledger.capacity:
            self.make_room(0)
        place: cython.Py_ssize_t = self.ledger.append(key)
        one: cython.pointer[Connection] = self.items + place
        one.ends, one.direction = ends[0], direction ^ client
        if client:
            one.ends.address[0], one.ends.address[1] = ends.address[1], ends.address[0]
            one.ends.port[0], one.ends.port[1] = ends.port[1], ends.port[0]
        self.count += 1
        return place

    def make_room(self, oldest: cython.Py_ssize_t) -> None:
        """Drop those that were replaced. Of so many of the oldest, end all but the longest."""
        worths = np.full(self.ledger.count, -1, np.int64)
        worth: Int64s = worths
        place: cython.Py_ssize_t
        one: cython.pointer[Connection]
        for place in range(self.ledger.count):
            one = self.items + place
            # A row that is yet to come may have begun a flow's lifetime ago.
            if one.packets[1] and not one.is_replaced and may_go_on(one, self.now - MAX_SILENCE):
                # TCP's come first: most of UDP's are one question and its answer.
                worth[place] = one.duration + MAX_SILENCE * (one.ends.protocol == wire.IP_TCP)
        lasting, longest = np.flatnonzero(worths >= 0), np.zeros(len(worths), np.uint8)
        longest[lasting[np.argsort(-worths[lasting], kind="stable")[: self.capacity // 4]]] = True
        stays: WritableBytes = longest
        for place in range(self.ledger.count):
            if self.items[place].is_replaced:
                continue
            stays[place] |= oldest <= 0
            oldest -= 1
            if not stays[place]:
                self.were_cut |= worth[place] >= 0
                self.on_end(self.items + place, self.ledger.names[place])
        self.ledger.keep(stays)
        self.count = self.ledger.count


@cython.cfunc
@cython.exceptval(check=False)
def count(
    one: cython.pointer[Connection], direction: uint8_t, packets: int64_t, payload: int64_t
) -> cython.void:
    one.packets[direction != one.direction] += packets
    one.payload[direction != one.direction] += payload


@cython.cfunc
def may_go_on(one: cython.pointer[Connection], time: int64_t) -> cython.bint:
    is_recent: cython.bint = time - one.start - one.duration <= MAX_SILENCE
    return not one.is_closed and (one.ends.protocol == wire.IP_TCP or is_recent)


@cython.cfunc
def likely_client(ends: cython.pointer[Tuple], first: cython.int) -> cython.int:
    """Where no SYN tells: the end that spoke first, unless its port looks like a server's."""
    own: cython.int = ends.port[first]
    other: cython.int = ends.port[1 - first]
    is_server: cython.bint = own < WELL_KNOWN_PORTS <= other
    return first ^ (is_server or (ends.protocol == wire.IP_TCP and own < other))
