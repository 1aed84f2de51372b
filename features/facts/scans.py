# cython: legacy_implicit_noexcept=True
"""The facts of a scan: many distinct ports or hosts were tried, and most tries failed.

Only a source's first try of a place counts, so retries and a known server's outage add nothing.
A failure adds 1 to a score and a conversation takes 2 away, down to 0: whatever the source did
before, a run of mostly failures shows. There is a score for the ports of each host, the hosts on
each port and the services of each subnet, so that other traffic of the source dilutes none.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.context import predicates
from cython.cimports.nidsd.features.facts import services, structs
from cython.cimports.nidsd.features.facts.scans import BITS, FULL_BITS, Sweep, hosts_of, sweep_key
from cython.cimports.nidsd.features.facts.structs import Endpoints, Facts, Thresholds, standing_of
from cython.cimports.nidsd.features.facts.trackers import Trackers, decay, quiet_time
from cython.cimports.nidsd.features.flows import senders
from cython.cimports.nidsd.features.flows.structs import ESTABLISHED, OFFERED, Flow
from cython.cimports.nidsd.features.native.primitives import scramble
from cython.cimports.nidsd.features.packets import wire

TRACKERS = 131_072
# These constants define the model's inputs, and are frozen. An alert's are in thresholds.py.
DAY = cython.declare(cython.float, 86_400)  # seconds of decay, so that a slow scan adds up
BRIEF = cython.declare(cython.float, 600)  # the same for ARP and named servers, which often fail
SERVED_SCORE = cython.declare(cython.float, -2)  # of a conversation; a real client has many
ANSWERED_SCORE = cython.declare(cython.float, -0.5)  # of an ARP request for a live neighbour
ASKED_ONCE_SCORE = cython.declare(cython.float, 0.25)  # in ARP, where an answer may go unseen
EMPTY_SCORE = cython.declare(cython.float, 0.5)  # under it, the next failure begins a new scan
KEPT_SCORE = cython.declare(cython.float, 1.5)  # more than a forged source's one failure
KEPT_SECONDS = cython.declare(cython.float, 1800)  # for each point, until a slow scan's next probe
KERNEL_REQUESTS = cython.declare(cython.int, 3)  # ARP requests of a kernel for one address
# A decisive scan has more than so many failures for each conversation.
PORT_FAILURES = cython.declare(cython.double, 2)  # on one host; FTP is given ports that may fail
HOST_FAILURES = cython.declare(cython.double, 20)  # on one port; peer-to-peer finds some peers
PROBE_PACKETS = cython.declare(cython.int, 10)  # in a probe and its retries; a stream has more
PROBE_BYTES = cython.declare(cython.int, 200)  # in a probe's packet; real data is larger
EPHEMERAL_PORTS = cython.declare(cython.int, 32_768)  # the first that a kernel gives to sockets
TRACING_HOPS = cython.declare(cython.int, 32)  # the highest hop limit of a traceroute
TRACING_STEP = cython.declare(cython.int, 2)  # hops by which it climbs, if one goes unseen
TRACING_PROBES = cython.declare(cython.int, 10)  # probes that it sends with each limit


@cython.final
@cython.cclass
class Scans:
    """The scores of every source."""

    def __init__(self, needs: Thresholds, frozen: Thresholds) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Sweep))
        self.needs, self.frozen = needs, frozen

    def clear(self) -> cython.void:
        self.ports = self.hosts = self.subnet = self.scatter = 0.0
        self.is_new = self.is_tracing = False

    def count(
        self,
        flow: cython.pointer[Flow],
        ends: cython.pointer[Endpoints],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        """Score a flow at its first observation."""
        served: cython.bint = is_served(flow)
        if predicates.begins_with_answer(flow):
            return
        if predicates.is_to_a_group(flow) or not (served or is_probe(flow, ends)):
            return
        now: int64_t = ends.now
        is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
        is_named: cython.bint = services.service_at(ends.port).traits & services.NAMED != 0
        memory: cython.float = BRIEF if is_named else DAY
        # An open port that is left at once counts neither way.
        weight: cython.float = SERVED_SCORE if served else flow.conversation.handshake < OFFERED

        sweep: cython.pointer[Sweep] = self.sweep(
            sweep_key(ends, ends.target), now, not served, self.frozen.PORTS
        )
        is_new_host: cython.bint = sweep != cython.NULL and not sweep.bits_set
        new_port: cython.float = 0
        is_stranger: cython.bint = False
        if sweep:
            self.is_tracing = not served and is_tracing(sweep, flow.hops)
            is_excused: cython.bint = self.is_tracing or (not served and is_late(flow, ends))
            new_port = 0 if is_excused else novelty(sweep, ends.service)
            self.add(sweep, now, weight * new_port, DAY)
            self.ports = score_of(sweep, now, DAY)
            sweep.served += served and not new_port
            is_stranger = PORT_FAILURES * sweep.served < sweep.failed

        whole: cython.float = hosts_of(cython.address(self.frozen), is_named, is_tcp)
        sweep = self.sweep(sweep_key(ends, ends.service), now, True, whole)
        is_new_service: cython.bint = not sweep.bits_set
        new_host: cython.float = novelty(sweep, ends.target)
        self.add(sweep, now, weight * new_host, memory)
        self.hosts = score_of(sweep, now, memory)
        is_barren: cython.bint = not is_named and HOST_FAILURES * sweep.served < sweep.failed
        whole = self.frozen.SUBNET_SERVICES
        if served:
            if new_host and (sweep := self.sweep(sweep_key(ends, ends.subnet), now, False, whole)):
                self.add(sweep, now, weight, memory)
            return

        # Peer-to-peer programs fail on many hosts at their usual port, and as many at others.
        if ends.port >= services.HIGH_PORTS:
            self.scatter = self.count_scatter(ends, is_new_host and is_new_service)
        self.is_new = new_port > 0 and new_host > 0
        sweep = self.sweep(sweep_key(ends, ends.subnet), now, self.is_new, whole)
        if sweep:
            self.add(sweep, now, weight * self.is_new, memory)
            self.subnet = score_of(sweep, now, memory)

        needed: cython.float = hosts_of(cython.address(self.needs), is_named, is_tcp)
        facts.key, facts.gain = ends.source, new_port > 0 or new_host > 0
        facts.pattern, facts.strength = structs.PORTS, self.ports / self.needs.PORTS
        prefer(facts, structs.HOSTS, (self.hosts - self.scatter) / needed)
        prefer(facts, structs.SUBNET, (self.subnet - self.scatter) / self.needs.SUBNET_SERVICES)
        facts.standing = standing_of(facts.strength, self.needs.NEAR_SHARE)
        is_plain: cython.bint = is_stranger if facts.pattern == structs.PORTS else is_barren
        if is_tcp and is_plain and facts.strength >= self.needs.DECISIVE_FACTOR:
            facts.standing = structs.DECISIVE

    def count_arp(
        self,
        flow: cython.pointer[Flow],
        ends: cython.pointer[Endpoints],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        """Score the requests for one address, a few seconds after the first."""
        asked: cython.int = flow.sent[0].packets
        answered: cython.bint = flow.sent[1].packets > 0
        # A router's kernel also asks on behalf of other people's packets.
        by_kernel: cython.bint = asked >= KERNEL_REQUESTS
        key: uint64_t = sweep_key(ends, ends.service + by_kernel)
        sweep: cython.pointer[Sweep] = self.sweep(key, ends.now, True, self.frozen.ARP_HOSTS)
        weight: cython.float = ANSWERED_SCORE if answered else ASKED_ONCE_SCORE if asked == 1 else 1
        weight *= novelty(sweep, ends.target)
        self.add(sweep, ends.now, weight, BRIEF)
        facts.key, facts.pattern, facts.gain = ends.source, structs.ARP, weight > 0
        facts.strength = score_of(sweep, ends.now, BRIEF) / self.needs.ARP_HOSTS
        facts.standing = standing_of(facts.strength, self.needs.NEAR_SHARE)
        if senders.has(flow.mac[0], senders.ROUTER) and not by_kernel:
            facts.standing = structs.MEMBER  # many routers take stock of their network
        elif facts.standing == structs.HOLDS:
            facts.standing = structs.NEAR if by_kernel else structs.DECISIVE

    def sweep(
        self, key: uint64_t, now: int64_t, create: cython.bint, whole: cython.float
    ) -> cython.pointer[Sweep]:
        """A key's score. One that reached `whole` is forgotten once its scan is over."""
        sweep: cython.pointer[Sweep] = cython.cast(
            cython.pointer[Sweep],
            self.trackers.claim(key, now) if create else self.trackers.find(key),
        )
        if sweep != cython.NULL and sweep.score >= whole:  # noqa: SIM102
            if now - sweep.time > quiet_time(sweep.time - sweep.since, sweep.failed):
                memset(sweep, 0, cython.sizeof(Sweep))
        return sweep

    def add(
        self, sweep: cython.pointer[Sweep], now: int64_t, weight: cython.float, memory: cython.float
    ) -> cython.void:
        if weight:
            score: cython.float = score_of(sweep, now, memory)
            if score < EMPTY_SCORE:
                sweep.since, sweep.failed, sweep.served = now, 0, 0
            sweep.score, sweep.time = max(score + weight, 0), now
            sweep.failed += weight > 0
            sweep.served += weight < 0
        if sweep.bits_set > 1 or weight < 0 or sweep.score > KEPT_SCORE:
            self.trackers.keep(sweep, now, min(KEPT_SECONDS * max(sweep.score, 1), memory))

    def count_scatter(self, ends: cython.pointer[Endpoints], scatters: cython.bint) -> cython.float:
        """The source's failures at a host and a port that were both new."""
        key: uint64_t = sweep_key(ends, 0)
        sweep: cython.pointer[Sweep] = self.sweep(key, ends.now, scatters, INFINITY)
        if not sweep:
            return 0
        self.add(sweep, ends.now, scatters, DAY)
        return score_of(sweep, ends.now, DAY)


