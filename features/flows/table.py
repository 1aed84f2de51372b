# cython: legacy_implicit_noexcept=True
"""Cuts packets into flows, and gives out two streams of snapshots of them, and one of sightings.

Rows follow LycoSTand's rules, and each is given out once:
- A TCP flow ends with its first FIN or RST. For the next 240 s, only a SYN starts another row
  on its tuple. A FIN or RST with no open flow starts no row, and begins the same 240 s.
- Any flow ends 120 s after its first packet. For the next 240 s, a flow on its tuple keeps its
  forward side.
- When the table is full, a flow is ended early to make room.
- A packet that joins no row is a stray, and is given out with the rows.

Observations are for the detector. A flow is observed at fixed ages, in a burst, and at its end.
It lingers a second after its row, and packets that the rules above leave out make rowless flows.

Timers fire in order, at their own deadlines, so no stream depends on the batches.
"""

from itertools import pairwise

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.flows import observation, prefetching, structs
from cython.cimports.nidsd.features.flows.conversation import add_to_conversation
from cython.cimports.nidsd.features.flows.counters import add_packet
from cython.cimports.nidsd.features.flows.details import add_details, add_framing, add_turn
from cython.cimports.nidsd.features.flows.exchanges import Exchanges, begin_turn, keeps_exchanges
from cython.cimports.nidsd.features.flows.prefetching import Detailed
from cython.cimports.nidsd.features.flows.rules import (
    closes,
    confirms,
    is_client_data,
    is_in_time_wait,
    opens,
)
from cython.cimports.nidsd.features.flows.sightings import (
    Sighting,
    Sightings,
    has_burst,
    has_paused,
    marked_mac,
    note_opening,
)
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.flows.store import (
    CONFIRMED,
    LOW_SLOTS,
    ROWLESS,
    UNCONFIRMED,
    FlowStore,
    find_flow,
)
from cython.cimports.nidsd.features.flows.structs import WHOLE_ROW, Details, Extension, Flow
from cython.cimports.nidsd.features.flows.time_wait import (
    CLIENT,
    CLOSED,
    FORWARD,
    WAS_ESTABLISHED,
    TimeWaitEntry,
    TimeWaitTable,
)
from cython.cimports.nidsd.features.flows.timers import Timers
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.names.reader import NameReader
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import ARP_REQUEST, Packet, Packets, is_arp

from nidsd.features.flows.store import slots_for

# In seconds. Each is a stage of the flow's timer, and the last ends the flow.
OBSERVATION_AGES = (1, 4, 12, 28, 60, 120)
LAST_STAGE = cython.declare(cython.int, len(OBSERVATION_AGES) - 1)
LINGER_STAGE = cython.declare(cython.int, len(OBSERVATION_AGES))
LIFETIME = cython.declare(int64_t, 120 * SECOND)
TIME_WAIT = cython.declare(int64_t, 240 * SECOND)
TIME_WAIT_PER_FLOW = 10
MAX_STRAYS = cython.declare(cython.int, 8)  # late packets of an ended flow, before it is observed
CONTACT_BITS = cython.declare(cython.int, 30)  # a burst ends at each GiB, before a count overflows
# One packet can end its tuple's old flow, evict one from each pool, and close its own.
SNAPSHOTS_PER_STEP = cython.declare(cython.int, 4)


