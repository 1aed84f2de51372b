# cython: legacy_implicit_noexcept=True
"""Cuts packets into flows by LycoSTand's rules, and gives out each flow's row once.

- A TCP flow ends with its first FIN or RST. For the next 240 s, only a SYN starts another row
  on its tuple. A FIN or RST with no open flow starts no row, and begins the same 240 s.
- Any flow ends 120 s after its first packet. For the next 240 s, a flow on its tuple keeps its
  forward side.
- When the table is full, a flow is ended early to make room.

Timers fire in order, at their own deadlines, so the output does not depend on the batches.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.flows.record import Flow
from cython.cimports.nidsd.features.flows.retired import Retired, RetiredTuples
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.store import FlowStore
from cython.cimports.nidsd.features.flows.tally import add_packet
from cython.cimports.nidsd.features.flows.timers import Timers
from cython.cimports.nidsd.features.native import SECOND
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Packet, Packets

LIFETIME = cython.declare(int64_t, 120 * SECOND)
AFTERLIFE = cython.declare(int64_t, 240 * SECOND)
RETIRED_PER_FLOW = 8
# One packet can end its tuple's old flow, evict another, and close its own.
SNAPSHOTS_PER_STEP = cython.declare(cython.int, 3)


@cython.cfunc
@cython.inline
@cython.nogil
def closes(packet: cython.pointer[Packet]) -> cython.bint:
    return packet.flags & (wire.TCP_FIN | wire.TCP_RST) != 0


@cython.cfunc
@cython.inline
@cython.nogil
def opens(packet: cython.pointer[Packet]) -> cython.bint:
    return packet.flags & (wire.TCP_SYN | wire.TCP_FIN | wire.TCP_RST) == wire.TCP_SYN


@cython.final
@cython.cclass
class FlowTable:
    """Its methods stop early when `rows` is full: empty it, and call again."""

    rows = cython.declare(Snapshots, visibility="public")
    store = cython.declare(FlowStore, visibility="readonly")
    retired = cython.declare(RetiredTuples, visibility="readonly")
    timers: Timers
    now = cython.declare(int64_t, visibility="readonly")
    packets = cython.declare(uint64_t, visibility="readonly")
    finished = cython.declare(uint64_t, visibility="readonly")
    evicted = cython.declare(uint64_t, visibility="readonly")

    def __init__(self, capacity: int, batch_size: int) -> None:
        self.rows = Snapshots(batch_size + SNAPSHOTS_PER_STEP - 1)
        self.store = FlowStore(capacity)
        self.retired = RetiredTuples(capacity * RETIRED_PER_FLOW)
        self.timers = Timers(capacity + 1, [LIFETIME])

    def add(self, packets: Packets, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> int:
        """Take packets from `start` on. Returns the index of the first that was not taken."""
        index: cython.Py_ssize_t = start
        stop = min(stop, packets.count)
        with cython.nogil:
            while index < stop and self.run_timers(packets.items[index].time) and self.has_room():
                self.take(packets.items + index)
                index += 1
        self.packets += index - start
        return index

    def advance(self, time: int64_t) -> bool:
        """Let time pass without packets. Returns whether it got there."""
        with cython.nogil:
            arrived: cython.bint = self.run_timers(time)
        return arrived

    def end_of_open_flows(self) -> int:
        """A time by which every flow that is open now will have ended."""
        return self.now + LIFETIME

    @cython.cfunc
    @cython.nogil
    def has_room(self) -> cython.bint:
        return self.rows.count + SNAPSHOTS_PER_STEP <= self.rows.capacity

    @cython.cfunc
    @cython.nogil
    def run_timers(self, time: int64_t) -> cython.bint:
        time = max(time, self.now)
        while self.timers.earliest <= time:
            if not self.has_room():
                return False
            slot: uint32_t = self.timers.due(time)
            if slot:
                self.now = self.timers.deadlines[slot]
                self.end(self.store.flows + slot)
        self.now = time
        return True

    @cython.cfunc
    @cython.nogil
    def take(self, packet: cython.pointer[Packet]) -> cython.void:
        flow: cython.pointer[Flow] = self.store.find(packet)
        if flow != cython.NULL and packet.time - flow.start >= LIFETIME:
            self.end(flow)
            flow = cython.NULL
        if not flow:
            flow = self.begin(packet)
            if not flow:
                return
        add_packet(flow, packet)
        if closes(packet):
            flow.closed = True
            flow.quiet_until = packet.time + AFTERLIFE
            self.end(flow)
        elif not flow.confirmed and self.confirms(packet, flow):
            self.store.confirm(flow)

    @cython.cfunc
    @cython.nogil
    def confirms(self, packet: cython.pointer[Packet], flow: cython.pointer[Flow]) -> cython.bint:
        return (
            packet.direction ^ flow.direction == flow.client
            and flow.side[1 - flow.client].lengths.count > 0
            and not packet.flags & wire.TCP_SYN
        )

    @cython.cfunc
    @cython.nogil
    def begin(self, packet: cython.pointer[Packet]) -> cython.pointer[Flow]:
        known: cython.pointer[Retired] = self.retired.find(packet.hash, packet.time)
        if known != cython.NULL and known.closed and not opens(packet):
            return cython.NULL
        if closes(packet):
            known = self.retired.add(packet.hash, self.now)
            known[0] = Retired(packet.time + AFTERLIFE, known.tag, True, 0, packet.direction, 0)
            return cython.NULL

        # Read before evicting, which may reuse the entry.
        answers_syn: cython.bint = opens(packet) and packet.flags & wire.TCP_ACK != 0
        forward: cython.int = answers_syn
        client: cython.int = 0
        if known != cython.NULL and not known.closed:
            forward = known.forward ^ packet.direction
        if known != cython.NULL and (answers_syn or not opens(packet)):
            client = known.client ^ packet.direction
        if self.store.count == self.store.capacity:
            self.evicted += 1
            self.end(self.store.least_valuable())

        flow: cython.pointer[Flow] = self.store.add(packet)
        flow.start = packet.time
        flow.skew = packet.skew
        flow.interface = packet.interface
        flow.icmp_type = packet.icmp_type
        flow.icmp_code = packet.icmp_code
        flow.forward = forward
        flow.client = client
        flow.has_row = True
        self.timers.start(flow.slot, 0, self.now)
        return flow

    @cython.cfunc
    @cython.nogil
    def end(self, flow: cython.pointer[Flow]) -> cython.void:
        snapshot: cython.pointer[Snapshot] = self.rows.items + self.rows.count
        snapshot.time = self.now
        snapshot.final = True
        snapshot.flow = flow[0]
        self.rows.count += 1
        self.finished += 1

        entry: cython.pointer[Retired] = self.retired.add(flow.hash, self.now)
        entry.until = flow.quiet_until if flow.closed else self.now + AFTERLIFE
        entry.closed = flow.closed
        entry.forward = flow.forward ^ flow.direction
        entry.client = flow.client ^ flow.direction
        entry.strays = 0
        self.timers.cancel(flow.slot)
        self.store.remove(flow)
