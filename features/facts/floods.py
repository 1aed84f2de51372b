# cython: legacy_implicit_noexcept=True
"""The facts of a flood: a volume that could hurt, or handshakes and connections left hanging.

Each harmful flow adds to three loads: its source's on its target, the crowd's on that target, and
that on the target's prefix. Ordinary answered traffic adds nothing, so a bystander is in none.
A source that makes a good part of the crowd's load is an incident of its own, and is taken out
of the crowd's; likewise a target and its prefix. Clients that have shaken hands and those that
may be forged are two crowds.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.context import predicates
from cython.cimports.nidsd.features.facts import services, structs
from cython.cimports.nidsd.features.facts.floods import Harm, Load
from cython.cimports.nidsd.features.facts.structs import Facts, Recent, Subject, standing_of
from cython.cimports.nidsd.features.facts.trackers import (
    Trackers,
    fading,
    prefetch_bucket,
    prefetch_item,
)
from cython.cimports.nidsd.features.flows.structs import OFFERED, Conversation, Flow
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets import wire

TRACKERS = 65_536
MEMORY = cython.declare(cython.float, 5)  # seconds
# How many from one source make a flood, at once or every five seconds.
HALF_OPEN_FLOWS = cython.declare(cython.float, 40)
UNANSWERED_FLOWS = cython.declare(cython.float, 600)
REFUSED_FLOWS = cython.declare(cython.float, 1500)  # a refusal costs the target little
ANSWERED_FLOWS = cython.declare(cython.float, 1000)
ALIKE_FLOWS = cython.declare(cython.float, 120)  # the same request to a web port, answered
ANSWERED_AND_HELD_FLOWS = cython.declare(cython.float, 75)
STARVED_OBSERVATIONS = cython.declare(cython.float, 10)
REQUESTS = cython.declare(cython.float, 10_000)  # within connections to a web port
LOOSE_PACKETS = cython.declare(cython.float, 2500)
REFLECTED_PACKETS = cython.declare(cython.float, 500)
REFLECTED_BYTES = cython.declare(cython.float, 200_000)
# Packets a second in a one-way flow. The first would fill 100 Mbit/s; video stays below it.
LARGE_STREAM_RATE = cython.declare(cython.float, 8000)
SMALL_STREAM_RATE = cython.declare(cython.float, 2000)  # of under 100 bytes
NOTABLE_STREAM_RATE = cython.declare(cython.float, 500)
STREAM_PACKETS = cython.declare(cython.float, 40_000)  # from a crowd, less its factor
# Open connections of one source to one service.
MANY_STARVED = cython.declare(cython.float, 40)
MANY_HELD = cython.declare(cython.float, 100)
BRISK_FLOWS = cython.declare(cython.float, 40)  # in 2 s: twenty a second
REQUEST_BYTES = cython.declare(cython.int, 16_000)  # a client that has sent more is uploading

CROWD = cython.declare(cython.float, 3.4)  # times one source's load
OWN_SHARE = cython.declare(cython.float, 0.3)  # so up to three equal sources are each their own


@cython.final
@cython.cclass
class Floods:
    """The loads of every source, target and prefix."""

    def __init__(self) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Load))

    def prefetch(self, subject: cython.pointer[Subject]) -> cython.void:
        prefetch_bucket(self.trackers, subject.source ^ subject.target)
        prefetch_bucket(self.trackers, scramble(subject.target))
        prefetch_bucket(self.trackers, subject.prefix)

    def prefetch_loads(self, subject: cython.pointer[Subject]) -> cython.void:
        prefetch_item(self.trackers, subject.source ^ subject.target, True)
        prefetch_item(self.trackers, scramble(subject.target), True)
        prefetch_item(self.trackers, subject.prefix, True)

    def count(
        self,
        flow: cython.pointer[Flow],
        subject: cython.pointer[Subject],
        recent: cython.pointer[Recent],
        facts: cython.pointer[Facts],
    ) -> cython.void:
        harm: Harm = harm_of(flow, subject, recent)
        if not harm.pattern:
            return
        is_proven: cython.bint = predicates.is_proven(flow)
        pair_key: uint64_t = subject.source ^ subject.target
        crowd_key: uint64_t = scramble(subject.target + is_proven)
        # Copies, since one claim may displace another.
        pair: Load = self.load(pair_key, subject.now)[0]
        crowd: Load = self.load(crowd_key, subject.now)[0]
        prefix: Load = self.load(subject.prefix, subject.now)[0]

        pair.load += harm.weight
        if not pair.is_own:
            pass_up(cython.address(pair), cython.address(crowd), harm.shared / CROWD, subject)
            peers: cython.float = crowd.from_home if subject.is_home else crowd.load
            if pair.load >= 1 and pair.passed_up >= OWN_SHARE * peers:
                split_off(cython.address(pair), cython.address(crowd), subject)
                split_off(cython.address(crowd), cython.address(prefix), subject)
                crowd.is_own = crowd.load >= 1
        if not pair.is_own and not crowd.is_own and not is_proven:
            # The Internet's scanners leave a few handshakes half open on every address.
            counts: cython.bint = harm.is_volume or crowd.load >= 0.25
            part: cython.float = harm.shared / CROWD / CROWD * counts
            pass_up(cython.address(crowd), cython.address(prefix), part, subject)
        if crowd.load >= 1 and (prefix.load < 0.5 or crowd.passed_up >= OWN_SHARE * prefix.load):
            split_off(cython.address(crowd), cython.address(prefix), subject)

        self.pair, self.crowd, self.prefix = pair.load, crowd.load, prefix.load
        facts.pattern, facts.key, facts.strength = harm.pattern, pair_key, pair.load
        is_large_part: cython.bint = pair.passed_up >= OWN_SHARE * crowd.load
        if not pair.is_own and not is_large_part:
            facts.key, facts.strength, facts.by_target = crowd_key, crowd.load, True
        is_large_part = crowd.passed_up >= OWN_SHARE * prefix.load
        if not (pair.is_own or crowd.is_own or is_large_part or is_proven) and prefix.load >= 0.5:
            facts.key, facts.strength, facts.by_target = subject.prefix, prefix.load, True
        facts.standing = standing_of(facts.strength)
        if harm.pattern == structs.STREAM and harm.weight:
            facts.standing = max(facts.standing, structs.NEAR)
        store(self.trackers, pair_key, cython.address(pair))
        store(self.trackers, crowd_key, cython.address(crowd))
        store(self.trackers, subject.prefix, cython.address(prefix))

    def count_probe(
        self, subject: cython.pointer[Subject], facts: cython.pointer[Facts]
    ) -> cython.void:
        """Each bot of a flood that is spread over hosts or ports looks like a scanner."""
        own_key: uint64_t = subject.source ^ subject.prefix
        own: Load = self.load(own_key, subject.now)[0]
        crowd_key: uint64_t = scramble(subject.target)
        crowd: Load = self.load(crowd_key, subject.now)[0]
        prefix: Load = self.load(subject.prefix, subject.now)[0]
        own.load += 1 / UNANSWERED_FLOWS
        if not own.is_own:
            part: cython.float = 1 / UNANSWERED_FLOWS / CROWD / CROWD
            pass_up(cython.address(own), cython.address(prefix), part, subject)
            crowd.load += part * CROWD
            crowd.from_home += part * CROWD * subject.is_home
            crowd.passed_up += part
            peers: cython.float = max(prefix.load, crowd.load / CROWD)
            if subject.is_home:
                peers = max(prefix.from_home, crowd.from_home / CROWD)
            if own.passed_up < OWN_SHARE * peers and peers >= 0.5:
                facts.pattern, facts.key, facts.by_target = structs.UNANSWERED, subject.prefix, True
                facts.strength = prefix.load
                # Bots that have flooded other hosts before are still this target's one crowd.
                if crowd.is_own or crowd.passed_up >= OWN_SHARE * prefix.load:
                    facts.key, facts.strength = crowd_key, crowd.load
                facts.standing = standing_of(facts.strength)
            elif own.passed_up >= OWN_SHARE * peers and own.load >= 0.5:
                split_off(cython.address(own), cython.address(prefix), subject)
        self.prefix = prefix.load
        store(self.trackers, own_key, cython.address(own))
        store(self.trackers, crowd_key, cython.address(crowd))
        store(self.trackers, subject.prefix, cython.address(prefix))

    def load(self, key: uint64_t, now: int64_t) -> cython.pointer[Load]:
        load: cython.pointer[Load] = cython.cast(
            cython.pointer[Load], self.trackers.claim(key, now)
        )
        left: cython.float = fading(now - load.time, MEMORY)
        load.load *= left
        load.from_home *= left
        load.passed_up *= left
        load.is_own &= load.load >= 0.25
        load.time = now
        return load


@cython.cfunc
@cython.inline
@cython.nogil
def store(trackers: Trackers, key: uint64_t, load: cython.pointer[Load]) -> cython.void:
    place: cython.pointer[Load] = cython.cast(cython.pointer[Load], trackers.claim(key, load.time))
    place[0] = load[0]
    if load.load > 0.05:
        trackers.keep(place, load.time, 4 * MEMORY)


@cython.cfunc
@cython.inline
@cython.nogil
def pass_up(
    child: cython.pointer[Load],
    parent: cython.pointer[Load],
    weight: cython.float,
    subject: cython.pointer[Subject],
) -> cython.void:
    child.passed_up += weight
    parent.load += weight
    parent.from_home += weight * subject.is_home


@cython.cfunc
@cython.inline
@cython.nogil
def split_off(
    child: cython.pointer[Load], parent: cython.pointer[Load], subject: cython.pointer[Subject]
) -> cython.void:
    parent.load = max(parent.load - child.passed_up, 0)
    parent.from_home = max(parent.from_home - child.passed_up * subject.is_home, 0)
    child.passed_up, child.is_own = 0, True


@cython.cfunc
@cython.nogil
def harm_of(
    flow: cython.pointer[Flow], subject: cython.pointer[Subject], recent: cython.pointer[Recent]
) -> Harm:
    talk: cython.pointer[Conversation] = cython.address(flow.conversation)
    is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
    is_failed: cython.bint = predicates.has_failed(flow)
    packets: cython.float = talk.peer[0].loose - flow.observed.loose
    if is_tcp and not is_failed and (talk.turns or packets <= 100):
        return harm_of_connection(flow, subject, recent)
    if is_tcp or predicates.is_icmp(flow):
        if packets > 100:
            return plain(packets / LOOSE_PACKETS, structs.PACKETS)
    elif is_failed and is_reflected(subject):
        size: cython.float = flow.sent[flow.client].bytes - flow.observed.bytes
        weight: cython.float = max(packets / REFLECTED_PACKETS, size / REFLECTED_BYTES)
        if packets / max(age_since(flow, subject), 1) < NOTABLE_STREAM_RATE:
            # One reflector, or one server heard in one direction, is never a flood.
            return Harm(subject.is_first / UNANSWERED_FLOWS, min(weight, 0.1), structs.REFLECTED, 1)
    if not is_tcp and is_failed and packets > 10:
        return harm_of_stream(flow, packets / max(age_since(flow, subject), 1), packets)
    if not subject.is_first:
        return plain(0, structs.NO_PATTERN)
    if not is_failed:
        return harm_of_request(recent, ANSWERED_FLOWS)
    if (talk.handshake == OFFERED and not flow.client) or talk.bare_syn:
        is_answer: cython.bint = predicates.begins_with_answer(flow)
        if not is_answer:
            return Harm(1 / HALF_OPEN_FLOWS, 1 / HALF_OPEN_FLOWS, structs.HALF_OPEN, False)
    if predicates.begins_with_answer(flow):
        return plain(packets / UNANSWERED_FLOWS, structs.REFLECTED)
    is_refused: cython.bint = talk.peer[1].closed & wire.TCP_RST != 0 and talk.handshake > 0
    return plain(1 / (REFUSED_FLOWS if is_refused else UNANSWERED_FLOWS), structs.UNANSWERED)


@cython.cfunc
@cython.nogil
def harm_of_connection(
    flow: cython.pointer[Flow], subject: cython.pointer[Subject], recent: cython.pointer[Recent]
) -> Harm:
    talk: cython.pointer[Conversation] = cython.address(flow.conversation)
    is_open: cython.bint = predicates.is_proven(flow) and not talk.closer
    is_unfinished: cython.bint = not talk.speaker and subject.now - flow.start > 2 * SECOND
    is_starved: cython.bint = talk.window_shut or is_unfinished or not talk.peer[1].bytes
    is_starved &= is_open and talk.peer[0].bytes <= REQUEST_BYTES
    if is_starved and recent.channel_open >= MANY_STARVED:
        return plain(1 / STARVED_OBSERVATIONS, structs.HELD)
    if is_starved and recent.channel_open >= MANY_STARVED / 8:
        return Harm(0, 1 / HALF_OPEN_FLOWS, structs.HELD, False)
    requests: cython.float = (min(talk.turns, 0xFFFF) - flow.observed.turns) // 2
    if requests > 20 and services.service_at(subject.port).traits & services.WEB:
        return plain(
            requests / REQUESTS / max(age_since(flow, subject) / MEMORY, 1), structs.REQUESTS
        )
    if not subject.is_first or not flow.syn:
        return plain(0, structs.NO_PATTERN)
    if is_open and recent.channel_open >= MANY_HELD:
        return plain(1 / ANSWERED_AND_HELD_FLOWS, structs.REQUESTS)
    is_web: cython.bint = services.service_at(subject.port).traits & services.WEB != 0
    return harm_of_request(
        recent, ALIKE_FLOWS if is_web and recent.channel_alike > 0.8 else ANSWERED_FLOWS
    )


@cython.cfunc
@cython.nogil
def harm_of_request(recent: cython.pointer[Recent], flood: cython.float) -> Harm:
    """A crowd of clients that each ask now and then is a busy day."""
    if recent.channel_burst < BRISK_FLOWS:
        return plain(0, structs.NO_PATTERN)
    return plain(1 / flood, structs.REQUESTS)


@cython.cfunc
@cython.nogil
def harm_of_stream(flow: cython.pointer[Flow], rate: cython.float, packets: cython.float) -> Harm:
    sent = flow.sent[flow.client]
    is_small: cython.bint = sent.bytes < 100 * cython.cast(uint64_t, sent.packets)
    if rate >= (SMALL_STREAM_RATE if is_small else LARGE_STREAM_RATE):
        return plain(1, structs.PACKETS)
    shared: cython.float = min(packets, rate * MEMORY) / STREAM_PACKETS
    return Harm(0.01 * (rate >= NOTABLE_STREAM_RATE), shared, structs.STREAM, True)


@cython.cfunc
@cython.inline
@cython.nogil
def plain(weight: cython.float, pattern: cython.int) -> Harm:
    return Harm(weight, weight, pattern, True)


@cython.cfunc
@cython.inline
@cython.nogil
def age_since(flow: cython.pointer[Flow], subject: cython.pointer[Subject]) -> cython.float:
    """Seconds since the flow's last observation."""
    return cython.cast(cython.float, subject.now - flow.start - flow.observed.time) / SECOND


@cython.cfunc
@cython.inline
@cython.nogil
def is_reflected(subject: cython.pointer[Subject]) -> cython.bint:
    """From a service's port, and not to the same one, as discovery and time protocols send."""
    from_a_service: cython.bint = (
        services.service_at(subject.client_port).traits & services.AMPLIFIES
    )
    return from_a_service != 0 and subject.client_port != subject.port
