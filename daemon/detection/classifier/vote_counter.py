# cython: legacy_implicit_noexcept=True
"""Turns each flow's probabilities into at most one vote, and finds when enough votes agree."""

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.libc.stdint import UINT64_MAX, int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.classifier.decaying import (
    DecayingCounter,
    DecayingCounters,
)
from cython.cimports.nidsd.daemon.detection.classifier.suppression import Suppression
from cython.cimports.nidsd.daemon.detection.classifier.totals import IncidentTotals
from cython.cimports.nidsd.daemon.detection.classifier.votes import (
    Counts,
    Families,
    FlowVoteState,
    Vote,
    VoteRule,
)
from cython.cimports.nidsd.features.context.predicates import begins_with_answer, is_to_a_group
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow, RunningStats, accepted
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND, Floats, prefetch
from cython.cimports.nidsd.features.packets.batches import Host, hash_host, host_of
from numpy.typing import NDArray

from nidsd.models.info import ModelInfo

MAX_INCIDENTS = 1024  # open at once
AHEAD = cython.declare(cython.int, 8)


class ThresholdHit(NamedTuple):
    """A counter that has just reached its family's number of votes."""

    key: int
    family: int
    suppressed: bool
    time: int
    skew: int
    row: int  # of the features of the last vote


