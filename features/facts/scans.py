# cython: legacy_implicit_noexcept=True
"""The facts of a scan: many distinct ports or hosts were tried, and most tries failed.

Only a source's first try of a place counts, so retries and a known server's outage add nothing.
A failure adds 1 to a score and a conversation takes 2 away, down to 0: whatever the source did
before, a run of mostly failures shows. There is a score for the ports of each host, the hosts on
each port and the services of each subnet, so that other traffic of the source dilutes none.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.context import predicates
from cython.cimports.nidsd.features.facts import services, structs
from cython.cimports.nidsd.features.facts.scans import BITS, Sweep
from cython.cimports.nidsd.features.facts.structs import Facts, Subject, standing_of
from cython.cimports.nidsd.features.facts.trackers import (
    Trackers,
    fading,
    prefetch_bucket,
    prefetch_item,
    quiet_time,
)
from cython.cimports.nidsd.features.flows.structs import ESTABLISHED, OFFERED, Flow
from cython.cimports.nidsd.features.native.primitives import scramble
from cython.cimports.nidsd.features.packets import wire

TRACKERS = 131_072
# The scores that an alert needs.
PORTS = cython.declare(cython.float, 20)
TCP_HOSTS = cython.declare(cython.float, 25)
OTHER_HOSTS = cython.declare(cython.float, 50)  # silence says less outside TCP
NAMED_HOSTS = cython.declare(cython.float, 200)
SUBNET_SERVICES = cython.declare(cython.float, 50)
ARP_HOSTS = cython.declare(cython.float, 50)
DECISIVE = cython.declare(cython.float, 2)  # times that, in TCP, is enough without the model
# Seconds in which a score fades by a factor of e.
DAY = cython.declare(cython.float, 86_400)
BRIEF = cython.declare(cython.float, 600)

PROBE_PACKETS = cython.declare(cython.int, 10)  # by its first observation
PROBE_BYTES = cython.declare(cython.int, 200)  # in each
EPHEMERAL_PORTS = cython.declare(cython.int, 32_768)  # and up
TRACING_HOPS = cython.declare(cython.int, 32)
TRACING_PROBES = cython.declare(cython.int, 10)  # at each hop limit


@cython.final
@cython.cclass
class Scans:
    """The scores of every source."""

    def __init__(self) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Sweep))

    def prefetch(self, subject: cython.pointer[Subject]) -> cython.void:
        prefetch_bucket(self.trackers, key_of(subject, subject.service))
        prefetch_bucket(self.trackers, key_of(subject, subject.target))
        prefetch_bucket(self.trackers, key_of(subject, subject.subnet))

    def prefetch_sweeps(self, subject: cython.pointer[Subject]) -> cython.void:
        prefetch_item(self.trackers, key_of(subject, subject.service), True)
        prefetch_item(self.trackers, key_of(subject, subject.target), False)
        prefetch_item(self.trackers, key_of(subject, subject.subnet), False)

    def clear(self) -> cython.void:
        self.ports = self.hosts = self.subnet = self.scatter = 0.0
        self.is_new = self.is_tracing = False

    def count(
        self,
        flow: cython.pointer[Flow],
        subject: cython.pointer[Subject],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        """For a flow's first observation."""
        served: cython.bint = is_served(flow)
        if predicates.begins_with_answer(flow):
            return
        if predicates.is_to_a_group(flow) or not (served or is_probe(flow, subject)):
            return
        now: int64_t = subject.now
        is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
        is_named: cython.bint = services.service_at(subject.port).traits & services.NAMED != 0
        needed: cython.float = NAMED_HOSTS if is_named else TCP_HOSTS if is_tcp else OTHER_HOSTS
        memory: cython.float = BRIEF if is_named else DAY
        # An open port that is left at once counts neither way.
        weight: cython.float = -2 if served else flow.conversation.handshake < OFFERED

        sweep: cython.pointer[Sweep] = self.sweep(
            key_of(subject, subject.target), now, not served, PORTS
        )
        is_new_host: cython.bint = sweep != cython.NULL and not sweep.bits_set
        new_port: cython.float = 0
        is_stranger: cython.bint = False
        if sweep:
            self.is_tracing = not served and is_tracing(sweep, flow.hops)
            is_excused: cython.bint = self.is_tracing or (not served and is_late(flow, subject))
            new_port = 0 if is_excused else novelty(sweep, subject.service)
            self.add(sweep, now, weight * new_port, DAY)
            self.ports = score_of(sweep, now, DAY)
            sweep.served += served and not new_port
            is_stranger = 2 * sweep.served < sweep.failed  # FTP, for one, is told of ports

        sweep = self.sweep(key_of(subject, subject.service), now, True, needed)
        is_new_service: cython.bint = not sweep.bits_set
        new_host: cython.float = novelty(sweep, subject.target)
        self.add(sweep, now, weight * new_host, memory)
        self.hosts = score_of(sweep, now, memory)
        is_barren: cython.bint = not is_named and 20 * sweep.served < sweep.failed
        if served:
            sweep = (
                self.sweep(key_of(subject, subject.subnet), now, False, SUBNET_SERVICES)
                if new_host
                else cython.NULL
            )
            if sweep:
                self.add(sweep, now, weight, memory)
            return

        # Peer-to-peer programs fail on many hosts at their usual port, and as many at others.
        if subject.port >= 1024:
            self.scatter = self.count_scatter(subject, is_new_host and is_new_service)
        self.is_new = new_port > 0 and new_host > 0
        sweep = self.sweep(key_of(subject, subject.subnet), now, self.is_new, SUBNET_SERVICES)
        if sweep:
            self.add(sweep, now, weight * self.is_new, memory)
            self.subnet = score_of(sweep, now, memory)

        facts.key = subject.source
        facts.pattern, facts.strength = structs.PORTS, self.ports / PORTS
        prefer(facts, structs.HOSTS, (self.hosts - self.scatter) / needed)
        prefer(facts, structs.SUBNET, (self.subnet - self.scatter) / SUBNET_SERVICES)
        facts.standing = standing_of(facts.strength)
        is_plain: cython.bint = is_stranger if facts.pattern == structs.PORTS else is_barren
        if is_tcp and is_plain and facts.strength >= DECISIVE:
            facts.standing = structs.DECISIVE

    def count_arp(
        self,
        flow: cython.pointer[Flow],
        subject: cython.pointer[Subject],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        """For the requests for one address, a few seconds after the first."""
        asked: cython.int = flow.sent[0].packets
        answered: cython.bint = flow.sent[1].packets > 0
        # A kernel asks three times, and a router's does so for other people's packets too.
        by_kernel: cython.bint = asked >= 3
        key: uint64_t = key_of(subject, subject.service + by_kernel)
        sweep: cython.pointer[Sweep] = self.sweep(key, subject.now, True, ARP_HOSTS)
        # An answer goes to the asker alone, so a single request may well have had one.
        weight: cython.float = -0.5 if answered else 0.25 if asked == 1 else 1
        self.add(sweep, subject.now, weight * novelty(sweep, subject.target), BRIEF)
        facts.key, facts.pattern = subject.source, structs.ARP
        facts.strength = score_of(sweep, subject.now, BRIEF) / ARP_HOSTS
        facts.standing = standing_of(facts.strength)
        if facts.standing == structs.HOLDS:
            facts.standing = structs.NEAR if by_kernel else structs.DECISIVE

    def sweep(
        self,
        key: uint64_t,
        now: int64_t,
        create: cython.bint,
        needed: cython.float,
    ) -> cython.pointer[Sweep]:
        """A scan that is over is forgotten, so that the next one counts anew."""
        sweep: cython.pointer[Sweep] = cython.cast(
            cython.pointer[Sweep],
            self.trackers.claim(key, now) if create else self.trackers.find(key),
        )
        if sweep != cython.NULL and sweep.score >= needed:  # noqa: SIM102
            if now - sweep.time > quiet_time(sweep.time - sweep.since, sweep.failed):
                memset(sweep, 0, cython.sizeof(Sweep))
        return sweep

    def add(
        self, sweep: cython.pointer[Sweep], now: int64_t, weight: cython.float, memory: cython.float
    ) -> cython.void:
        if weight:
            score: cython.float = score_of(sweep, now, memory)
            if score < 0.5:
                sweep.since, sweep.failed, sweep.served = now, 0, 0
            sweep.score, sweep.time = max(score + weight, 0), now
            sweep.failed += weight > 0
            sweep.served += weight < 0
        if sweep.bits_set > 1 or weight < 0 or sweep.score > 1.5:
            self.trackers.keep(sweep, now, min(1800 * max(sweep.score, 1), memory))

    def count_scatter(
        self, subject: cython.pointer[Subject], scatters: cython.bint
    ) -> cython.float:
        """The source's failures at a host and a port that were both new."""
        key: uint64_t = key_of(subject, 0)
        sweep: cython.pointer[Sweep] = self.sweep(key, subject.now, scatters, 1e30)
        if not sweep:
            return 0
        self.add(sweep, subject.now, scatters, DAY)
        return score_of(sweep, subject.now, DAY)


@cython.cfunc
@cython.inline
@cython.nogil
def key_of(subject: cython.pointer[Subject], part: uint64_t) -> uint64_t:
    return scramble(subject.source + part)


@cython.cfunc
@cython.inline
@cython.nogil
def score_of(sweep: cython.pointer[Sweep], now: int64_t, memory: cython.float) -> cython.float:
    return sweep.score * fading(now - sweep.time, memory) if sweep.score else 0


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
    if sweep.bits_set > BITS * 7 // 8:  # after some 1,600 places
        memset(sweep.tried, 0, BITS // 8)
        sweep.bits_set = 1
    sweep.tried[bit >> 6] |= mask
    sweep.bits_set += 1
    return BITS / (BITS + 1.0 - sweep.bits_set)


@cython.cfunc
@cython.nogil
def is_tracing(sweep: cython.pointer[Sweep], hops: cython.int) -> cython.bint:
    """Whether small hop limits are climbing, a few probes at each, as in a traceroute."""
    climbs: cython.bint = sweep.hops < hops <= sweep.hops + 2 or (hops <= 2 and hops < sweep.hops)
    if climbs:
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
def is_probe(flow: cython.pointer[Flow], subject: cython.pointer[Subject]) -> cython.bint:
    """A few small packets, which are not the late or one-sided answers of a server."""
    packets: cython.int = min(flow.sent[flow.client].packets, PROBE_PACKETS + 1)
    largest: cython.int = flow.sent[flow.client].largest
    from_a_service: cython.bint = subject.port >= 1024 and (
        services.service_at(subject.client_port).traits & services.AMPLIFIES != 0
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
def is_late(flow: cython.pointer[Flow], subject: cython.pointer[Subject]) -> cython.bint:
    """Whether it may be an answer to a socket that has gone. Those fail on port after port."""
    if subject.port < EPHEMERAL_PORTS:
        return False
    if flow.tuple.protocol == wire.IP_TCP:
        return flow.conversation.first_flags & (wire.TCP_SYN | wire.TCP_ACK) == wire.TCP_ACK
    return flow.sent[flow.client].bytes > 0