@cython.final
@cython.cclass
class FlowTable:
    """The flow tracker: it takes packets, and fills batches of rows, observations and sightings.

    Its methods stop early when a batch is full: clear them all, and call again.
    """

    rows = cython.declare(Snapshots, visibility="readonly")
    observations = cython.declare(Snapshots, visibility="readonly")
    sightings = cython.declare(Sightings, visibility="readonly")
    wants_sightings = cython.declare(cython.bint, visibility="public")
    wants_endings = cython.declare(cython.bint, visibility="public")
    wants_rows = cython.declare(cython.bint, visibility="public")
    gives_bare_rows = cython.declare(cython.bint, visibility="public")
    wants_observations = cython.declare(cython.bint, visibility="public")
    detailed = cython.declare(int64_t, visibility="public")  # slots that keep details, for rows
    wants_framing = cython.declare(cython.bint, visibility="public")
    # A row then comes out with its flow's last observation, and so can be given the verdict.
    defers_rows = cython.declare(cython.bint, visibility="public")
    store = cython.declare(FlowStore, visibility="readonly")
    time_wait = cython.declare(TimeWaitTable, visibility="readonly")
    steps_left: cython.Py_ssize_t  # at least
    names: NameReader
    timers: Timers
    blocks: list[Block]
    details_block: Block
    extensions: cython.pointer[Extension]
    details: cython.pointer[Details]
    exchanges: cython.pointer[Exchanges]
    deferred: cython.pointer[Flow]
    ended_at: int64_t
    now = cython.declare(int64_t, visibility="readonly")
    packets = cython.declare(uint64_t, visibility="readonly")
    arp_packets = cython.declare(uint64_t, visibility="readonly")
    finished = cython.declare(uint64_t, visibility="readonly")
    evicted = cython.declare(uint64_t, visibility="readonly")

    def __init__(self, capacity: int, batch_size: int, names: NameReader) -> None:
        self.rows = Snapshots(batch_size + SNAPSHOTS_PER_STEP - 1)
        self.observations = Snapshots(self.rows.capacity)
        self.sightings, self.names = Sightings(self.rows.capacity), names
        self.wants_rows, self.detailed = True, slots_for(capacity)
        self.store = FlowStore(capacity)
        self.time_wait = TimeWaitTable(capacity * TIME_WAIT_PER_FLOW)
        delays = [(later - age) * SECOND for age, later in pairwise((0, *OBSERVATION_AGES))]
        self.timers = Timers(slots_for(capacity), [*delays, SECOND])
        extensions: Block = Block(slots_for(capacity) * cython.sizeof(Extension))
        deferred: Block = Block(slots_for(capacity) * cython.sizeof(Flow))
        self.details_block = Block(slots_for(capacity) * cython.sizeof(Details))
        exchanges: Block = Block(slots_for(capacity) * cython.sizeof(Exchanges))
        self.blocks = [extensions, deferred, exchanges]
        self.exchanges = cython.cast(cython.pointer[Exchanges], exchanges.start)
        self.details = cython.cast(cython.pointer[Details], self.details_block.start)
        self.extensions = cython.cast(cython.pointer[Extension], extensions.start)
        self.exchange(self.rows, self.observations, self.sightings)
        self.deferred = cython.cast(cython.pointer[Flow], deferred.start)

    def add(self, packets: Packets, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> int:
        """Take packets from `start` on. Returns the index of the first that was not taken."""
        first: cython.pointer[Packet] = packets.items + start
        end: cython.pointer[Packet] = packets.items + min(stop, packets.count)
        packet = next_run = first
        detailed: Detailed = Detailed(self.details, self.detailed)
        with cython.nogil:
            while packet < end:  # type: ignore[operator]
                if packet == next_run:
                    next_run = packet + prefetching.PACKET_RUN
                    prefetching.prefetch_packets(
                        self.store, self.time_wait, detailed, packet, end - packet, packet == first
                    )
                if not (self.run_timers(packet.time) and self.takes_step()):
                    break
                self.take(packet)
                packet += 1
        return packet - packets.items

    def advance(self, time: int64_t) -> bool:
        """Let time pass without packets. Returns whether it got there."""
        with cython.nogil:
            arrived: cython.bint = self.run_timers(time)
        return arrived

    def end_capture(self) -> int:
        """Say that no more packets come. Returns a time by which every flow will have ended."""
        self.observations.ended_at = self.ended_at = self.now
        return self.now + LIFETIME

    def expect_load(self) -> None:
        for block in [*self.store.blocks, self.time_wait.block, self.details_block]:
            block.expect_load()

    def exchange(self, rows: Snapshots, observations: Snapshots, sightings: Sightings) -> None:
        """Fill these batches from now on."""
        if min(rows.capacity, observations.capacity) < self.rows.capacity:
            raise ValueError("the batches are too small")
        self.rows, self.observations, self.sightings = rows, observations, sightings
        self.rows.slots = self.observations.slots = slots_for(self.store.capacity)
        self.rows.extensions = self.observations.extensions = self.extensions
        self.observations.exchanges, self.observations.ended_at = self.exchanges, self.ended_at
        self.rows.details, self.steps_left = self.details, 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def takes_step(self) -> cython.bint:
        """Whether the batches have room for what one more packet or timer may give."""
        if not self.steps_left:
            most: cython.Py_ssize_t = max(self.rows.count, self.observations.count)
            self.steps_left = min(
                (self.rows.capacity - most) // SNAPSHOTS_PER_STEP,
                self.rows.strays.capacity - self.rows.strays.count,
                (self.sightings.capacity - self.sightings.count) // (2 * SNAPSHOTS_PER_STEP + 2),
                (self.sightings.ending_capacity - self.sightings.ending_count)
                // SNAPSHOTS_PER_STEP,
                self.sightings.note_capacity - self.sightings.note_count,
            )
            if not self.steps_left:
                return False
        self.steps_left -= 1
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def run_timers(self, time: int64_t) -> cython.bint:
        time = max(time, self.now)
        while self.timers.earliest <= time:
            if not self.takes_step():
                return False
            self.now = self.timers.earliest
            stage: cython.int = self.timers.soonest
            may_end: cython.bint = stage >= LAST_STAGE
            detailed: Detailed = Detailed(self.details, self.detailed)
            prefetching.prefetch_timers(
                self.store, self.time_wait, detailed, self.timers, stage, may_end
            )
            slot: uint32_t = self.timers.take_earliest()
            if slot and stage < LAST_STAGE and self.store.is_idle[slot]:
                self.timers.start(slot, stage + 1, self.now)
            elif slot:
                self.on_timer(self.store.flows + slot, stage)
        self.now = time
        return True

    @cython.cfunc
    @cython.nogil
    def on_timer(self, flow: cython.pointer[Flow], stage: cython.int) -> cython.void:
        lingered: cython.bint = stage == LINGER_STAGE
        if is_arp(cython.address(flow.tuple)) and not stage:
            self.timers.start(flow.slot, 1, self.now)
            return
        if stage == LAST_STAGE or (
            flow.pool == ROWLESS and not observation.is_still_active(flow, lingered)
        ):
            self.end(flow)
            return
        if self.wants_sightings:
            self.close_burst(flow, False)
        if self.wants_observations:
            observation.observe(flow, self.now, False, self.observations)
        self.store.is_idle[flow.slot] = (
            flow.pool != ROWLESS and observation.is_settled(flow, self.now) and not has_burst(flow)
        )
        self.timers.start(flow.slot, 1 if lingered else stage + 1, self.now)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def take(self, packet: cython.pointer[Packet]) -> cython.void:
        flow: cython.pointer[Flow] = find_flow(self.store, packet)
        if is_arp(cython.address(packet.tuple)):
            self.take_arp(packet, flow)
            return
        self.packets += 1
        if flow != cython.NULL and flow.pool != ROWLESS and packet.time - flow.start >= LIFETIME:
            self.end(flow)
            flow = cython.NULL
        if flow == cython.NULL or (
            flow.pool == ROWLESS and (opens(packet) or packet.time >= flow.quiet_until)
        ):
            flow = self.place(packet, flow)
        if self.wants_rows and (flow == cython.NULL or flow.pool == ROWLESS):
            self.rows.strays.items[self.rows.strays.count] = packet[0]
            self.rows.strays.count += 1
        if not flow:
            return
        self.store.is_idle[flow.slot] = False
        if self.wants_sightings:
            self.sight(flow, packet)
        if flow.row == WHOLE_ROW and flow.pool != ROWLESS:
            add_details(self.details + flow.slot, flow, packet)
        if self.wants_framing and flow.has_extension and flow.pool != ROWLESS:
            add_framing(self.extensions + flow.slot, packet.direction ^ flow.direction, packet)
        add_packet(flow, packet)
        turns: uint32_t = flow.conversation.turns
        add_to_conversation(flow, packet)
        if flow.conversation.turns != turns and self.wants_observations and keeps_exchanges(flow):
            begin_turn(self.exchanges + flow.slot, flow, packet)
        if packet.payload and flow.row == WHOLE_ROW:
            add_turn(self.details + flow.slot, flow)
        if flow.pool != ROWLESS and closes(packet):
            self.close(flow, packet.time + TIME_WAIT)
            return
        if confirms(packet, flow):
            self.store.move(flow, CONFIRMED)
        if self.wants_observations and observation.is_bursting(flow, self.now):
            observation.observe(flow, self.now, False, self.observations)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def sight(self, flow: cython.pointer[Flow], packet: cython.pointer[Packet]) -> cython.void:
        # The first stays, so that no host can put its MAC on another's flow.
        side: cython.int = packet.direction ^ flow.direction
        flow.mac[side] = flow.mac[side] or marked_mac(packet)
        if packet.payload:
            sent: uint64_t = flow.sent[packet.direction ^ flow.direction].bytes
            self.close_burst(flow, (sent ^ (sent + packet.payload)) >> CONTACT_BITS != 0)
            if not has_burst(flow):
                flow.burst.start = max(packet.time - flow.start, 0)
        note: cython.pointer[Note] = self.names.note_of(packet.note) if packet.note else cython.NULL
        if note:
            note_opening(flow, note)
            self.place_sighting(self.sightings.add_note(packet, note))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def close_burst(self, flow: cython.pointer[Flow], at_once: cython.bint) -> cython.void:
        if (at_once or has_paused(flow, self.now)) and has_burst(flow):
            self.place_sighting(self.sightings.add_contact(flow))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def place_sighting(self, one: cython.pointer[Sighting]) -> cython.void:
        if one:
            one.time = self.now
            one.snapshots[0], one.snapshots[1] = self.rows.count, self.observations.count

    @cython.cfunc
    @cython.nogil
    def take_arp(self, packet: cython.pointer[Packet], flow: cython.pointer[Flow]) -> cython.void:
        """The requests for one address, and their answers, are a rowless flow of four seconds."""
        self.arp_packets += 1
        note: cython.pointer[Note] = self.names.note_of(packet.note) if packet.note else cython.NULL
        if note and self.wants_sightings:
            self.place_sighting(self.sightings.add_note(packet, note))
        if packet.tuple.address[0].low == packet.tuple.address[1].low:  # it asks nobody
            return
        if flow == cython.NULL and self.wants_observations and packet.icmp_type == ARP_REQUEST:
            flow = self.begin(packet, cython.NULL, ROWLESS)
        if flow:
            flow.mac[0] = flow.mac[0] or packet.mac
            add_packet(flow, packet)

    @cython.cfunc
    @cython.nogil
    def place(
        self, packet: cython.pointer[Packet], rowless: cython.pointer[Flow]
    ) -> cython.pointer[Flow]:
        """The flow for a packet whose tuple has no open row, or NULL if it joins none."""
        known: cython.pointer[TimeWaitEntry] = self.time_wait.find(packet.hash, packet.time)
        in_time_wait: cython.bint = is_in_time_wait(packet, known)
        if not in_time_wait and not closes(packet):
            if rowless:
                self.end(rowless)
            return self.begin(packet, known, UNCONFIRMED)

        # The packet is a stray: it starts no row, but the detector may want to see it.
        is_new_tuple: cython.bint = known == cython.NULL
        if not in_time_wait:
            known = self.start_time_wait(packet, known)
        if rowless != cython.NULL or not self.wants_observations:
            return rowless
        known.strays += known.strays < MAX_STRAYS
        if is_new_tuple or is_client_data(packet, known) or known.strays == MAX_STRAYS:
            return self.begin(packet, known, ROWLESS)
        return cython.NULL

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def start_time_wait(
        self, packet: cython.pointer[Packet], known: cython.pointer[TimeWaitEntry]
    ) -> cython.pointer[TimeWaitEntry]:
        """For a FIN or RST that has no flow to close. Returns its tuple's entry."""
        if known == cython.NULL:
            known = self.time_wait.add(packet.hash, self.now)
            known.marks, known.strays = CLIENT * packet.direction, 0
        known.until = packet.time + TIME_WAIT
        known.marks |= CLOSED
        return known

    @cython.cfunc
    @cython.nogil
    def begin(
        self, packet: cython.pointer[Packet], known: cython.pointer[TimeWaitEntry], pool: cython.int
    ) -> cython.pointer[Flow]:
        # Copies, because evicting may reuse the entry.
        marks: cython.int = known.marks if known else CLOSED | CLIENT * packet.direction
        quiet_until: int64_t = known.until if known else 0
        answers_syn: cython.bint = opens(packet) and packet.flags & wire.TCP_ACK != 0
        self.make_room(pool)
        flow: cython.pointer[Flow] = self.store.add(packet, pool)
        flow.start = packet.time
        flow.quiet_until = quiet_until
        flow.skew = packet.skew
        flow.interface = packet.interface
        flow.icmp_type = packet.icmp_type
        flow.icmp_code = packet.icmp_code
        flow.hops = packet.hops
        flow.row = (pool != ROWLESS) * (
            WHOLE_ROW if flow.slot < self.detailed else structs.BARE_ROW
        )
        flow.forward = answers_syn if marks & CLOSED else (marks & FORWARD != 0) ^ packet.direction
        if answers_syn or not opens(packet):
            flow.client = (marks & CLIENT != 0) ^ packet.direction
        if marks & WAS_ESTABLISHED and not opens(packet):
            flow.conversation.handshake = structs.ESTABLISHED
        if flow.row == WHOLE_ROW:
            memset(self.details + flow.slot, 0, cython.sizeof(Details))
        if self.wants_framing or packet.outer.version:
            flow.has_extension = True
            memset(self.extensions + flow.slot, 0, cython.sizeof(Extension))
            self.extensions[flow.slot].outer = packet.outer
        self.timers.start(flow.slot, 0, self.now)
        return flow

    @cython.cfunc
    @cython.nogil
    def make_room(self, pool: cython.int) -> cython.void:
        flow: cython.pointer[Flow] = self.store.next_to_evict(pool)
        if flow:
            prefetching.prefetch_evictions(self.store, self.time_wait, flow.slot)
            self.evicted += pool != ROWLESS
            self.end(flow)

    @cython.cfunc
    @cython.nogil
    def close(self, flow: cython.pointer[Flow], quiet_until: int64_t) -> cython.void:
        self.finish_row(flow, CLOSED, quiet_until)
        if not self.wants_observations or observation.is_refused(flow):
            self.forget(flow)
            return
        self.make_room(ROWLESS)
        self.store.move(flow, ROWLESS)
        flow.quiet_until = quiet_until
        self.timers.cancel(flow.slot)
        self.timers.start(flow.slot, LINGER_STAGE, self.now)

    @cython.cfunc
    @cython.nogil
    def end(self, flow: cython.pointer[Flow]) -> cython.void:
        if flow.pool != ROWLESS:
            self.finish_row(flow, 0, self.now + TIME_WAIT)
        self.forget(flow)

    @cython.cfunc
    @cython.nogil
    def finish_row(
        self, flow: cython.pointer[Flow], marks: cython.int, until: int64_t
    ) -> cython.void:
        is_given: cython.bint = flow.row == WHOLE_ROW or self.gives_bare_rows
        if self.defers_rows and is_given:
            flow.row_waits = True
            self.deferred[flow.slot] = flow[0]
        elif self.wants_rows and is_given:
            self.rows.add(flow, self.now, True, True, 0)
        self.finished += 1
        entry: cython.pointer[TimeWaitEntry] = self.time_wait.add(flow.hash, self.now)
        entry.until = until
        entry.marks = marks | WAS_ESTABLISHED * (flow.conversation.handshake == structs.ESTABLISHED)
        entry.marks |= FORWARD * (flow.forward ^ flow.direction)
        entry.marks |= CLIENT * (flow.client ^ flow.direction)
        entry.strays = 0

    @cython.cfunc
    @cython.nogil
    def forget(self, flow: cython.pointer[Flow]) -> cython.void:
        if self.wants_sightings:
            self.close_burst(flow, True)
        if self.wants_endings and flow.burst.packets[0] and structs.accepted(flow):
            is_whole: cython.bint = flow.row == WHOLE_ROW and flow.slot < LOW_SLOTS
            details = self.details + flow.slot if is_whole else cython.NULL
            self.place_sighting(self.sightings.add_ending(flow, details))
        if self.wants_observations:
            observation.observe(flow, self.now, True, self.observations)
        if flow.row_waits and self.wants_rows:
            self.rows.add(self.deferred + flow.slot, self.now, True, True, 0)
        self.timers.cancel(flow.slot)
        self.store.remove(flow)