@cython.cfunc
@cython.inline
@cython.nogil
def score_of(sweep: cython.pointer[Sweep], now: int64_t, memory: cython.float) -> cython.float:
    return sweep.score * decay(now - sweep.time, memory) if sweep.score else 0


@cython.cfunc
@cython.inline
@cython.nogil
def prefer(
    facts: cython.pointer[Facts], pattern: cython.int, strength: cython.float
) -> cython.void:
    if strength > facts.strength:
        facts.pattern, facts.strength = pattern, strength


@cython.cfunc
@cython.nogil
def novelty(sweep: cython.pointer[Sweep], place: uint64_t) -> cython.float:
    """0 if the place was tried before; else 1, and a little for those that collisions hide."""
    bit: cython.int = (scramble(place) >> 32) * BITS >> 32
    mask: uint64_t = cython.cast(uint64_t, 1) << (bit & 63)
    if sweep.tried[bit >> 6] & mask:
        return 0
    if sweep.bits_set > FULL_BITS:
        memset(sweep.tried, 0, cython.sizeof(sweep.tried))
        sweep.bits_set = 1
    sweep.tried[bit >> 6] |= mask
    sweep.bits_set += 1
    return BITS / (BITS + 1.0 - sweep.bits_set)


@cython.cfunc
@cython.nogil
def is_tracing(sweep: cython.pointer[Sweep], hops: cython.int) -> cython.bint:
    """Whether small hop limits are climbing, a few probes at each, as in a traceroute."""
    starts_again: cython.bint = hops <= TRACING_STEP and hops < sweep.hops
    if starts_again or sweep.hops < hops <= sweep.hops + TRACING_STEP:
        sweep.at_these_hops = 0
    elif hops != sweep.hops:
        sweep.at_these_hops = TRACING_PROBES
    sweep.hops = hops
    sweep.at_these_hops += sweep.at_these_hops <= TRACING_PROBES
    return hops <= TRACING_HOPS and sweep.at_these_hops <= TRACING_PROBES


