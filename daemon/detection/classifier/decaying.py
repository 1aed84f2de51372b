# cython: legacy_implicit_noexcept=True
"""Decaying counts of votes, one for each incident that is open or may become so.

A full bucket gives up its lightest counter, so a crowd of single votes from spoofed hosts
displaces itself and not a host that votes again and again. The votes themselves lie in one
journal, from which an incident takes those that led to it.
"""

import cython
from cython.cimports.libc.math import expf
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.classifier.decaying import DecayingCounter, Entry
from cython.cimports.nidsd.daemon.detection.classifier.totals import IncidentTotals
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote
from cython.cimports.nidsd.features.facts import structs
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets.batches import same_host

BUCKETS = cython.declare(cython.int, 8192)
WAYS = cython.declare(cython.int, 8)
JOURNAL_SIZE = cython.declare(cython.int, 32768)
TELLING_STRENGTH = cython.declare(cython.float, 0.15)  # below it, an attack's flow is like any
SHARE_VOTES = cython.declare(cython.float, 8)  # the latest, over which agreement is averaged
REMEMBERED_WINDOWS = cython.declare(cython.int, 3)  # an older vote has decayed to 5%


@cython.cfunc
@cython.nogil
def weight_at(counter: cython.pointer[DecayingCounter], now: int64_t) -> cython.float:
    return counter.weight * expf((counter.time - now) / counter.window) if counter.weight else 0


@cython.final
@cython.cclass
class DecayingCounters:
    """A fixed number of decaying counts of votes, each known by its key's hash."""

    def __init__(self) -> None:
        counters: Block = Block(BUCKETS * WAYS * cython.sizeof(DecayingCounter))
        journal: Block = Block(JOURNAL_SIZE * cython.sizeof(Entry))
        self.blocks = [counters, journal]
        self.counters = cython.cast(cython.pointer[DecayingCounter], counters.start)
        self.journal = cython.cast(cython.pointer[Entry], journal.start)
        self.serial = 0

    def find(self, key: uint64_t) -> cython.pointer[DecayingCounter]:
        bucket: cython.pointer[DecayingCounter] = self.counters + key % BUCKETS * WAYS
        way: cython.int
        for way in range(WAYS):
            if bucket[way].key == key:
                return bucket + way
        return cython.NULL

    def add(
        self, key: uint64_t, window: cython.float, now: int64_t
    ) -> cython.pointer[DecayingCounter]:
        """NULL if every counter of the bucket has an open incident."""
        bucket: cython.pointer[DecayingCounter] = self.counters + key % BUCKETS * WAYS
        chosen: cython.pointer[DecayingCounter] = cython.NULL
        lightest: cython.float = 0
        way: cython.int
        for way in range(WAYS):
            weight: cython.float = weight_at(bucket + way, now)
            if not bucket[way].incident and (chosen == cython.NULL or weight < lightest):
                chosen, lightest = bucket + way, weight
        if chosen:
            chosen[0] = DecayingCounter(key, now, 0, 0, 0, 0, window, 0, 0, 0)
        return chosen

    def cast(
        self,
        counter: cython.pointer[DecayingCounter],
        vote: cython.pointer[Vote],
        agrees: cython.bint,
        now: int64_t,
    ) -> cython.void:
        """`agrees` is whether the model found the flow an attack."""
        if not counter.incident:
            self.serial += 1
            self.journal[self.serial % JOURNAL_SIZE] = Entry(vote[0], now, counter.newest)
            counter.newest = self.serial
        left: cython.float = expf((counter.time - now) / counter.window)
        # With facts, a flow that goes on is news again.
        weight: cython.float = max(vote.facts.tries, 1) if vote.facts.pattern else vote.first
        counter.weight = counter.weight * left + weight
        counter.votes = counter.votes * left + weight * agrees
        if vote.facts.strength >= TELLING_STRENGTH:
            counter.share += (agrees - counter.share) * min(weight / SHARE_VOTES, 1)
        counter.time = now

    def promote(
        self,
        counter: cython.pointer[DecayingCounter],
        incidents: IncidentTotals,
        number: cython.int,
    ) -> cython.void:
        """Make the counter an incident, which starts with its recent votes of the same kind."""
        incidents.clear(number)
        serial: uint64_t = counter.newest
        newest: cython.pointer[Entry] = self.journal + serial % JOURNAL_SIZE
        while serial and self.serial - serial < cython.cast(uint64_t, JOURNAL_SIZE):
            entry: cython.pointer[Entry] = self.journal + serial % JOURNAL_SIZE
            if counter.time - entry.time > REMEMBERED_WINDOWS * counter.window:
                break
            if is_akin(cython.address(entry.vote), cython.address(newest.vote)):
                entry.vote.facts.pattern = newest.vote.facts.pattern
                incidents.add(number, cython.address(entry.vote), counter.time)
            serial = entry.previous
        counter.incident = number + 1
        counter.newest = 0


@cython.cfunc
@cython.nogil
def is_akin(earlier: cython.pointer[Vote], latest: cython.pointer[Vote]) -> cython.bint:
    """A scanner's or a guesser's ordinary failures elsewhere are no part of its attack."""
    pattern: cython.int = latest.facts.pattern
    same_server: cython.bint = same_host(
        cython.address(earlier.server), cython.address(latest.server)
    )
    same_port: cython.bint = (
        earlier.server_port == latest.server_port and earlier.protocol == latest.protocol
    )
    if pattern == structs.SUBNET:
        return earlier.server.address.low >> 8 == latest.server.address.low >> 8
    if pattern in (structs.HOSTS, structs.ARP):
        return same_port
    if pattern == structs.LOGINS:
        return same_server and same_port
    return same_server or pattern != structs.PORTS