@cython.final
@cython.cclass
class VoteCounter:
    """The votes of flows, counted by family and host, and the totals of open incidents."""

    incidents = cython.declare(IncidentTotals, visibility="readonly")
    suppression: Suppression
    lost_votes = cython.declare(uint64_t, visibility="readonly")
    names: list[str]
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
    flows: Counts
    hit: cython.pointer[DecayingCounter]
    hit_family: cython.int
    hit_suppressed: cython.bint

    def __init__(self, info: ModelInfo, slots: int, seed: int, keeps_verdicts: bool) -> None:
        self.keeps_verdicts = keeps_verdicts
        self.classes, self.families = len(info.classes), len(info.families)
        states: Block = Block(slots * cython.sizeof(FlowVoteState))
        rules: Block = Block((self.families + 1) * cython.sizeof(VoteRule))
        self.blocks = [states, rules]
        self.states = cython.cast(cython.pointer[FlowVoteState], states.start)
        self.rules = cython.cast(cython.pointer[VoteRule], rules.start)
        self.slots, self.names = slots, info.classes
        self.counters = DecayingCounters()
        self.incidents = IncidentTotals(MAX_INCIDENTS, seed)
        self.seed = seed
        self.so_far = np.zeros((2, 0), dtype=np.float32)
        self.configure(info, Suppression([], []))

    def configure(self, info: ModelInfo, suppression: Suppression) -> None:
        if (len(info.classes), len(info.families)) != (self.classes, self.families):
            raise ValueError("these rules are for other classes")
        self.suppression = suppression
        for attack in range(self.classes):
            self.family_of[attack] = -1
        for number, family in enumerate(info.families):
            lone: uint64_t = family.lone_packets or UINT64_MAX
            by_target: cython.bint = family.group_by == "target"
            window: cython.float = family.window_s * SECOND
            self.rules[number] = VoteRule(family.threshold, family.votes, window, lone, by_target)
            for name in family.classes:
                self.family_of[info.classes.index(name)] = number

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
            view[0, at] = snapshots.items[at].final and snapshots.items[at].flow.has_row
            view[1, at] = snapshots.items[at].row >= 0
        classes, scores = np.asarray(self.so_far)[:, : snapshots.count]
        return [(classes[which].astype(np.uint8), scores[which]) for which in chosen > 0]

    def take(
        self, snapshots: Snapshots, probabilities: Floats, start: cython.int, deadline: int64_t
    ) -> tuple[int, ThresholdHit | None]:
        """Count from `start` until past the deadline, or until a counter passes.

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
                if at + AHEAD < snapshots.count:
                    prefetch(self.states + snapshot[AHEAD].flow.slot)
                if snapshot.row >= 0 and not snapshot.solicited:
                    self.judge(snapshot, cython.address(probabilities[snapshot.row, 0]))
                if snapshot.final and snapshot.flow.has_row:
                    self.flows[self.state_of(snapshot).attack] += 1
                if self.keeps_verdicts:
                    self.record_verdict(snapshot, at)
                at += 1
        if not self.hit:
            return at, None
        last: cython.pointer[Snapshot] = snapshots.items + at - 1
        counter = self.hit.key, self.hit_family, self.hit_suppressed
        return at, ThresholdHit(*counter, self.hit.time, last.flow.skew, last.row)

    def open(self, key: uint64_t, slot: cython.int) -> None:
        counter: cython.pointer[DecayingCounter] = self.counters.find(key)
        if not counter or not 0 <= slot < self.incidents.capacity:
            raise KeyError(key)
        self.counters.promote(counter, self.incidents, slot)

    def close(self, key: uint64_t) -> None:
        counter: cython.pointer[DecayingCounter] = self.counters.find(key)
        if not counter:
            raise KeyError(key)
        counter.incident = 0

    @cython.cfunc
    @cython.nogil
    def judge(
        self, snapshot: cython.pointer[Snapshot], probabilities: cython.pointer[cython.float]
    ) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        vote = cython.declare(Vote)
        family: cython.int = self.verdict(probabilities, cython.address(vote))
        if self.keeps_verdicts:
            self.state_of(snapshot).score = max(self.state_of(snapshot).score, vote.score)
        if family < 0:
            return
        # Answers and announcements can drown hosts, but they neither probe one nor guess.
        if not self.rules[family].by_target and (begins_with_answer(flow) or is_to_a_group(flow)):
            return
        state: cython.pointer[FlowVoteState] = self.state_of(snapshot)
        if not state.attack or self.family_of[state.attack] == family:
            report(snapshot, state, cython.address(vote))
            if vote.packets:
                self.cast(cython.address(vote), family, state.packets, snapshot.time)

    @cython.cfunc
    @cython.nogil
    def record_verdict(self, snapshot: cython.pointer[Snapshot], at: cython.int) -> cython.void:
        state: cython.pointer[FlowVoteState] = self.state_of(snapshot)
        self.so_far[0, at] = state.attack
        self.so_far[1, at] = state.score

    @cython.cfunc
    @cython.nogil
    def state_of(self, snapshot: cython.pointer[Snapshot]) -> cython.pointer[FlowVoteState]:
        state: cython.pointer[FlowVoteState] = self.states + snapshot.flow.slot
        if state.serial != snapshot.flow.serial:
            state[0] = FlowVoteState(snapshot.flow.serial, 0, 0, 0, 0)
        return state

    @cython.cfunc
    @cython.nogil
    def verdict(
        self, probabilities: cython.pointer[cython.float], vote: cython.pointer[Vote]
    ) -> cython.int:
        """The family of the likeliest attack class, if it is sure enough of an attack; else -1."""
        best: cython.int = 1
        attack: cython.int
        for attack in range(2, self.classes):
            if probabilities[attack] > probabilities[best]:
                best = attack
        family: cython.int = self.family_of[best]
        vote.attack = best
        vote.score = 1 - probabilities[0]
        return family if family >= 0 and vote.score >= self.rules[family].threshold else -1

    @cython.cfunc
    @cython.nogil
    def cast(
        self, vote: cython.pointer[Vote], family: cython.int, packets: uint64_t, now: int64_t
    ) -> cython.void:
        rule: cython.pointer[VoteRule] = self.rules + family
        suppressed: cython.bint = self.suppression.covers(vote, family)
        host: Host = vote.server if rule.by_target else vote.client
        key: uint64_t = hash_host(self.seed + (2 * family + suppressed << 8), cython.address(host))
        counter: cython.pointer[DecayingCounter] = self.counters.find(key)
        if not counter:
            counter = self.counters.add(key, rule.window, now)
        if not counter:
            self.lost_votes += 1
        elif counter.incident:
            self.incidents.add(counter.incident - 1, vote, now)
        else:
            self.counters.cast(counter, vote, now)
            # Votes begin to fade at once, so n of them never weigh quite n.
            if counter.weight > rule.votes - 0.5 or packets >= rule.lone_packets:
                self.hit = counter
                self.hit_family = family
                self.hit_suppressed = suppressed


@cython.cfunc
@cython.nogil
def report(
    snapshot: cython.pointer[Snapshot],
    state: cython.pointer[FlowVoteState],
    vote: cython.pointer[Vote],
) -> cython.void:
    """Fill in the vote with what is new of the flow, and note that in its state."""
    flow: cython.pointer[Flow] = cython.address(snapshot.flow)
    sent: cython.pointer[RunningStats] = cython.address(flow.side[flow.client].lengths)
    vote.client = host_of(cython.address(flow.tuple), flow.client)
    vote.server = host_of(cython.address(flow.tuple), 1 - flow.client)
    vote.client_port = flow.tuple.port[flow.client]
    vote.server_port = flow.tuple.port[1 - flow.client]
    vote.protocol = flow.tuple.protocol
    vote.icmp_type = flow.icmp_type
    vote.icmp_code = flow.icmp_code
    vote.interface = flow.interface
    vote.start = flow.start
    vote.last = flow.start + flow.last
    vote.accepted = accepted(flow)
    vote.packets = sent.count - state.packets
    vote.bytes = sent.sum - state.bytes
    vote.first = not state.attack
    vote.outer.version = snapshot.extension.outer.version if flow.has_extension else 0
    if vote.outer.version:
        vote.outer.address[0] = snapshot.extension.outer.address[flow.client]
        vote.outer.address[1] = snapshot.extension.outer.address[1 - flow.client]
    state.bytes, state.packets = sent.sum, sent.count
    state.attack = state.attack or vote.attack
