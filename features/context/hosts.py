# cython: legacy_implicit_noexcept=True
"""Counts each observation under six keys, and reads the context of its flow from them.

It is causal: an observation sees itself and those before it. Distinct things are counted by
novelty: a port is new to a pair when the pair has no history with it.
"""

import cython
import numpy as np
from cython.cimports.libc.math import log2f
from cython.cimports.libc.stdint import uint16_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.context import hosts, predicates
from cython.cimports.nidsd.features.context.history import Activity, History, tick_of
from cython.cimports.nidsd.features.context.hosts import Event, Retention, Run
from cython.cimports.nidsd.features.flows import senders
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import ESTABLISHED, Flow
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND, Floats, scramble
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import hash_address

from nidsd.features.context.feature_names import CONTEXT_FEATURES, GATEWAY_FEATURES
from nidsd.features.facts.counter import FactCounter
from nidsd.features.native.columns import MAX_COLUMNS, check_columns

FIRST_COLUMN = cython.declare(cython.int, GATEWAY_FEATURES.index(CONTEXT_FEATURES[0]))
# These constants define the model's inputs, and are frozen.
NEW_KEY_FLOWS = cython.declare(cython.float, 0.05)  # a lone flow decays to it in twelve minutes
FLOOD_FLOWS = cython.declare(cython.float, 1500)  # over 15 s: a hundred a second
KEEP_UNPROVEN = cython.declare(uint32_t, tick_of(120 * SECOND))  # the keys of what may be forged
KEEP_PROVEN = cython.declare(uint32_t, tick_of(600 * SECOND))  # and those of a real client
ANSWERS_PER_FLOW = cython.declare(cython.float, 2)  # late answers and errors; a reflection has more
SPARE_FAILURES = cython.declare(cython.double, 10)  # flows; so many failures explain ICMP errors
SESSION_TURNS = cython.declare(cython.int, 3)  # at least: more than one request and its answer
PACE_TIME = cython.declare(cython.double, 2 * SECOND)  # what took longer is not all happening now
SIZE_STEPS = cython.declare(cython.int, 24)  # in a doubling; neighbouring steps are alike
LEAST_SIZE_STEP = cython.declare(cython.int, 2)  # so that no size is alike to 0, which is none