@cython.cfunc
@cython.inline
@cython.nogil
def is_served(flow: cython.pointer[Flow]) -> cython.bint:
    """Whether the client had what it came for: an answer, or a connection that it used."""
    if flow.tuple.protocol != wire.IP_TCP:
        return flow.conversation.peer[1].heard
    return not predicates.has_failed(flow) and (
        flow.conversation.peer[0].bytes > 0 or not flow.conversation.closer
    )


@cython.cfunc
@cython.inline
@cython.nogil
def is_probe(flow: cython.pointer[Flow], ends: cython.pointer[Endpoints]) -> cython.bint:
    """A few small packets, which are not the late or one-sided answers of a server."""
    packets: cython.int = min(flow.sent[flow.client].packets, PROBE_PACKETS + 1)
    largest: cython.int = flow.sent[flow.client].largest
    from_a_service: cython.bint = ends.port >= services.HIGH_PORTS and (
        services.service_at(ends.client_port).traits & services.AMPLIFIES != 0
    )
    if flow.tuple.protocol != wire.IP_TCP:
        return packets <= PROBE_PACKETS and largest <= (0 if from_a_service else PROBE_BYTES)
    if flow.conversation.handshake == ESTABLISHED and not flow.conversation.peer[1].heard:
        return False  # one direction of a connection
    has_syn: cython.bint = flow.conversation.first_flags & wire.TCP_SYN != 0
    is_bare: cython.bint = largest <= PROBE_BYTES if has_syn else not largest and not from_a_service
    return packets <= PROBE_PACKETS and is_bare


@cython.cfunc
@cython.inline
@cython.nogil
def is_late(flow: cython.pointer[Flow], ends: cython.pointer[Endpoints]) -> cython.bint:
    """Whether the flow may answer a socket that has gone. Such answers fail on port after port."""
    if ends.port < EPHEMERAL_PORTS:
        return False
    if flow.tuple.protocol == wire.IP_TCP:
        return flow.conversation.first_flags & (wire.TCP_SYN | wire.TCP_ACK) == wire.TCP_ACK
    return flow.sent[flow.client].bytes > 0
