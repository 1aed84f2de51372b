# cython: legacy_implicit_noexcept=True
"""Hears the two witnesses on each observation, and counts its vote toward an incident."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import cython
import numpy as np
from cython.cimports.libc.stdint import UINT64_MAX, int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.daemon.detection.classifier import votes
from cython.cimports.nidsd.daemon.detection.classifier.decaying import (
    DecayingCounter,
    DecayingCounters,
)
from cython.cimports.nidsd.daemon.detection.classifier.levels import level_of
from cython.cimports.nidsd.daemon.detection.classifier.membership import is_of_flood, place_of
from cython.cimports.nidsd.daemon.detection.classifier.suppression import Exemptions
from cython.cimports.nidsd.daemon.detection.classifier.suspicions import Suspicions, verdict_on
from cython.cimports.nidsd.daemon.detection.classifier.totals import IncidentTotals
from cython.cimports.nidsd.daemon.detection.classifier.votes import (
    Counts,
    Families,
    FlowVoteState,
    Held,
    Times,
    Vote,
    Voted,
    VoteRule,
    describe,
    measure,
)
from cython.cimports.nidsd.features.context.predicates import begins_with_answer, is_to_a_group
from cython.cimports.nidsd.features.facts import structs
from cython.cimports.nidsd.features.facts.structs import Facts
from cython.cimports.nidsd.features.flows.senders import IMPOSTOR, mac_of, mark
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import WHOLE_ROW, Flow
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import (
    SECOND,
    Floats,
    prefetch,
    prefetch_all,
    scramble,
)
from cython.cimports.nidsd.features.packets.batches import Host, hash_host
from numpy.typing import NDArray

from nidsd.features.facts.patterns import patterns_of
from nidsd.models.info import Family

Witnesses = Literal["both", "model", "facts"]

MAX_INCIDENTS = 1024  # open at once
LEAD_RANK = votes.LEAD_RANK
# In seconds, as the facts remember.
FACTS_WINDOWS = {"portscan": 86_400, "bruteforce": 3 * 3600, "webattack": 600}
AHEAD = cython.declare(cython.int, 8)  # snapshots; prefetching halves the time of the count
# Of a flood's load. Most ordinary failures are below it, and are not worth a counter.
FAINT_LOAD = cython.declare(cython.float, 0.02)


class ThresholdHit(NamedTuple):
    """A counter that has just become a lead or an alert."""

    key: int
    family: int
    rank: int  # an alert's severity, or LEAD_RANK
    by_target: bool
    has_facts: bool
    suppressed: bool
    time: int
    skew: int
    row: int  # of the features of the last vote, or -1


@cython.final
@cython.cclass
class VoteCounter:
    """The votes of flows, counted by incident, and the totals of those that are open."""

    incidents = cython.declare(IncidentTotals, visibility="readonly")
    lost_votes = cython.declare(uint64_t, visibility="readonly")
    names = cython.declare(list, visibility="readonly")  # of the classes
    suppression: Exemptions
    quiet: Exemptions
    slots: uint64_t
    keeps_verdicts: cython.bint
    so_far: Floats  # the class and score of each snapshot's flow, in the batch in hand
    counters: DecayingCounters
    blocks: list[Block]
    states: cython.pointer[FlowVoteState]
    rules: cython.pointer[VoteRule]
    seed: uint64_t
    classes: cython.int
    families: cython.int
    family_of: Families  # -1 for a class that never votes
    family_of_pattern: Families
    hears_model: cython.bint
    judges_tries: cython.bint
    suspicions: Suspicions
    flows: Counts
    room_from: Times
    held: Held
    # Of the observation in hand.
    hit: cython.pointer[DecayingCounter]
    hit_family: cython.int
    hit_rank: cython.int
    hit_origin: cython.int
    hit_suppressed: cython.bint
    hit_facts: Facts

    def __init__(
        self, classes: list[str], families: int, slots: int, seed: int, keeps_verdicts: bool
    ) -> None:
        self.names, self.classes, self.families = classes, len(classes), families
        states: Block = Block(slots * cython.sizeof(FlowVoteState))
        rules: Block = Block((families + 1) * cython.sizeof(VoteRule))
        self.blocks = [states, rules]
        self.states = cython.cast(cython.pointer[FlowVoteState], states.start)
        self.rules = cython.cast(cython.pointer[VoteRule], rules.start)
        self.slots, self.seed, self.keeps_verdicts = slots, seed, keeps_verdicts
        self.counters, self.suspicions = DecayingCounters(), Suspicions()
        self.incidents = IncidentTotals(MAX_INCIDENTS, seed)
        self.so_far = np.zeros((2, 0), dtype=np.float32)

    def configure(
        self,
        families: Sequence[Family],
        suppression: Exemptions,
        quiet: Exemptions,
        witnesses: Witnesses,
        judges_tries: bool,
        leads_only: Collection[str],
    ) -> None:
        """Call it before the first batch. A model `judges_tries` if it reads how they vary.

        The families that are `leads_only` are treated as if their facts never held.
        """
        if len(families) != self.families:
            raise ValueError("these rules are for other families")
        self.suppression, self.quiet = suppression, quiet
        self.hears_model = witnesses != "facts"
        self.judges_tries = judges_tries and witnesses == "both"
        for index in range(256):
            self.family_of[index] = self.family_of_pattern[index] = -1
        for number, family in enumerate(families):
            patterns = patterns_of(family.name) * (witnesses != "model")
            self.rules[number] = VoteRule(
                family.threshold,
                family.votes,
                family.window_s * SECOND,
                FACTS_WINDOWS.get(family.name, family.window_s) * SECOND,
                family.lone_packets or UINT64_MAX,
                family.severity,
                family.group_by == "target",
                bool(patterns) or (family.name in leads_only and witnesses != "model"),
                family.trusts_counts,
            )
            for pattern in patterns:
                self.family_of_pattern[pattern] = number
            for name in set(family.classes) & set(self.names):
                self.family_of[self.names.index(name)] = number

    def admit(self, rank: cython.int, time: int64_t) -> None:
        """Say from when an incident of this rank will find room."""
        if not 0 <= rank <= votes.LEAD_RANK:
            raise IndexError(rank)
        self.room_from[rank] = time

    def flows_by_class(self) -> dict[str, int]:
        return {name: self.flows[attack] for attack, name in enumerate(self.names)}

    def begin_batch(self, snapshots: Snapshots) -> None:
        if snapshots.slots > self.slots:
            raise ValueError("the flow table is larger than the one that this was made for")
        if self.so_far.shape[1] < snapshots.capacity:
            self.so_far = np.zeros((2, snapshots.capacity), dtype=np.float32)

    def verdicts(self, snapshots: Snapshots) -> list[tuple[NDArray[np.uint8], NDArray[np.float32]]]:
        """Classes and scores: of the batch's flows that have ended, and of those described."""
        chosen = np.zeros((2, snapshots.count), dtype=np.float32)
        view: Floats = chosen
        at: cython.Py_ssize_t
        for at in range(snapshots.count):
            view[0, at] = snapshots.items[at].final and snapshots.items[at].flow.row == WHOLE_ROW
            view[1, at] = snapshots.items[at].row >= 0
        classes, scores = np.asarray(self.so_far)[:, : snapshots.count]
        return [(classes[which].astype(np.uint8), scores[which]) for which in chosen > 0]

    def take(
        self, snapshots: Snapshots, probabilities: Floats, start: cython.int, deadline: int64_t
    ) -> tuple[int, ThresholdHit | None]:
        """Count from `start` until past the deadline, or until there is a hit.

        Returns the index of the first snapshot not counted.
        """
        if (probabilities.shape[0], probabilities.shape[1]) != (snapshots.described, self.classes):
            raise ValueError("the probabilities do not fit the snapshots and classes")
        if snapshots.count > self.so_far.shape[1]:
            raise ValueError("the batch was not begun")
        self.hit = cython.NULL
        at: cython.int = start
        with cython.nogil:
            while at < snapshots.count and snapshots.items[at].time <= deadline and not self.hit:
                snapshot: cython.pointer[Snapshot] = snapshots.items + at
                prefetch_all(snapshot + 2 * AHEAD, cython.sizeof(Snapshot))
                if at + AHEAD < snapshots.count:
                    prefetch(self.states + snapshot[AHEAD].flow.slot)
                if snapshot.row >= 0 and not snapshot.solicited:
                    self.judge(snapshot, cython.address(probabilities[snapshot.row, 0]))
                elif snapshot.row < 0 and snapshot.facts.pattern:
                    self.judge(snapshot, cython.NULL)
                if snapshot.tries.work and not self.hit:
                    self.judge_work(snapshot)
                if snapshot.final and snapshot.flow.row:
                    self.flows[self.state_of(snapshot).attack] += 1
                if self.keeps_verdicts:
                    self.so_far[0, at] = self.state_of(snapshot).attack
                    self.so_far[1, at] = self.state_of(snapshot).score
                at += 1
        if not self.hit:
            return at, None
        last: cython.pointer[Snapshot] = snapshots.items + at - 1
        return at, ThresholdHit(
            self.hit.key,
            self.hit_family,
            self.hit_rank,
            bool(self.hit_facts.by_target),
            bool(self.hit_facts.pattern),
            self.hit_suppressed,
            last.time,
            last.flow.skew,
            last.row,
        )

    def open(self, key: uint64_t, slot: cython.int) -> None:
        counter: cython.pointer[DecayingCounter] = self.counters.find(key)
        if not counter or not 0 <= slot < self.incidents.capacity:
            raise KeyError(key)
        self.counters.promote(counter, self.incidents, slot)
        counter.origin = self.hit_origin
        self.held[counter.origin] += 1

    def close(self, key: uint64_t) -> None:
        counter: cython.pointer[DecayingCounter] = self.counters.find(key)
        if not counter:
            raise KeyError(key)
        self.held[counter.origin] -= 1
        memset(counter, 0, cython.sizeof(DecayingCounter))

    @cython.cfunc
    @cython.nogil
    def judge(
        self, snapshot: cython.pointer[Snapshot], probabilities: cython.pointer[cython.float]
    ) -> cython.void:
        attack: cython.int = self.likeliest(probabilities) if probabilities else 0
        score: cython.float = 1 - probabilities[0] if probabilities else 0
        family: cython.int = self.family_of[attack]
        is_sure: cython.bint = family >= 0 and score >= self.rules[family].threshold
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        # Answers and announcements can drown hosts, but they neither probe one nor guess.
        if is_sure and not self.rules[family].by_target:
            is_sure = not begins_with_answer(flow) and not is_to_a_group(flow)
        named: cython.int = self.family_of_pattern[snapshot.facts.pattern]
        if snapshot.facts.pattern >= structs.HALF_OPEN and snapshot.facts.strength < FAINT_LOAD:
            named = named if snapshot.facts.standing else -1
        has_tries: cython.bint = self.judges_tries and snapshot.tries.tries > 0
        if not (is_sure or has_tries or self.keeps_verdicts) and named < 0:
            return
        state: cython.pointer[FlowVoteState] = self.state_of(snapshot)
        state.score = max(state.score, score)
        if is_sure and not state.attack:
            state.attack = attack
        vote = cython.declare(Vote)
        describe(snapshot, cython.address(vote))
        vote.attack, vote.score = attack, score
        if has_tries and self.cast_tries(snapshot, vote, probabilities):
            return
        is_own_class: cython.bint = is_sure and not self.rules[family].has_facts
        if self.judges_tries and is_sure and self.rules[family].by_target and vote.facts.tries:
            named = -1  # a slowloris at a login service ends its connections as a guesser does
        if named >= 0 and not is_own_class:
            agrees: cython.bint = score >= self.rules[named].threshold
            if self.judges_tries and snapshot.tries.pattern and family >= 0:
                # Only tries that the model suspects raise an alert, and they raise no second one.
                agrees &= is_of_flood(cython.address(vote)) and self.rules[family].by_target
            self.cast(snapshot, cython.address(vote), named, agrees)
            if vote.facts.standing != structs.MEMBER:
                return
        if is_sure and self.judges_tries and snapshot.tries.pattern:
            is_sure = is_own_class or self.rules[family].by_target  # its tries have had their say
        if is_sure and self.hears_model and not self.hit and self.family_of[state.attack] == family:
            vote.facts.pattern = vote.facts.standing = vote.facts.tries = 0
            vote.facts.gain = 0
            vote.facts.by_target = self.rules[family].by_target
            host: Host = vote.server if vote.facts.by_target else vote.client
            apart: uint64_t = 0 if vote.facts.by_target else vote.mac & mark(IMPOSTOR)
            vote.facts.key = hash_host(self.seed + 64 + apart, cython.address(host))
            self.cast(snapshot, cython.address(vote), family, True)

    @cython.cfunc
    @cython.nogil
    def chance_of(
        self, pattern: cython.int, probabilities: cython.pointer[cython.float]
    ) -> cython.float:
        """That of the classes whose facts have this pattern."""
        family: cython.int = self.family_of_pattern[pattern]
        chance: cython.float = 0
        attack: cython.int
        for attack in range(1, self.classes):
            chance += probabilities[attack] * (family >= 0 and self.family_of[attack] == family)
        return chance

    @cython.cfunc
    @cython.nogil
    def cast_tries(
        self,
        snapshot: cython.pointer[Snapshot],
        vote: Vote,
        probabilities: cython.pointer[cython.float],
    ) -> cython.bint:
        """Returns whether the observation has voted, and so has nothing more to add."""
        vote.facts = snapshot.tries
        web: cython.float = self.chance_of(structs.WEB_PROBES, probabilities)
        web *= vote.facts.service == structs.WEB
        chance: cython.float = web + self.chance_of(structs.LOGINS, probabilities)
        likelier: cython.int = structs.WEB_PROBES if 2 * web > chance else structs.LOGINS
        family: cython.int = self.family_of_pattern[likelier]
        if family < 0:
            return False
        verdict: cython.int = verdict_on(snapshot, chance, self.rules[family].threshold)
        web = web / chance if verdict else 0
        counts: cython.bint = self.suspicions.weigh(
            cython.address(vote), verdict, web, snapshot.time
        )
        family = self.family_of_pattern[vote.facts.pattern]
        if family < 0 or not counts:
            return False
        self.cast(snapshot, cython.address(vote), family, verdict > 0)
        return True

    @cython.cfunc
    @cython.nogil
    def judge_work(self, snapshot: cython.pointer[Snapshot]) -> cython.void:
        """Work is a break-in where an alert has said that the source guesses. No model is asked."""
        family: cython.int = self.family_of_pattern[cython.cast(cython.int, structs.WORK)]
        if family < 0:
            return
        vote = cython.declare(Vote)
        describe(snapshot, cython.address(vote))
        vote.facts, vote.attack, vote.score = snapshot.tries, 0, 0
        is_new: cython.bint = vote.facts.work == structs.NEW_WORK
        is_new = is_new and self.suspicions.take_guessing(cython.address(vote), snapshot.time)
        vote.facts.key += place_of(cython.address(vote))
        vote.facts.pattern, vote.facts.standing = structs.WORK, structs.DECISIVE
        vote.facts.strength, vote.facts.tries = 1, 0
        if is_new or self.counters.find(self.key_of(cython.address(vote), family)):
            self.cast(snapshot, cython.address(vote), family, True)

    @cython.cfunc
    @cython.nogil
    def key_of(self, vote: cython.pointer[Vote], family: cython.int) -> uint64_t:
        """Of the vote's counter. Its lowest bit says whether a rule covers the vote."""
        key: uint64_t = scramble(vote.facts.key + (family << 9))
        return key << 1 | self.suppression.covers(vote, family)

    @cython.cfunc
    @cython.nogil
    def cast(
        self,
        snapshot: cython.pointer[Snapshot],
        vote: cython.pointer[Vote],
        family: cython.int,
        agrees: cython.bint,
    ) -> cython.void:
        if self.quiet.covers(vote, family):
            return
        rule: cython.pointer[VoteRule] = self.rules + family
        has_facts: cython.bint = vote.facts.pattern != structs.NO_PATTERN
        key: uint64_t = self.key_of(vote, family)
        voted: cython.pointer[Voted] = cython.address(self.state_of(snapshot).voted[has_facts])
        measure(cython.address(snapshot.flow), voted, key, vote)
        if not vote.packets and not has_facts:
            return
        counter: cython.pointer[DecayingCounter] = self.counters.find(key)
        if not counter:
            window: cython.float = rule.facts_window if has_facts else rule.window
            counter = self.counters.add(key, window, snapshot.time)
        if not counter:
            self.lost_votes += 1
            return
        self.counters.record(counter, vote, self.incidents, snapshot.time)
        is_faint: cython.bint = has_facts and vote.facts.standing == structs.MEMBER
        is_try: cython.bint = vote.facts.tries > 0
        if is_try and agrees and counter.level == votes.ALERT:
            self.suspicions.note_alert(vote, snapshot.time)
        if counter.level == votes.ALERT or (counter.incident and is_faint):
            return
        self.counters.cast(counter, vote, agrees, snapshot.time)
        level: cython.int = level_of(counter, vote, rule, agrees * voted.packets, self.hears_model)
        if level <= counter.level:
            return
        rank: cython.int = 1 if vote.facts.is_home and not vote.facts.by_target else rule.severity
        rank = rank if level == votes.ALERT else votes.LEAD_RANK
        if not counter.incident and not self.has_room(vote, rank, snapshot.time):
            self.lost_votes += 1
            return
        if counter.incident:
            self.counters.escalate(counter, self.incidents)
        counter.level = level
        if is_try and level == votes.ALERT:
            self.suspicions.note_alert(vote, snapshot.time)
        self.hit, self.hit_family, self.hit_rank = counter, family, rank
        self.hit_suppressed, self.hit_facts = key & 1 != 0, vote.facts

    @cython.cfunc
    @cython.nogil
    def has_room(self, vote: cython.pointer[Vote], rank: cython.int, now: int64_t) -> cython.bint:
        """One sender may hold a quarter of the table with leads, and half with alerts too."""
        origin: uint64_t = mac_of(vote.mac) or hash_host(self.seed, cython.address(vote.client))
        self.hit_origin = scramble(self.seed + origin) % votes.ORIGINS
        most: cython.int = self.incidents.capacity // (4 if rank == votes.LEAD_RANK else 2)
        return now >= self.room_from[rank] and self.held[self.hit_origin] < most

    @cython.cfunc
    @cython.nogil
    def state_of(self, snapshot: cython.pointer[Snapshot]) -> cython.pointer[FlowVoteState]:
        state: cython.pointer[FlowVoteState] = self.states + snapshot.flow.slot
        if state.serial != snapshot.flow.serial:
            memset(state, 0, cython.sizeof(FlowVoteState))
            state.serial = snapshot.flow.serial
        return state

    @cython.cfunc
    @cython.nogil
    def likeliest(self, probabilities: cython.pointer[cython.float]) -> cython.int:
        """Of the attack classes."""
        best: cython.int = 1
        attack: cython.int
        for attack in range(2, self.classes):
            if probabilities[attack] > probabilities[best]:
                best = attack
        return best
