# cython: legacy_implicit_noexcept=True
"""Gives each observation its facts, and writes the counts behind them as inputs of the model.

An observation's `facts` are of at most one pattern, and suit any model. Its `tries` are a plainer
count, for a model that can judge them.
"""

import cython
import numpy as np
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.context import predicates
from cython.cimports.nidsd.features.facts import services, structs
from cython.cimports.nidsd.features.facts.floods import Floods
from cython.cimports.nidsd.features.facts.logins import Guessing
from cython.cimports.nidsd.features.facts.prefetching import RUN, Run, Runs, prefetch_run
from cython.cimports.nidsd.features.facts.scans import Scans
from cython.cimports.nidsd.features.facts.structs import ContextCounts, Endpoints, Facts
from cython.cimports.nidsd.features.facts.tries import Tries, channel_key
from cython.cimports.nidsd.features.flows import senders
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import REQUESTED, Flow
from cython.cimports.nidsd.features.native.primitives import Floats
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Host, hash_host, host_of, is_arp

from nidsd.features.context.feature_names import FACT_FEATURES, GATEWAY_FEATURES, TRY_FEATURES
from nidsd.features.facts import thresholds
from nidsd.features.native.columns import MAX_COLUMNS, check_columns

FIRST_COLUMN = cython.declare(cython.int, GATEWAY_FEATURES.index(FACT_FEATURES[0]))
CHANNEL_FLOWS = cython.declare(cython.int, GATEWAY_FEATURES.index("channel_flows_15s"))
CHANNEL_BURST = cython.declare(cython.int, GATEWAY_FEATURES.index("channel_flows_2s"))
CHANNEL_ALIKE = cython.declare(cython.int, GATEWAY_FEATURES.index("channel_alike_share_15s"))
CHANNEL_OPEN = cython.declare(cython.int, GATEWAY_FEATURES.index("channel_open_connections"))
SERVICE_FLOWS = cython.declare(cython.int, GATEWAY_FEATURES.index("service_flows_2s"))

# The thresholds that the stored models were trained under. They are frozen, since they give the
# loads their unit and say when a count starts afresh. The constants after them are frozen too.
FROZEN = {
    **{"PORTS": 20, "TCP_HOSTS": 25, "OTHER_HOSTS": 50, "NAMED_HOSTS": 200},
    **{"SUBNET_SERVICES": 50, "ARP_HOSTS": 50, "LOGIN_TRIES": 10},
}
FROZEN_FLOODS = {
    **{"HALF_OPEN_FLOWS": 40, "UNANSWERED_FLOWS": 600, "REFUSED_FLOWS": 1500, "ALIKE_FLOWS": 120},
    **{"ANSWERED_FLOWS": 1000, "WEB_REQUESTS": 10_000, "LOOSE_PACKETS": 2500, "REQUEST_RATE": 20},
    **{"REFLECTED_PACKETS": 500, "REFLECTED_BYTES": 200_000, "HELD_CONNECTIONS": 40},
    **{"LARGE_STREAM_RATE": 8000, "SMALL_STREAM_RATE": 2000, "CROWD_FACTOR": 3.4, "OWN_SHARE": 0.3},
}
RETRIED_FLOWS = cython.declare(cython.float, 10)  # on a channel in 15 s: more than a scan's retries
CROWDED_FLOWS = cython.declare(cython.float, 200)  # at a service in 2 s, as in a spoofed flood
SCANNER_SCORE = cython.declare(cython.float, 3)  # failed places; a flood aims at one or two
STIRRING_LOAD = cython.declare(cython.double, 0.1)  # of a flood's; more than stray failures make
REPEATED_FLOWS = cython.declare(cython.float, 15)  # in 15 s: a request every second
REPEATED_SHARE = cython.declare(cython.double, 0.7)  # of those of one size; a browser's differ
REQUEST_BYTES = cython.declare(cython.int, 16_000)  # a client that has sent more is uploading
# Inputs stop at these, so that an attack far larger than any in training looks like the largest.
MANY_PLACES = cython.declare(cython.float, 100)
MANY_HOSTS = cython.declare(cython.float, 300)
MANY_LOGINS = cython.declare(cython.float, 25)
MANY_SECONDS = cython.declare(cython.float, 600)
MANY_PERCENT = cython.declare(cython.float, 300)  # of a flood's load


