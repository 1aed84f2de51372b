# cython: legacy_implicit_noexcept=True
"""Votes that do not make an incident yet, gathered by family and host.

A full bucket gives up its lightest ballot, so a crowd of single votes from spoofed hosts
displaces itself and not a host that votes again and again. The votes themselves lie in one
journal, from which an incident takes those that led to it.
"""

import cython
from cython.cimports.libc.math import expf
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.ballots import Ballot, Entry
from cython.cimports.nidsd.daemon.detection.tally import Tallies
from cython.cimports.nidsd.daemon.detection.votes import Vote
from cython.cimports.nidsd.features.memory import Block

BUCKETS = cython.declare(cython.int, 8192)
WAYS = cython.declare(cython.int, 8)
JOURNAL_SIZE = cython.declare(cython.int, 32768)
REMEMBERED_WINDOWS = cython.declare(cython.int, 3)  # an older vote has faded to 5%


@cython.cfunc
@cython.nogil
def weight_at(ballot: cython.pointer[Ballot], now: int64_t) -> cython.float:
    return ballot.weight * expf((ballot.time - now) / ballot.window) if ballot.weight else 0


@cython.final
@cython.cclass
class Ballots:
    def __init__(self) -> None:
        ballots: Block = Block(BUCKETS * WAYS * cython.sizeof(Ballot))
        journal: Block = Block(JOURNAL_SIZE * cython.sizeof(Entry))
        self.blocks = [ballots, journal]
        self.ballots = cython.cast(cython.pointer[Ballot], ballots.start)
        self.journal = cython.cast(cython.pointer[Entry], journal.start)
        self.serial = 0

    def find(self, key: uint64_t) -> cython.pointer[Ballot]:
        bucket: cython.pointer[Ballot] = self.ballots + key % BUCKETS * WAYS
        way: cython.int
        for way in range(WAYS):
            if bucket[way].key == key:
                return bucket + way
        return cython.NULL

    def add(self, key: uint64_t, window: cython.float, now: int64_t) -> cython.pointer[Ballot]:
        """NULL if every ballot of the bucket has an open incident."""
        bucket: cython.pointer[Ballot] = self.ballots + key % BUCKETS * WAYS
        chosen: cython.pointer[Ballot] = cython.NULL
        lightest: cython.float = 0
        way: cython.int
        for way in range(WAYS):
            weight: cython.float = weight_at(bucket + way, now)
            if not bucket[way].tally and (chosen == cython.NULL or weight < lightest):
                chosen, lightest = bucket + way, weight
        if chosen:
            chosen[0] = Ballot(key, now, 0, 0, window, 0)
        return chosen

    def cast(
        self, ballot: cython.pointer[Ballot], vote: cython.pointer[Vote], now: int64_t
    ) -> cython.void:
        self.serial += 1
        self.journal[self.serial % JOURNAL_SIZE] = Entry(vote[0], now, ballot.newest)
        ballot.weight = weight_at(ballot, now) + vote.first
        ballot.time = now
        ballot.newest = self.serial

    def hand_over(
        self, ballot: cython.pointer[Ballot], tallies: Tallies, number: cython.int
    ) -> cython.void:
        """Make the ballot an incident, which starts with its recent votes."""
        tallies.clear(number)
        serial: uint64_t = ballot.newest
        while serial and self.serial - serial < cython.cast(uint64_t, JOURNAL_SIZE):
            entry: cython.pointer[Entry] = self.journal + serial % JOURNAL_SIZE
            if ballot.time - entry.time > REMEMBERED_WINDOWS * ballot.window:
                break
            tallies.add(number, cython.address(entry.vote), ballot.time)
            serial = entry.previous
        ballot.tally = number + 1
        ballot.weight = ballot.newest = 0
