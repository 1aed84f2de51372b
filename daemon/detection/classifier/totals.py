# cython: legacy_implicit_noexcept=True
"""The running totals of each open incident, in 32 KiB however large the attack."""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.daemon.detection.classifier import sketches
from cython.cimports.nidsd.daemon.detection.classifier.totals import (
    MAX_OPEN_PORTS,
    Example,
    Senders,
    Span,
    Totals,
)
from cython.cimports.nidsd.daemon.detection.classifier.votes import ACCEPTED, REFUSED, Vote
from cython.cimports.nidsd.features.facts.trackers import quiet_time
from cython.cimports.nidsd.features.flows.senders import is_own_device
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets.batches import Host, hash_host

from nidsd.daemon.detection.classifier.votes_in_words import Votes
from nidsd.daemon.findings.detection import Evidence
from nidsd.features.addresses import address_of, network_around
from nidsd.features.facts.patterns import Pattern
from nidsd.features.flow_key import FlowKey

# Sources, with under two flows each, from which on they are taken to be forged.
FORGED_SOURCES = cython.declare(uint64_t, 100)
# Votes without ports for each one with, from which on the example has none, as in a ping flood.
PORTLESS_VOTES = cython.declare(uint64_t, 20)


@cython.final
@cython.cclass
class IncidentTotals:
    """A fixed number of slots, each with the sums and sketches of one incident."""

    def __init__(self, capacity: int, seed: int) -> None:
        self.block = Block(capacity * cython.sizeof(Totals))
        self.items = cython.cast(cython.pointer[Totals], self.block.start)
        self.capacity = capacity
        self.seed = seed

    def clear(self, number: cython.int) -> cython.void:
        memset(self.items + number, 0, cython.sizeof(Totals))
        self.items[number].members.seed = self.seed

    def add(self, number: cython.int, vote: cython.pointer[Vote], now: int64_t) -> cython.void:
        totals: cython.pointer[Totals] = self.items + number
        totals.start = min(totals.start, vote.start) if totals.votes else vote.start
        totals.last = max(totals.last, vote.last)
        totals.voted = now
        totals.votes += 1
        totals.packets += vote.packets
        totals.bytes += vote.bytes
        totals.received = max(totals.received, vote.received)
        totals.flows += vote.first
        totals.outcomes[vote.outcome] += vote.first
        totals.verified += vote.first and vote.verified
        totals.tries += vote.facts.tries
        totals.patterns[vote.facts.pattern] += 1
        totals.strength = max(totals.strength, vote.facts.strength)
        totals.scores += vote.score
        source: cython.pointer[Host] = cython.address(vote.client)
        target: cython.pointer[Host] = cython.address(vote.server)
        widen(cython.address(totals.source_span), source)
        widen(cython.address(totals.target_span), target)
        sketches.add_distinct(cython.address(totals.sources), hash_host(self.seed, source))
        sketches.add_distinct(cython.address(totals.targets), hash_host(self.seed, target))
        if not vote.packets and totals.votes > 1:
            return
        packets: uint64_t = max(vote.packets, 1)  # so that there is an example
        sketches.add_weight(cython.address(totals.top_targets), target, packets)
        add_number(cython.address(totals.top_classes), vote.attack, packets)
        if vote.client_port or vote.server_port:
            add_port(totals, vote)
        weight: uint64_t = sketches.add_weight(cython.address(totals.top_sources), source, packets)
        side: cython.int = vote.facts.is_home + is_own_device(vote.mac)
        add_example(cython.address(totals.senders[side]), vote, weight)

    def voted(self, number: cython.int) -> tuple[int, int, int]:
        """The time of the latest vote, the votes so far, and the quiet time of a slow attack."""
        totals: cython.pointer[Totals] = self.slot(number)
        return totals.voted, totals.votes, quiet_time(totals.last - totals.start, totals.flows)

    def example(self, number: cython.int) -> FlowKey:
        return key_of(example_of(self.slot(number)))

    def commonest_class(self, number: cython.int) -> int:
        return ranking(cython.address(self.slot(number).top_classes))[0][0][2]

    def slot(self, number: cython.int) -> cython.pointer[Totals]:
        if not 0 <= number < self.capacity:
            raise IndexError(number)
        return self.items + number

    def votes(self, number: cython.int) -> Votes:
        totals: cython.pointer[Totals] = self.slot(number)
        sources = ranking(cython.address(totals.top_sources))
        targets = ranking(cython.address(totals.top_targets))
        ports = ranking(cython.address(totals.top_ports))
        example: cython.pointer[Vote] = example_of(totals)
        flows: uint64_t = totals.flows or 1
        patterns = list(totals.patterns)
        is_one_source: cython.bint = not totals.source_span.differing.high and (
            example.client.version == 6 or not totals.source_span.differing.low
        )
        counts = Evidence(
            start=totals.start,
            last=totals.last,
            flows=flows,
            accepted=totals.outcomes[cython.cast(cython.int, ACCEPTED)],
            refused=totals.outcomes[cython.cast(cython.int, REFUSED)],
            packets=totals.packets,
            payload_bytes=totals.bytes,
            example=key_of(example),
            verified=bool(totals.verified if is_one_source else example.verified),
            source_network=network_of(cython.address(totals.source_span)),
            target_network=network_of(cython.address(totals.target_span)),
            # An estimate must not claim more hosts than there were flows.
            sources=min(sketches.distinct_count(cython.address(totals.sources)), flows),
            targets=min(sketches.distinct_count(cython.address(totals.targets)), flows),
            ports=totals.port_count,
            top_sources=tuple([(address_of(*key), count) for key, count in sources]),
            top_targets=tuple([(address_of(*key), count) for key, count in targets]),
            top_ports=tuple([(key[2], count) for key, count in ports]),
        )
        score, pattern = (
            totals.scores / max(totals.votes, 1),
            Pattern(patterns.index(max(patterns))),
        )
        open_ports = sorted([totals.open_ports[at] for at in range(totals.open_count)])
        return Votes(
            counts, score, pattern, totals.strength, totals.tries, totals.received, open_ports
        )