@cython.final
@cython.cclass
class FactCounter:
    """The counts of scans, guessing and floods, over all hosts."""

    scans: Scans
    guessing: Guessing
    tries: Tries
    in_flight_factor: cython.float
    floods: Floods
    frozen_floods: Floods  # the loads that the model reads: `floods`, unless a threshold differs
    fragments: Floods  # apart, so that they add nothing to those loads
    seed: uint64_t
    runs: Runs
    is_crowded: cython.bint  # the latest flow was a crowd's, so the next likely needs no scores

    def __init__(self, seed: int) -> None:
        needs = vars(thresholds)
        self.scans, self.guessing = Scans(needs, needs | FROZEN), Guessing(needs, needs | FROZEN)
        self.tries, self.in_flight_factor = Tries(needs, needs | FROZEN), needs["IN_FLIGHT_FACTOR"]
        self.floods = self.frozen_floods = Floods(needs)
        # A load mixes kinds of harm, and some thresholds are steps, so no factor could convert it.
        if needs | FROZEN_FLOODS != needs:
            self.frozen_floods = Floods(needs | FROZEN_FLOODS)
        self.seed, self.fragments = seed, Floods(needs)

    def add(
        self,
        observations: Snapshots,
        start: cython.Py_ssize_t,
        stop: cython.Py_ssize_t,
        features: Floats,
    ) -> None:
        """Count the observations. `features` must have the short-term context already."""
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
                prefetch_run(self.scans, self.floods, self.tries, far, False, self.is_crowded)
                prefetch_run(self.scans, self.floods, self.tries, near, True, self.is_crowded)
                for index in range(run.count):
                    snapshot: cython.pointer[Snapshot] = run.snapshots[index]
                    ends: cython.pointer[Endpoints] = run.ends + index
                    flow: cython.pointer[Flow] = cython.address(snapshot.flow)
                    facts: cython.pointer[Facts] = cython.address(snapshot.facts)
                    if snapshot.row >= 0:
                        row = cython.address(features[snapshot.row, 0])
                        self.count(snapshot, ends, row)
                        self.tries.count(snapshot, ends)
                        self.tries.put_refusals(cython.address(snapshot.tries), facts)
                        self.tries.put(self.put(row + FIRST_COLUMN, ends), flow)
                    else:
                        self.scans.count_arp(flow, ends, facts)
                run.count = run.firsts = 0
                far, near, run = run, far, near

    def expect_load(self) -> None:
        """Of the tables that most flows use."""
        for trackers in (self.scans.trackers, self.floods.trackers, self.tries.trackers):
            trackers.expect_load()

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
        while run.count < RUN and at < stop:
            snapshot: cython.pointer[Snapshot] = snapshots + at
            run.snapshots[run.count] = snapshot
            run.count += is_arp(cython.address(snapshot.flow.tuple)) | (snapshot.row >= 0)
            at += 1
        index: cython.int
        for index in range(run.count):
            self.prepare(run.snapshots[index], run.ends + index)
            run.first_places[run.firsts] = index
            run.firsts += run.ends[index].is_first
        return at

    @cython.cfunc
    @cython.nogil
    def prepare(
        self, snapshot: cython.pointer[Snapshot], ends: cython.pointer[Endpoints]
    ) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        client: Host = host_of(cython.address(flow.tuple), flow.client)
        server: Host = host_of(cython.address(flow.tuple), 1 - flow.client)
        sender: uint64_t = flow.mac[flow.client]
        ends.is_home = senders.has(sender, senders.INSIDE)
        ends.is_device = senders.is_own_device(sender)
        ends.is_from_link = ends.is_home or senders.has(sender, senders.IMPOSTOR)
        if senders.has(sender, senders.ROAMING):
            client.address.low = senders.device_of(sender)  # outside, the /64 is one source
        seed: uint64_t = self.seed + (sender & senders.mark(senders.IMPOSTOR))
        ends.source = hash_host(seed, cython.address(client))
        ends.target = hash_host(~self.seed, cython.address(server))
        server.address.low >>= 8  # to its /24 or /120
        ends.subnet = hash_host(self.seed + 16, cython.address(server))
        server.address.high >>= 16  # to its /48 or /16
        server.address.low = 0 if server.version == 6 else server.address.low >> 8
        ends.prefix = hash_host(self.seed + 32, cython.address(server))
        ends.client_port = flow.tuple.port[flow.client]
        ends.port = flow.tuple.port[1 - flow.client]
        ends.service = 1 << 24 | flow.tuple.protocol << 16 | ends.port
        ends.now = snapshot.time
        snapshot.facts.is_home = ends.is_home
        ends.is_first = not flow.observed.packets

    @cython.cfunc
    @cython.nogil
    def count(
        self,
        snapshot: cython.pointer[Snapshot],
        ends: cython.pointer[Endpoints],
        row: cython.pointer[cython.float],
    ) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        facts: cython.pointer[Facts] = cython.address(snapshot.facts)
        context: ContextCounts = ContextCounts(
            row[CHANNEL_FLOWS],
            row[CHANNEL_BURST],
            row[CHANNEL_ALIKE],
            row[CHANNEL_OPEN],
            row[SERVICE_FLOWS],
        )
        self.scans.clear()
        self.frozen_floods.pair.load = self.frozen_floods.crowd.load = 0
        self.frozen_floods.prefix.load = 0
        self.guessing.count(flow, snapshot.final, ends, facts)
        if snapshot.solicited or facts.pattern:
            return
        # A flood's forged sources would churn the scans' trackers, and in time seem to sweep.
        self.is_crowded = context.service_flows >= CROWDED_FLOWS
        if ends.is_first and not self.is_crowded and context.channel_flows < RETRIED_FLOWS:
            self.scans.count(flow, ends, facts)
            is_awaited: cython.bint = flow.conversation.handshake == REQUESTED
            is_awaited &= not flow.conversation.peer[1].heard
            if is_awaited and snapshot.in_flight and facts.strength < self.in_flight_factor:
                facts.standing = structs.MEMBER
        other = cython.declare(Facts)
        score: cython.float = max(self.scans.ports, self.scans.hosts - self.scans.scatter)
        if facts.pattern and score >= SCANNER_SCORE:
            if self.frozen_floods is not self.floods:
                self.frozen_floods.count_probe(ends, cython.address(other))
            self.floods.count_probe(ends, facts)
            return
        if self.frozen_floods is not self.floods:
            self.frozen_floods.count(flow, ends, cython.address(context), cython.address(other))
        memset(cython.address(other), 0, cython.sizeof(Facts))
        self.floods.count(flow, ends, cython.address(context), cython.address(other))
        if flow.tuple.protocol == wire.IP_UDP and not (ends.port or ends.client_port):
            self.fragments.count_fragments(flow, ends, cython.address(other))
        if other.standing == structs.MEMBER and is_repetition(flow, ends, context):
            other.key = channel_key(ends)
            other.pattern, other.standing = structs.REPETITION, structs.NEAR
            other.by_target = False
        # A lone failure may begin a scan or a flood. It is kept for a scan, unless a flood brews.
        is_scan: cython.bint = facts.pattern and self.scans.is_new
        if other.pattern and (not is_scan or other.strength > STIRRING_LOAD):
            other.is_home = facts.is_home
            facts[0] = other

    @cython.cfunc
    @cython.nogil
    def put(
        self, out: cython.pointer[cython.float], ends: cython.pointer[Endpoints]
    ) -> cython.pointer[cython.float]:
        """Write the columns in the order of `FACT_FEATURES`. Returns the place of the next."""
        traits: cython.int = services.service_at(ends.port).traits
        out[0] = traits & services.WEB != 0
        out[1] = traits & services.LOGIN != 0
        out[2] = services.service_at(ends.client_port).traits & services.AMPLIFIES != 0
        out[3] = self.scans.is_tracing
        out[4] = min(self.scans.ports, MANY_PLACES)
        out[5] = min(self.scans.hosts, MANY_HOSTS)
        out[6] = min(self.scans.subnet, MANY_PLACES)
        out[7] = min(self.scans.scatter, MANY_PLACES)
        out[8] = min(self.guessing.seen.tries, MANY_LOGINS)
        out[9] = min(self.guessing.seen.sessions, MANY_LOGINS)
        out[10] = min(self.guessing.seen.gap, MANY_SECONDS)
        out[11] = self.guessing.seen.varied
        out[12] = min(100 * self.frozen_floods.pair.load, MANY_PERCENT)
        out[13] = min(100 * self.frozen_floods.crowd.load, MANY_PERCENT)
        out[14] = min(100 * self.frozen_floods.prefix.load, MANY_PERCENT)
        return out + 15

    def check(self) -> None:
        row: Floats = np.zeros((1, MAX_COLUMNS), dtype=np.float32)
        out: cython.pointer[cython.float] = cython.address(row[0, 0])
        check_columns("fact", self.put(out, self.runs[0].ends) - out, FACT_FEATURES)
        blank: Snapshots = Snapshots(1)
        end: cython.pointer[cython.float] = self.tries.put(out, cython.address(blank.items.flow))
        check_columns("try", end - out, TRY_FEATURES)


@cython.cfunc
@cython.inline
@cython.nogil
def is_repetition(
    flow: cython.pointer[Flow], ends: cython.pointer[Endpoints], context: ContextCounts
) -> cython.bint:
    if not ends.is_first or flow.tuple.protocol != wire.IP_TCP or flow.conversation.turns < 2:
        return False
    if context.channel_flows < REPEATED_FLOWS or context.channel_alike <= REPEATED_SHARE:
        return False
    return flow.conversation.peer[0].bytes <= REQUEST_BYTES and predicates.is_proven(flow)


FactCounter(0).check()
