# cython: legacy_implicit_noexcept=True
"""The running totals of each open incident, in 26 KiB however large the attack."""

from ipaddress import IPv4Address, IPv6Address

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.daemon.detection import sketches
from cython.cimports.nidsd.daemon.detection.tally import Example, Tally
from cython.cimports.nidsd.daemon.detection.votes import Vote
from cython.cimports.nidsd.features.memory import Block
from cython.cimports.nidsd.features.packets.batches import Host, hash_host

from nidsd.daemon.detection.evidence import Address, Conversation, Evidence


@cython.final
@cython.cclass
class Tallies:
    def __init__(self, capacity: int, seed: int) -> None:
        self.block = Block(capacity * cython.sizeof(Tally))
        self.items = cython.cast(cython.pointer[Tally], self.block.start)
        self.capacity = capacity
        self.seed = seed

    def clear(self, number: cython.int) -> cython.void:
        memset(self.items + number, 0, cython.sizeof(Tally))

    def add(self, number: cython.int, vote: cython.pointer[Vote], now: int64_t) -> cython.void:
        tally: cython.pointer[Tally] = self.items + number
        tally.start = min(tally.start, vote.start) if tally.packets else vote.start
        tally.last = max(tally.last, vote.last)
        tally.voted = now
        tally.packets += vote.packets
        tally.bytes += vote.bytes
        tally.flows += vote.first
        tally.accepted += vote.first and vote.accepted
        tally.scores += vote.score * vote.first
        source: cython.pointer[Host] = cython.address(vote.source)
        target: cython.pointer[Host] = cython.address(vote.target)
        sketches.add_distinct(cython.address(tally.sources), hash_host(self.seed, source))
        sketches.add_distinct(cython.address(tally.targets), hash_host(self.seed, target))
        sketches.add_weight(cython.address(tally.top_targets), target, vote.packets)
        add_number(cython.address(tally.top_classes), vote.attack, vote.packets)
        has_ports: cython.bint = vote.source_port != 0 or vote.target_port != 0
        if has_ports:
            add_port(tally, vote)
        weight: uint64_t
        weight = sketches.add_weight(cython.address(tally.top_sources), source, vote.packets)
        example: cython.pointer[Example] = cython.address(tally.examples[has_ports])
        example.votes += 1
        if weight > example.weight:
            example.weight = weight
            example.vote = vote[0]

    def evidence(self, number: cython.int) -> Evidence:
        if not 0 <= number < self.capacity:
            raise IndexError(number)
        tally: cython.pointer[Tally] = self.items + number
        sources = ranking(cython.address(tally.top_sources))
        targets = ranking(cython.address(tally.top_targets))
        # Ports say more, and a flood's stray fragments and error messages have none.
        has_ports: cython.bint = 20 * tally.examples[1].votes > tally.examples[0].votes
        example: cython.pointer[Vote] = cython.address(tally.examples[has_ports].vote)
        flows: uint64_t = tally.flows or 1
        return Evidence(
            start=tally.start,
            last=tally.last,
            voted=tally.voted,
            flows=flows,
            accepted=tally.accepted,
            packets=tally.packets,
            payload_bytes=tally.bytes,
            score=tally.scores / tally.flows if tally.flows else example.score,
            example=conversation_of(example),
            attack=ranking(cython.address(tally.top_classes))[0][0][2],
            # An estimate must not claim more hosts than there were flows.
            sources=min(sketches.distinct_count(cython.address(tally.sources)), flows),
            targets=min(sketches.distinct_count(cython.address(tally.targets)), flows),
            ports=tally.port_count,
            top_sources=[(address_of(*key), count) for key, count in sources],
            top_targets=[(address_of(*key), count) for key, count in targets],
            top_ports=[(key[2], count) for key, count in ranking(cython.address(tally.top_ports))],
        )


@cython.cfunc
@cython.nogil
def add_number(
    leaders: cython.pointer[sketches.Leaders], number: cython.int, weight: uint64_t
) -> cython.void:
    key = cython.declare(Host)
    key.version = key.address.high = 0
    key.address.low = number
    sketches.add_weight(leaders, cython.address(key), weight)


@cython.cfunc
@cython.nogil
def add_port(tally: cython.pointer[Tally], vote: cython.pointer[Vote]) -> cython.void:
    bit: uint64_t = cython.cast(uint64_t, 1) << vote.target_port % 64
    tally.port_count += not tally.ports[vote.target_port // 64] & bit
    tally.ports[vote.target_port // 64] |= bit
    add_number(cython.address(tally.top_ports), vote.target_port, vote.packets)


@cython.cfunc
def ranking(leaders: cython.pointer[sketches.Leaders]) -> list[tuple[tuple[int, ...], int]]:
    """Keys with their certain weights, the heaviest first."""
    ranked = []
    for at in range(sketches.LEADERS):
        place: sketches.Leader = leaders.places[at]
        if place.count:
            key = (place.key.version, place.key.address.high, place.key.address.low)
            certain: int = place.count - place.inherited
            ranked.append((-certain, key))
    return [(key, -weight) for weight, key in sorted(ranked)]


@cython.cfunc
def conversation_of(vote: cython.pointer[Vote]) -> Conversation:
    ends = [vote.outer.address[end] for end in range(2 if vote.outer.version else 0)]
    return Conversation(
        address_of(vote.source.version, vote.source.address.high, vote.source.address.low),
        vote.source_port,
        address_of(vote.target.version, vote.target.address.high, vote.target.address.low),
        vote.target_port,
        vote.protocol,
        vote.icmp_type,
        vote.icmp_code,
        vote.interface,
        tuple([address_of(vote.outer.version, end["high"], end["low"]) for end in ends]),
    )


def address_of(version: int, high: int, low: int) -> Address:
    return IPv4Address(low) if version == 4 else IPv6Address(high << 64 | low)