@cython.final
@cython.cclass
class Context:
    """The recent activity of hosts and ports, which gives each observation its context features."""

    facts = cython.declare(object, visibility="readonly")
    history: History
    seed: uint64_t
    runs: hosts.Runs
    keys: cython.pointer[uint64_t]  # of the observation being counted
    seen: hosts.Activities  # copies: adding one key may evict another of the same flow

    def __init__(self, seed: int) -> None:
        self.history = History()
        self.facts = FactCounter(seed)
        self.seed = seed

    def add(
        self,
        observations: Snapshots,
        start: cython.Py_ssize_t,
        stop: cython.Py_ssize_t,
        features: Floats,
    ) -> None:
        """Count the observations, and write their context in the last columns."""
        shape = features.shape[0], features.shape[1]
        if shape != (observations.described, len(GATEWAY_FEATURES)):
            raise ValueError("the features do not fit the observations")
        at: cython.Py_ssize_t = max(start, 0)
        stop = min(stop, observations.count)
        index: cython.int
        far: cython.pointer[Run] = cython.address(self.runs[0])
        near: cython.pointer[Run] = far + 1
        run: cython.pointer[Run] = far + 2
        with cython.nogil:
            while at < stop or near.count or run.count:
                at = self.gather(far, observations.items, at, stop)
                self.history.prefetch_activities(near.keys)
                for index in range(run.count):
                    snapshot: cython.pointer[Snapshot] = run.snapshots[index]
                    self.keys = run.keys + index * hosts.KEYS
                    self.count(snapshot)
                    if snapshot.row >= 0:
                        put_context(cython.address(features[snapshot.row, FIRST_COLUMN]), self.seen)
                run.count = 0
                far, near, run = run, far, near

    def expect_load(self) -> None:
        """Give huge pages to the tables that have come into full use."""
        self.facts.expect_load()
        for block in self.history.blocks:
            block.expect_load(self.history.crowded)

    @cython.cfunc
    @cython.nogil
    def gather(
        self,
        run: cython.pointer[Run],
        snapshots: cython.pointer[Snapshot],
        at: cython.Py_ssize_t,
        stop: cython.Py_ssize_t,
    ) -> cython.Py_ssize_t:
        """Fill an empty run with the observations that count, from `at` on. Returns its end."""
        while run.count < hosts.RUN and at < stop:
            snapshot: cython.pointer[Snapshot] = snapshots + at
            run.snapshots[run.count] = snapshot
            run.count += (snapshot.row >= 0) | (snapshot.hold != 0)
            at += 1
        index: cython.int
        for index in range(run.count):
            flow: cython.pointer[Flow] = cython.address(run.snapshots[index].flow)
            self.set_keys(run.keys + index * hosts.KEYS, flow, flow.client)
        self.history.prefetch_buckets(run.keys)
        return at

    @cython.cfunc
    @cython.nogil
    def count(self, snapshot: cython.pointer[Snapshot]) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        tick: uint32_t = tick_of(snapshot.time)
        event: Event = event_of(snapshot)
        if predicates.begins_with_answer(flow) and self.was_asked_for(flow, tick):
            snapshot.solicited = True
            memset(cython.address(event), 0, cython.sizeof(Event))
            event.held = snapshot.hold
        keep: Retention = self.retention_of(flow, tick)

        # A new channel is a new port to its pair, a new host to its sweep and a new source to its
        # service. A new pair is a new host to both of its ends.
        new_channel: cython.bint = self.update(
            hosts.CHANNEL, tick, keep.others, event, novel=False, novel_failed=False
        )
        failed: cython.bint = new_channel and event.failed > 0
        new_pair: cython.bint = self.update(
            hosts.PAIR, tick, keep.others, event, novel=new_channel, novel_failed=failed
        )
        self.update(hosts.SWEEP, tick, keep.others, event, novel=new_channel, novel_failed=failed)
        self.update(hosts.SERVICE, tick, keep.others, event, novel=new_channel, novel_failed=False)
        self.update(hosts.SOURCE, tick, keep.source, event, novel=new_pair, novel_failed=failed)
        self.update(hosts.TARGET, tick, keep.target, event, novel=new_pair, novel_failed=False)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def retention_of(self, flow: cython.pointer[Flow], tick: uint32_t) -> Retention:
        """In a flood or a sweep, an unproven flow keeps only the key of the host at its centre."""
        if predicates.is_proven(flow):
            return Retention(source=KEEP_PROVEN, target=KEEP_PROVEN, others=KEEP_PROVEN)
        target: cython.pointer[Activity] = self.history.find(self.keys[hosts.TARGET], tick)
        source: cython.pointer[Activity] = self.history.find(self.keys[hosts.SOURCE], tick)
        target_flooded: cython.bint = target != cython.NULL and target.novel_recent > FLOOD_FLOWS
        source_sweeping: cython.bint = source != cython.NULL and source.flows_recent > FLOOD_FLOWS
        others: uint32_t = 0 if target_flooded or source_sweeping else KEEP_UNPROVEN
        return Retention(
            source=KEEP_UNPROVEN if source_sweeping else others,
            target=KEEP_UNPROVEN if target_flooded else others,
            others=others,
        )

    @cython.cfunc
    @cython.nogil
    def set_keys(
        self, keys: cython.pointer[uint64_t], flow: cython.pointer[Flow], client: cython.int
    ) -> cython.void:
        seed: uint64_t = self.seed + flow.tuple.version
        apart: uint64_t = flow.mac[client] & senders.mark(senders.IMPOSTOR)
        source: uint64_t = hash_address(seed + apart, cython.address(flow.tuple.address[client]))
        target: uint64_t = hash_address(~seed, cython.address(flow.tuple.address[1 - client]))
        port: uint64_t = 1 << 24 | flow.tuple.protocol << 16 | flow.tuple.port[1 - client]
        keys[hosts.SOURCE] = source
        keys[hosts.SWEEP] = scramble(source + port)
        keys[hosts.PAIR] = source ^ target
        keys[hosts.CHANNEL] = scramble((source ^ target) + port)
        keys[hosts.SERVICE] = scramble(target + port)
        keys[hosts.TARGET] = target

    @cython.cfunc
    @cython.nogil
    def was_asked_for(self, flow: cython.pointer[Flow], tick: uint32_t) -> cython.bint:
        """Whether the target has sent about as many flows as it gets: to this host, or in vain."""
        reverse = cython.declare(hosts.Keys)
        self.set_keys(reverse, flow, 1 - flow.client)
        asked: cython.pointer[Activity] = self.history.find(reverse[hosts.PAIR], tick)
        asking: cython.pointer[Activity] = self.history.find(reverse[hosts.SOURCE], tick)
        answered: cython.pointer[Activity] = self.history.find(self.keys[hosts.PAIR], tick)
        receiving: cython.pointer[Activity] = self.history.find(self.keys[hosts.TARGET], tick)
        if asked != cython.NULL and asked.flows_long > NEW_KEY_FLOWS:
            return not answered or ANSWERS_PER_FLOW * asked.flows_recent >= answered.flows_recent
        if asking == cython.NULL or not predicates.is_icmp(flow):
            return False
        return asking.failed_recent > SPARE_FAILURES + (receiving.flows_recent if receiving else 0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    def update(
        self,
        key: cython.int,
        tick: uint32_t,
        keep: uint32_t,
        event: Event,
        novel: cython.bint,
        novel_failed: cython.bint,
    ) -> cython.bint:
        """Add the event to one key's counts. Returns whether the key is new.

        `novel`: the flow brings the key a new host or port. `novel_failed`: it is the first to its
        channel, and it failed.
        """
        activity: cython.pointer[Activity] = self.history.find_or_add(self.keys[key], tick, keep)
        new: cython.bint = event.flows > 0 and activity.flows_long < NEW_KEY_FLOWS
        activity.packets_now += event.packets
        activity.bytes_now += event.bytes
        activity.held = max(activity.held + event.held, 0)
        if event.flows:
            activity.flows_now += 1
            activity.flows_recent += 1
            activity.flows_long += 1
            activity.failed_recent += event.failed
            activity.failed_long += event.failed
            activity.unserved_recent += event.unserved
            activity.novel_recent += novel
            activity.novel_long += novel
            activity.novel_failed_long += novel_failed
            activity.alike_recent += are_alike(activity.first_size, event.first_size)
            activity.first_size = event.first_size
        if event.final_size:
            activity.alike_long += are_alike(activity.final_size, event.final_size)
            activity.final_size = event.final_size
        self.seen[key] = activity[0]
        return new


@cython.cfunc
@cython.nogil
def event_of(snapshot: cython.pointer[Snapshot]) -> Event:
    flow: cython.pointer[Flow] = cython.address(snapshot.flow)
    first: cython.bint = not flow.observed.packets
    client_bytes: uint64_t = flow.conversation.peer[0].bytes
    server_bytes: uint64_t = flow.conversation.peer[1].bytes
    ends_session: cython.bint = (
        snapshot.final
        and flow.conversation.closer
        and flow.conversation.turns >= SESSION_TURNS
        and flow.conversation.handshake == ESTABLISHED
    )
    sent: uint64_t = flow.sent[flow.client].bytes - flow.observed.bytes
    loose: uint32_t = flow.conversation.peer[0].loose - flow.observed.loose
    is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
    streams: cython.bint = is_tcp and flow.conversation.turns > 1
    pace: cython.float = PACE_TIME / max(snapshot.time - flow.start - flow.observed.time, PACE_TIME)
    return Event(
        flows=first,
        failed=first and predicates.has_failed(flow),
        unserved=first and predicates.is_proven(flow) and not server_bytes,
        packets=first if streams else pace * loose,
        bytes=0 if is_tcp else pace * sent,
        held=snapshot.hold,
        first_size=size_step(server_bytes or client_bytes) if first else 0,
        final_size=size_step(client_bytes + server_bytes) if ends_session else 0,
    )


@cython.cfunc
@cython.inline
@cython.nogil
def size_step(size: uint64_t) -> uint16_t:
    return LEAST_SIZE_STEP + cython.cast(cython.int, SIZE_STEPS * log2f(1 + size))


@cython.cfunc
@cython.inline
@cython.nogil
def are_alike(one: cython.int, other: cython.int) -> cython.bint:
    return -1 <= one - other <= 1


# Counts stop at these, so that a site far busier than any in training looks like the busiest.
MANY_LOGINS = cython.declare(cython.float, 30)
MANY_PLACES = cython.declare(cython.float, 300)
MANY_FLOWS = cython.declare(cython.float, 1500)
MANY_PACKETS = cython.declare(cython.float, 20_000)


@cython.cfunc
@cython.inline
@cython.nogil
def share(part: cython.float, whole: cython.float) -> cython.float:
    return part / (whole + 1)


@cython.cfunc
@cython.inline
@cython.nogil
def put_context(
    out: cython.pointer[cython.float], seen: cython.pointer[Activity]
) -> cython.pointer[cython.float]:
    """Writes the columns in the order of `CONTEXT_FEATURES`, and returns the place of the next."""
    out = put_breadth(put_outcomes(out, seen + hosts.SOURCE), seen + hosts.SOURCE)
    out = put_breadth(put_outcomes(out, seen + hosts.SWEEP), seen + hosts.SWEEP)
    out = put_breadth(put_outcomes(out, seen + hosts.PAIR), seen + hosts.PAIR)
    out = put_load(put_outcomes(out, seen + hosts.CHANNEL), seen + hosts.CHANNEL)
    out[0] = min(seen[hosts.CHANNEL].flows_long, MANY_LOGINS)
    out[1] = min(seen[hosts.CHANNEL].alike_long, MANY_LOGINS)
    out = put_load(put_outcomes(out + 2, seen + hosts.SERVICE), seen + hosts.SERVICE)
    out[0] = share(seen[hosts.SERVICE].novel_recent, seen[hosts.SERVICE].flows_recent)
    out = put_load(put_outcomes(out + 1, seen + hosts.TARGET), seen + hosts.TARGET)
    out[0] = share(seen[hosts.TARGET].novel_recent, seen[hosts.TARGET].flows_recent)
    out[1] = min(seen[hosts.TARGET].novel_recent, MANY_FLOWS)
    return out + 2


@cython.cfunc
@cython.inline
@cython.nogil
def put_outcomes(
    out: cython.pointer[cython.float], activity: cython.pointer[Activity]
) -> cython.pointer[cython.float]:
    out[0] = min(activity.flows_now, MANY_PLACES)
    out[1] = min(activity.flows_recent, MANY_FLOWS)
    out[2] = share(activity.failed_recent, activity.flows_recent)
    out[3] = share(activity.alike_recent, activity.flows_recent)
    return out + 4


@cython.cfunc
@cython.inline
@cython.nogil
def put_breadth(
    out: cython.pointer[cython.float], activity: cython.pointer[Activity]
) -> cython.pointer[cython.float]:
    out[0] = min(activity.novel_long, MANY_PLACES)
    out[1] = min(activity.novel_failed_long, MANY_PLACES)
    out[2] = share(activity.novel_long, activity.flows_long)
    out[3] = share(activity.failed_long, activity.flows_long)
    return out + 4


@cython.cfunc
@cython.inline
@cython.nogil
def put_load(
    out: cython.pointer[cython.float], activity: cython.pointer[Activity]
) -> cython.pointer[cython.float]:
    out[0] = min(activity.packets_now, MANY_PACKETS)
    out[1] = min(activity.bytes_now / 1000, MANY_PACKETS)
    out[2] = min(activity.held, MANY_PLACES)
    out[3] = share(activity.unserved_recent, activity.flows_recent)
    return out + 4


def _check_names() -> None:
    blank: Block = Block(hosts.KEYS * cython.sizeof(Activity))
    seen: cython.pointer[Activity] = cython.cast(cython.pointer[Activity], blank.start)
    row: Floats = np.empty((1, MAX_COLUMNS), dtype=np.float32)
    start: cython.pointer[cython.float] = cython.address(row[0, 0])
    check_columns("context", put_context(start, seen) - start, CONTEXT_FEATURES)


_check_names()