@cython.cfunc
@cython.nogil
def add_number(
    top: cython.pointer[sketches.TopK], number: cython.int, weight: uint64_t
) -> cython.void:
    key = cython.declare(Host)
    key.version = key.address.high = 0
    key.address.low = number
    sketches.add_weight(top, cython.address(key), weight)


@cython.cfunc
@cython.nogil
def add_port(totals: cython.pointer[Totals], vote: cython.pointer[Vote]) -> cython.void:
    bit: uint64_t = cython.cast(uint64_t, 1) << vote.server_port % 64
    totals.port_count += not totals.ports[vote.server_port // 64] & bit
    totals.ports[vote.server_port // 64] |= bit
    add_number(cython.address(totals.top_ports), vote.server_port, max(vote.packets, 1))
    if vote.outcome != ACCEPTED or totals.open_count == MAX_OPEN_PORTS:
        return
    at: cython.int
    for at in range(totals.open_count):
        if totals.open_ports[at] == vote.server_port:
            return
    totals.open_ports[totals.open_count] = vote.server_port
    totals.open_count += 1


@cython.cfunc
@cython.nogil
def add_example(
    senders: cython.pointer[Senders], vote: cython.pointer[Vote], weight: uint64_t
) -> cython.void:
    """`weight` is what the vote's source is certain to have sent."""
    senders.packets += max(vote.packets, 1)
    has_ports: cython.bint = vote.client_port != 0 or vote.server_port != 0
    example: cython.pointer[Example] = cython.address(senders.heaviest[has_ports])
    example.votes += 1
    if weight > example.weight:
        example.weight, example.vote = weight, vote[0]
    if weight == vote.packets and has_ports:
        senders.newest.votes += 1
        senders.newest.vote = vote[0]


@cython.cfunc
@cython.nogil
def example_of(totals: cython.pointer[Totals]) -> cython.pointer[Vote]:
    """A flow from those that sent most, so that no bystander gives the direction or is blamed."""
    side: cython.int = 1 + (totals.senders[2].packets >= totals.senders[1].packets)
    side *= totals.senders[1].packets + totals.senders[2].packets > totals.senders[0].packets
    senders: cython.pointer[Senders] = cython.address(totals.senders[side])
    # Among forged sources, each seen once, the heaviest is a real client that is retrying.
    sources: uint64_t = sketches.distinct_count(cython.address(totals.sources))
    if sources > FORGED_SOURCES and 2 * sources > totals.flows and senders.newest.votes:
        return cython.address(senders.newest.vote)
    # Ports say more, and a flood's stray fragments and error messages have none.
    has_ports: cython.bint = PORTLESS_VOTES * senders.heaviest[1].votes > senders.heaviest[0].votes
    return cython.address(senders.heaviest[has_ports].vote)


@cython.cfunc
@cython.inline
@cython.nogil
def widen(span: cython.pointer[Span], host: cython.pointer[Host]) -> cython.void:
    if not span.first.version:
        span.first = host[0]
    span.is_mixed |= host.version != span.first.version
    span.differing.high |= host.address.high ^ span.first.address.high
    span.differing.low |= host.address.low ^ span.first.address.low


@cython.cfunc
def network_of(span: cython.pointer[Span]) -> Any:
    if span.is_mixed:
        return None
    host_bits = (int(span.differing.high) << 64 | int(span.differing.low)).bit_length()
    first: Host = span.first
    return network_around(first.version, first.address.high, first.address.low, host_bits)


@cython.cfunc
def ranking(top: cython.pointer[sketches.TopK]) -> list[tuple[tuple[int, ...], int]]:
    """Keys with their certain weights, the heaviest first."""
    ranked = []
    for at in range(sketches.TOP_K):
        place: sketches.TopEntry = top.places[at]
        if place.count:
            key = (place.key.version, place.key.address.high, place.key.address.low)
            certain: int = place.count - place.inherited
            ranked.append((-certain, key))
    return [(key, -weight) for weight, key in sorted(ranked)]


@cython.cfunc
def key_of(vote: cython.pointer[Vote]) -> FlowKey:
    ends = [vote.outer.address[end] for end in range(2 if vote.outer.version else 0)]
    return FlowKey(
        address_of(vote.client.version, vote.client.address.high, vote.client.address.low),
        vote.client_port,
        address_of(vote.server.version, vote.server.address.high, vote.server.address.low),
        vote.server_port,
        vote.protocol,
        vote.icmp_type,
        vote.icmp_code,
        vote.interface,
        tuple([address_of(vote.outer.version, end["high"], end["low"]) for end in ends]),
        vote.mac,
        vote.hash,
    )
