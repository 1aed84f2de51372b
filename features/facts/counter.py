# cython: legacy_implicit_noexcept=True
"""Gives each observation its facts, and writes the counts behind them as inputs of the model.

An observation belongs to at most one pattern: a scan's, a login's, a flood's or a repetition's.
"""

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.context import predicates
from cython.cimports.nidsd.features.facts import services, structs
from cython.cimports.nidsd.features.facts.counter import RUN, Run, Runs
from cython.cimports.nidsd.features.facts.floods import Floods
from cython.cimports.nidsd.features.facts.logins import Guessing
from cython.cimports.nidsd.features.facts.networks import NetworkSet
from cython.cimports.nidsd.features.facts.scans import Scans
from cython.cimports.nidsd.features.facts.structs import Facts, Recent, Subject
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.native.primitives import Floats, scramble
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Host, hash_host, host_of, is_arp

from nidsd.features.addresses import Network
from nidsd.features.context.feature_names import FACT_FEATURES, GATEWAY_FEATURES
from nidsd.features.native.columns import MAX_COLUMNS, check_columns

FIRST_COLUMN = cython.declare(cython.int, GATEWAY_FEATURES.index(FACT_FEATURES[0]))
CHANNEL_FLOWS = cython.declare(cython.int, GATEWAY_FEATURES.index("channel_flows_15s"))
CHANNEL_BURST = cython.declare(cython.int, GATEWAY_FEATURES.index("channel_flows_2s"))
CHANNEL_ALIKE = cython.declare(cython.int, GATEWAY_FEATURES.index("channel_alike_share_15s"))
CHANNEL_OPEN = cython.declare(cython.int, GATEWAY_FEATURES.index("channel_open_connections"))
SERVICE_FLOWS = cython.declare(cython.int, GATEWAY_FEATURES.index("service_flows_2s"))
NEW_SOURCES = cython.declare(cython.int, GATEWAY_FEATURES.index("service_new_source_share_15s"))

RETRIED_FLOWS = cython.declare(cython.float, 10)  # on a channel in 15 s: more than a scan's retries
CROWDED_FLOWS = cython.declare(cython.float, 200)  # at a service in 2 s
REPEATED_FLOWS = cython.declare(cython.float, 15)  # in 15 s
REQUEST_BYTES = cython.declare(cython.int, 16_000)
MANY = cython.declare(cython.float, 100)  # beyond it, more is just more of the same
MANY_SECONDS = cython.declare(cython.float, 600)


