# cython: legacy_implicit_noexcept=True
"""The running totals of each open incident, in 26 KiB however large the attack."""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.daemon.detection.classifier import sketches
from cython.cimports.nidsd.daemon.detection.classifier.totals import Example, Totals
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets.batches import Host, hash_host

from nidsd.daemon.detection.events import Evidence
from nidsd.features.addresses import address_of
from nidsd.features.flow_key import FlowKey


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

    def add(self, number: cython.int, vote: cython.pointer[Vote], now: int64_t) -> cython.void:
        totals: cython.pointer[Totals] = self.items + number
        totals.start = min(totals.start, vote.start) if totals.packets else vote.start
        totals.last = max(totals.last, vote.last)
        totals.voted = now
        totals.packets += vote.packets
        totals.bytes += vote.bytes
        totals.flows += vote.first
        totals.accepted += vote.first and vote.accepted
        totals.scores += vote.score * vote.first
        source: cython.pointer[Host] = cython.address(vote.client)
        target: cython.pointer[Host] = cython.address(vote.server)
        sketches.add_distinct(cython.address(totals.sources), hash_host(self.seed, source))
        sketches.add_distinct(cython.address(totals.targets), hash_host(self.seed, target))
        sketches.add_weight(cython.address(totals.top_targets), target, vote.packets)
        add_number(cython.address(totals.top_classes), vote.attack, vote.packets)
        has_ports: cython.bint = vote.client_port != 0 or vote.server_port != 0
        if has_ports:
            add_port(totals, vote)
        weight: uint64_t
        weight = sketches.add_weight(cython.address(totals.top_sources), source, vote.packets)
        example: cython.pointer[Example] = cython.address(totals.examples[has_ports])
        example.votes += 1
        if weight > example.weight:
            example.weight = weight
            example.vote = vote[0]

    def commonest_class(self, number: cython.int) -> int:
        return ranking(cython.address(self.slot(number).top_classes))[0][0][2]

    def slot(self, number: cython.int) -> cython.pointer[Totals]:
        if not 0 <= number < self.capacity:
            raise IndexError(number)
        return self.items + number

    def evidence(self, number: cython.int) -> Evidence:
        totals: cython.pointer[Totals] = self.slot(number)
        sources = ranking(cython.address(totals.top_sources))
        targets = ranking(cython.address(totals.top_targets))
        ports = ranking(cython.address(totals.top_ports))
        # Ports say more, and a flood's stray fragments and error messages have none.
        has_ports: cython.bint = 20 * totals.examples[1].votes > totals.examples[0].votes
        example: cython.pointer[Vote] = cython.address(totals.examples[has_ports].vote)
        flows: uint64_t = totals.flows or 1
        return Evidence(
            start=totals.start,
            last=totals.last,
            voted=totals.voted,
            flows=flows,
            accepted=totals.accepted,
            packets=totals.packets,
            payload_bytes=totals.bytes,
            score=totals.scores / totals.flows if totals.flows else example.score,
            example=key_of(example),
            # An estimate must not claim more hosts than there were flows.
            sources=min(sketches.distinct_count(cython.address(totals.sources)), flows),
            targets=min(sketches.distinct_count(cython.address(totals.targets)), flows),
            ports=totals.port_count,
            top_sources=tuple([(address_of(*key), count) for key, count in sources]),
            top_targets=tuple([(address_of(*key), count) for key, count in targets]),
            top_ports=tuple([(key[2], count) for key, count in ports]),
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
    add_number(cython.address(totals.top_ports), vote.server_port, vote.packets)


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
    )
