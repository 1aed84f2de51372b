# cython: legacy_implicit_noexcept=True
"""Decaying counts of votes, one for each incident that is open or may become so.

A full bucket gives up its lightest counter, so a crowd of single votes from spoofed hosts
displaces itself and not a host that votes again and again. The votes themselves lie in the
journal.
"""

import cython
from cython.cimports.libc.math import expf
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.classifier.decaying import DecayingCounter
from cython.cimports.nidsd.daemon.detection.classifier.journal import Journal
from cython.cimports.nidsd.daemon.detection.classifier.membership import (
    JOINS,
    RESUMES,
    WAITS,
    Decision,
    decide,
    gain_of,
    is_of_flood,
    is_probe_or_try,
)
from cython.cimports.nidsd.daemon.detection.classifier.totals import IncidentTotals
from cython.cimports.nidsd.daemon.detection.classifier.votes import ALERT, Vote
from cython.cimports.nidsd.features.native.memory import Block

BUCKETS = cython.declare(cython.int, 8192)
WAYS = cython.declare(cython.int, 8)
TELLING_STRENGTH = cython.declare(cython.float, 0.15)  # below it, an attack's flow is like any
SHARE_VOTES = cython.declare(cython.float, 8)  # the latest, over which agreement is averaged


@cython.cfunc
@cython.nogil
def weight_at(counter: cython.pointer[DecayingCounter], now: int64_t) -> cython.float:
    return counter.weight * expf((counter.time - now) / counter.window) if counter.weight else 0


@cython.final
@cython.cclass
class DecayingCounters:
    """A fixed number of decaying counts of votes, each known by its key's hash."""

    def __init__(self) -> None:
        self.block = Block(BUCKETS * WAYS * cython.sizeof(DecayingCounter))
        self.counters = cython.cast(cython.pointer[DecayingCounter], self.block.start)
        self.journal = Journal()

    def find(self, key: uint64_t) -> cython.pointer[DecayingCounter]:
        bucket: cython.pointer[DecayingCounter] = self.counters + (key >> 1) % BUCKETS * WAYS
        way: cython.int
        for way in range(WAYS):
            if bucket[way].key == key:
                return bucket + way
        return cython.NULL

    def add(
        self, key: uint64_t, window: cython.float, now: int64_t
    ) -> cython.pointer[DecayingCounter]:
        """NULL if every counter of the bucket has an open incident."""
        bucket: cython.pointer[DecayingCounter] = self.counters + (key >> 1) % BUCKETS * WAYS
        chosen: cython.pointer[DecayingCounter] = cython.NULL
        lightest: cython.float = 0
        way: cython.int
        for way in range(WAYS):
            weight: cython.float = weight_at(bucket + way, now)
            if not bucket[way].incident and (chosen == cython.NULL or weight < lightest):
                chosen, lightest = bucket + way, weight
        if chosen:
            chosen[0] = DecayingCounter(key, now, 0, 0, 0, 0, 0, window, 0, 0, 0)
        return chosen

    def cast(
        self,
        counter: cython.pointer[DecayingCounter],
        vote: cython.pointer[Vote],
        agrees: cython.bint,
        now: int64_t,
    ) -> cython.void:
        """`agrees` is whether the model found the flow an attack."""
        left: cython.float = expf((counter.time - now) / counter.window)
        # With facts, a flow that goes on is news again.
        weight: cython.float = 1 if vote.facts.pattern else vote.first
        if is_probe_or_try(vote):
            weight = gain_of(vote, cython.address(counter.retried))
        counter.weight = counter.weight * left + weight
        counter.votes = counter.votes * left + weight * agrees
        # Tries that nothing suspects yet are only kept as evidence, and are no dissent.
        is_kept: cython.bint = vote.facts.tries > 0 and not vote.facts.standing and not agrees
        if vote.facts.strength >= TELLING_STRENGTH and not is_kept:
            counter.share += (agrees - counter.share) * min(weight / SHARE_VOTES, 1)
        counter.time = now

    def record(
        self,
        counter: cython.pointer[DecayingCounter],
        vote: cython.pointer[Vote],
        incidents: IncidentTotals,
        now: int64_t,
    ) -> cython.void:
        """Add the vote to the counter's incident, or keep it for one that may want it later."""
        number: cython.int = counter.incident - 1
        decision: Decision = WAITS
        if counter.incident:
            decision = decide(cython.address(incidents.items[number].members), vote, now)
        if decision == JOINS:
            incidents.add(number, vote, now)
        waits: cython.bint = decision in (WAITS, RESUMES)
        if waits or (counter.level != ALERT and (decision == JOINS or is_of_flood(vote))):
            counter.newest = self.journal.append(vote, now, counter.newest, waits)
        elif decision == JOINS:
            counter.newest = 0
        if decision == RESUMES:
            self.journal.select(counter.newest, counter.window, True)
            self.journal.replay(incidents, number)

    def promote(
        self,
        counter: cython.pointer[DecayingCounter],
        incidents: IncidentTotals,
        number: cython.int,
    ) -> cython.void:
        """Make the counter an incident, which starts with its votes since the attack's onset."""
        incidents.clear(number)
        self.journal.select(counter.newest, counter.window, False)
        self.journal.replay(incidents, number)
        counter.incident = number + 1

    def escalate(
        self, counter: cython.pointer[DecayingCounter], incidents: IncidentTotals
    ) -> cython.void:
        """Give an alert its lead's totals, unless they hold traffic from before the onset."""
        if self.journal.select(counter.newest, counter.window, False):
            incidents.clear(counter.incident - 1)
        else:
            self.journal.select(counter.newest, counter.window, True)
        if self.journal.count:
            self.journal.replay(incidents, counter.incident - 1)