@cython.final
@cython.cclass
class FactCounter:
    """The counts of scans, guessing and floods, over all hosts."""

    scans: Scans
    guessing: Guessing
    floods: Floods
    home: NetworkSet
    seed: uint64_t
    runs: Runs
    is_crowded: cython.bint  # the latest was a crowd's, so the next will likely need no scores

    def __init__(self, seed: int) -> None:
        self.scans, self.guessing, self.floods = Scans(), Guessing(), Floods()
        self.home = NetworkSet([])
        self.seed = seed

    def set_home(self, networks: Sequence[Network]) -> None:
        self.home = NetworkSet(networks)

    def add(
        self,
        observations: Snapshots,
        start: cython.Py_ssize_t,
        stop: cython.Py_ssize_t,
        features: Floats,
    ) -> None:
        """`features` must have the short-term context already."""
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
                self.prefetch(far, near)
                for index in range(run.count):
                    snapshot: cython.pointer[Snapshot] = run.snapshots[index]
                    subject: cython.pointer[Subject] = run.subjects + index
                    if snapshot.row >= 0:
                        row = cython.address(features[snapshot.row, 0])
                        self.count(snapshot, subject, row)
                        self.put(row + FIRST_COLUMN, subject)
                    else:
                        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
                        self.scans.count_arp(flow, subject, cython.address(snapshot.facts))
                run.count = run.firsts = 0
                far, near, run = run, far, near

    def blocks(self) -> list[object]:
        """Of the tables that most flows use."""
        return [*self.scans.trackers.blocks, *self.floods.trackers.blocks]

    @cython.cfunc
    @cython.nogil
    def gather(
        self,
        run: cython.pointer[Run],
        snapshots: cython.pointer[Snapshot],
        at: cython.Py_ssize_t,
        stop: cython.Py_ssize_t,
    ) -> cython.Py_ssize_t:
        """Fill an empty run with those that count, from `at` on. Returns where it stopped."""
        while run.count < RUN and at < stop:
            snapshot: cython.pointer[Snapshot] = snapshots + at
            run.snapshots[run.count] = snapshot
            run.count += is_arp(cython.address(snapshot.flow.tuple)) | (snapshot.row >= 0)
            at += 1
        index: cython.int
        for index in range(run.count):
            self.prepare(run.snapshots[index], run.subjects + index)
            run.first_places[run.firsts] = index
            run.firsts += run.subjects[index].is_first
        return at

    @cython.cfunc
    @cython.nogil
    def prepare(
        self, snapshot: cython.pointer[Snapshot], subject: cython.pointer[Subject]
    ) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        client: Host = host_of(cython.address(flow.tuple), flow.client)
        server: Host = host_of(cython.address(flow.tuple), 1 - flow.client)
        subject.is_home = self.home.covers(cython.address(client))
        if client.version == 6 and not subject.is_home:
            client.address.low = 0  # whoever has one address there has them all
        subject.source = hash_host(self.seed, cython.address(client))
        subject.target = hash_host(~self.seed, cython.address(server))
        server.address.low >>= 8
        subject.subnet = hash_host(self.seed + 16, cython.address(server))
        server.address.high >>= 16
        server.address.low = 0 if server.version == 6 else server.address.low >> 8
        subject.prefix = hash_host(self.seed + 32, cython.address(server))
        subject.client_port = flow.tuple.port[flow.client]
        subject.port = flow.tuple.port[1 - flow.client]
        subject.service = 1 << 24 | flow.tuple.protocol << 16 | subject.port
        subject.now = snapshot.time
        snapshot.facts.is_home = subject.is_home
        subject.is_first = not flow.observed.packets

    @cython.cfunc
    @cython.nogil
    def prefetch(self, far: cython.pointer[Run], near: cython.pointer[Run]) -> cython.void:
        """The buckets for the one, and the trackers for the other."""
        at: cython.int
        for at in range(0 if self.is_crowded else far.firsts):
            self.scans.prefetch(far.subjects + far.first_places[at])
        for at in range(0 if self.is_crowded else near.firsts):
            self.scans.prefetch_sweeps(near.subjects + near.first_places[at])
        for at in range(far.firsts):
            if predicates.has_failed(cython.address(far.snapshots[far.first_places[at]].flow)):
                self.floods.prefetch(far.subjects + far.first_places[at])
        for at in range(near.firsts):
            if predicates.has_failed(cython.address(near.snapshots[near.first_places[at]].flow)):
                self.floods.prefetch_loads(near.subjects + near.first_places[at])

    @cython.cfunc
    @cython.nogil
    def count(
        self,
        snapshot: cython.pointer[Snapshot],
        subject: cython.pointer[Subject],
        row: cython.pointer[cython.float],
    ) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        facts: cython.pointer[Facts] = cython.address(snapshot.facts)
        recent: Recent = Recent(
            row[CHANNEL_FLOWS],
            row[CHANNEL_BURST],
            row[CHANNEL_ALIKE],
            row[CHANNEL_OPEN],
            row[SERVICE_FLOWS],
            row[NEW_SOURCES],
        )
        self.scans.clear()
        self.floods.pair = self.floods.crowd = self.floods.prefix = 0
        self.guessing.count(flow, snapshot.final, subject, facts)
        if snapshot.solicited or facts.pattern:
            return
        # A crowd of strangers at one service would only churn the scans' trackers.
        self.is_crowded = recent.service_flows >= CROWDED_FLOWS and recent.service_new_sources > 0.5
        if subject.is_first and not self.is_crowded and recent.channel_flows < RETRIED_FLOWS:
            self.scans.count(flow, subject, facts)
        if facts.pattern and max(self.scans.ports, self.scans.hosts - self.scans.scatter) >= 3:
            self.floods.count_probe(subject, facts)
            return
        other = cython.declare(Facts)
        memset(cython.address(other), 0, cython.sizeof(Facts))
        self.floods.count(flow, subject, cython.address(recent), cython.address(other))
        if other.standing == structs.MEMBER and is_repetition(flow, subject, recent):
            other.key = scramble((subject.source ^ subject.target) + subject.service)
            other.pattern, other.standing = structs.REPETITION, structs.NEAR
            other.by_target = False
        # A lone failure may be the start of either. It is kept for a scan, unless a flood brews.
        if other.pattern and (not facts.pattern or not self.scans.is_new or other.strength > 0.1):
            other.is_home = facts.is_home
            facts[0] = other

    @cython.cfunc
    @cython.nogil
    def put(
        self, out: cython.pointer[cython.float], subject: cython.pointer[Subject]
    ) -> cython.pointer[cython.float]:
        """In the order of `FACT_FEATURES`. Returns the place of the next column."""
        traits: cython.int = services.service_at(subject.port).traits
        out[0] = traits & services.WEB != 0
        out[1] = traits & services.LOGIN != 0
        out[2] = services.service_at(subject.client_port).traits & services.AMPLIFIES != 0
        out[3] = self.scans.is_tracing
        out[4] = min(self.scans.ports, MANY)
        out[5] = min(self.scans.hosts, 3 * MANY)
        out[6] = min(self.scans.subnet, MANY)
        out[7] = min(self.scans.scatter, MANY)
        out[8] = min(self.guessing.seen.tries, MANY / 4)
        out[9] = min(self.guessing.seen.sessions, MANY / 4)
        out[10] = min(self.guessing.seen.gap, MANY_SECONDS)
        out[11] = self.guessing.seen.varied
        out[12] = 100 * min(self.floods.pair, 3)
        out[13] = 100 * min(self.floods.crowd, 3)
        out[14] = 100 * min(self.floods.prefix, 3)
        return out + 15

    def check(self) -> None:
        row: Floats = np.zeros((1, MAX_COLUMNS), dtype=np.float32)
        out: cython.pointer[cython.float] = cython.address(row[0, 0])
        check_columns("fact", self.put(out, self.runs[0].subjects) - out, FACT_FEATURES)


@cython.cfunc
@cython.inline
@cython.nogil
def is_repetition(
    flow: cython.pointer[Flow], subject: cython.pointer[Subject], recent: Recent
) -> cython.bint:
    if not subject.is_first or flow.tuple.protocol != wire.IP_TCP or flow.conversation.turns < 2:
        return False
    is_regular: cython.bint = recent.channel_flows >= REPEATED_FLOWS and recent.channel_alike > 0.7
    is_request: cython.bint = flow.conversation.peer[0].bytes <= REQUEST_BYTES
    return is_regular and is_request and predicates.is_proven(flow)


FactCounter(0).check()
