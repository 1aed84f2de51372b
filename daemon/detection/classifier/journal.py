# cython: legacy_implicit_noexcept=True
"""The latest votes of all counters, from which an incident takes those that led to it.

A counter's older votes are often ordinary failures. The attack's onset is where their rate steps
up, and the incident starts there.
"""

import cython
from cython.cimports.libc.math import log
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.classifier import membership
from cython.cimports.nidsd.daemon.detection.classifier.journal import Entry, EntryPointer
from cython.cimports.nidsd.daemon.detection.classifier.membership import (
    Membership,
    gain_of,
    is_of_flood,
    is_probe_or_try,
)
from cython.cimports.nidsd.daemon.detection.classifier.totals import IncidentTotals
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote
from cython.cimports.nidsd.features.facts import structs
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets.batches import same_host

SIZE = cython.declare(cython.int, 32768)
REMEMBERED_WINDOWS = cython.declare(cython.int, 3)  # an older vote has decayed to 5%
# The onset.
FLOOD_STEP = cython.declare(cython.double, 2)  # times the rate before it
PROBE_STEP = cython.declare(cython.double, 10)  # the same for scans and guessing, which are uneven
EARLIER_SHARE = cython.declare(cython.double, 0.4)  # of the count; more is the attack's beginning
EARLIER_TIME = cython.declare(int64_t, 3 * SECOND)  # the least over which ordinary votes lie
STEADY_TIME = cython.declare(int64_t, 10 * SECOND)  # a crowd's load has nearly settled by then
LONE_STEADY_TIME = cython.declare(int64_t, 60 * SECOND)  # one source may warm up for longer
LOGIN_PAUSE = cython.declare(int64_t, 60 * SECOND)  # a guesser pauses less between its tries
LEAST_RISE = cython.declare(cython.double, 0.1)  # of a flood's load, on top of a steady one
LEAST_TIME = cython.declare(int64_t, SECOND // 10)  # over which a rate is taken
LEAD_IN = cython.declare(int64_t, 2 * SECOND)  # before a scan's first failure, it may find hosts


@cython.final
@cython.cclass
class Journal:
    """A ring of votes, in which each leads to the one before of the same counter."""

    def __init__(self) -> None:
        entries: Block = Block(SIZE * cython.sizeof(Entry))
        chain: Block = Block(SIZE * cython.sizeof(EntryPointer))
        self.blocks = [entries, chain]
        self.entries = cython.cast(cython.pointer[Entry], entries.start)
        self.chain = cython.cast(cython.pointer[EntryPointer], chain.start)
        self.serial = 0

    def append(
        self, vote: cython.pointer[Vote], now: int64_t, previous: uint64_t, waits: cython.bint
    ) -> uint64_t:
        """Returns the vote's serial."""
        self.serial += 1
        self.entries[self.serial % SIZE] = Entry(vote[0], now, previous, waits)
        return self.serial

    def select(
        self, newest: uint64_t, window: cython.float, only_waiting: cython.bint
    ) -> cython.bint:
        """Choose the recent votes like the newest. Returns whether some precede the onset."""
        latest: cython.pointer[Entry] = self.entries + newest % SIZE
        serial: uint64_t = newest
        self.count = 0
        while serial and self.serial - serial < cython.cast(uint64_t, SIZE):
            entry: cython.pointer[Entry] = self.entries + serial % SIZE
            if latest.time - entry.time > REMEMBERED_WINDOWS * window:
                break
            if only_waiting and not entry.waits:
                break
            is_near: cython.bint = entry.vote.facts.standing != structs.MEMBER
            if is_near or is_akin(cython.address(entry.vote), cython.address(latest.vote)):
                self.chain[self.count] = entry
                self.count += 1
            serial = entry.previous
        self.attacking = self.find_onset()
        return self.attacking < self.count

    def find_onset(self) -> cython.int:
        """The number of votes since the likeliest step up in their rate, or of all of them."""
        chain: cython.pointer[EntryPointer] = self.chain
        total: cython.double = 0
        oldest: cython.int = -1  # of those that added to the count
        retried: uint64_t = 0
        at: cython.int
        for at in range(self.count):
            part: cython.float = gain_of(cython.address(chain[at].vote), cython.address(retried))
            total += part
            oldest = at if part else oldest
        if oldest < 0:
            return self.count
        first: cython.int = oldest  # of the attack
        later: cython.int = 0
        gain: cython.double = 0
        best: cython.double = 0
        retried = 0
        for at in range(oldest + 1):
            part = gain_of(cython.address(chain[at].vote), cython.address(retried))
            if part:
                fit = fit_of_onset(chain[oldest], chain[at], chain[later], chain[0], gain, total)
                if fit > best:
                    first, best = later, fit
                gain += part
                later = at
        if is_of_flood(cython.address(chain[0].vote)):
            return first + 1 if best else self.count
        at = first + 1
        while at < self.count and chain[first].time - chain[at].time <= LEAD_IN:
            at += 1
        return at

    def replay(self, incidents: IncidentTotals, number: cython.int) -> cython.void:
        """Add the selected votes that are part of the attack to its incident."""
        newest: cython.pointer[Entry] = self.chain[0]
        if is_of_flood(cython.address(newest.vote)):
            self.replay_flood(incidents, number)
            return
        members: cython.pointer[Membership] = cython.address(incidents.items[number].members)
        at: cython.int
        for at in range(self.attacking - 1, -1, -1):
            vote: Vote = self.chain[at].vote
            self.chain[at].waits = False
            if vote.facts.standing == structs.MEMBER:
                vote.facts.pattern = newest.vote.facts.pattern
            is_probe: cython.bint = is_probe_or_try(cython.address(vote))
            if not is_probe or membership.recall_probe(members, cython.address(vote)) or not at:
                incidents.add(number, cython.address(vote), newest.time)

    def replay_flood(self, incidents: IncidentTotals, number: cython.int) -> cython.void:
        members: cython.pointer[Membership] = cython.address(incidents.items[number].members)
        chain: cython.pointer[EntryPointer] = self.chain
        members.onset = chain[self.attacking - 1].time
        at: cython.int
        for at in range(self.attacking, self.count):
            membership.add_bystander(members, cython.address(chain[at].vote))
        for at in range(self.attacking):
            membership.add_load(
                members, cython.address(chain[at].vote), chain[at].time, chain[0].time
            )
        latest: cython.int = 0  # of the flood's own votes, which names the pattern
        for at in range(self.attacking):
            if membership.is_flooding(members, cython.address(chain[at].vote)):
                latest = at
                break
        for at in range(self.attacking - 1, -1, -1):
            vote: Vote = chain[at].vote
            if membership.is_flooding(members, cython.address(vote)):
                vote.facts.pattern = chain[latest].vote.facts.pattern
                incidents.add(number, cython.address(vote), chain[0].time)


@cython.cfunc
@cython.nogil
def fit_of_onset(
    oldest: cython.pointer[Entry],
    previous: cython.pointer[Entry],
    first: cython.pointer[Entry],
    newest: cython.pointer[Entry],
    gain: cython.double,
    total: cython.double,
) -> cython.double:
    """How well an onset at `first` fits, or 0. `gain` is the part of the `total` from there on."""
    since: cython.double = max(newest.time - first.time, LEAST_TIME)
    before: cython.double = first.time - oldest.time
    if not gain or before < EARLIER_TIME:
        return 0
    is_flood: cython.bint = is_of_flood(cython.address(newest.vote))
    # One source's attack may begin gently, so its ordinary votes must end in a pause, or last long.
    is_crowd: cython.bint = newest.vote.facts.by_target
    pause: int64_t = LOGIN_PAUSE if newest.vote.facts.tries else EARLIER_TIME
    is_apart: cython.bint = is_crowd or (
        first.time - previous.time >= pause
        and previous.vote.facts.pattern not in (structs.HELD, structs.REQUESTS)
    )
    steady: int64_t = STEADY_TIME if is_crowd else LONE_STEADY_TIME
    is_small: cython.bint = total - gain < EARLIER_SHARE * total or (
        previous.vote.facts.strength < EARLIER_SHARE * newest.vote.facts.strength
    )
    is_steady: cython.bint = is_flood and before >= steady and gain >= LEAST_RISE
    step: cython.double = gain / since / ((total - gain) / before)
    if step < (FLOOD_STEP if is_flood else PROBE_STEP) or not (is_steady or is_small & is_apart):
        return 0
    # This is the log-likelihood of two Poisson rates, less that of one.
    return total * log(gain / since * (since + before) / total) - (total - gain) * log(step)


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
    if pattern in (structs.LOGINS, structs.WEB_PROBES):
        return same_server and same_port
    return same_server or pattern != structs.PORTS
