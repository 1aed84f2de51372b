# cython: legacy_implicit_noexcept=True
"""Turns each flow's probabilities into at most one vote, and finds when enough votes agree."""

from typing import NamedTuple

import cython
from cython.cimports.libc.stdint import UINT64_MAX, int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.ballots import Ballot, Ballots
from cython.cimports.nidsd.daemon.detection.suppression import Suppression
from cython.cimports.nidsd.daemon.detection.tally import Tallies
from cython.cimports.nidsd.daemon.detection.votes import Counts, Families, Rule, Standing, Vote
from cython.cimports.nidsd.features.context.traits import begins_with_answer, is_to_a_group
from cython.cimports.nidsd.features.flows.record import Flow, Series, accepted
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.memory import Block
from cython.cimports.nidsd.features.native import SECOND, Floats, prefetch
from cython.cimports.nidsd.features.packets.batches import Host, hash_host, host_of

from nidsd.models.info import ModelInfo

MAX_INCIDENTS = 1024  # open at once
AHEAD = cython.declare(cython.int, 8)


class Passed(NamedTuple):
    """A ballot that has just gathered enough votes."""

    key: int
    family: int
    suppressed: bool
    time: int
    skew: int
    row: int  # of the features of the last vote


@cython.final
@cython.cclass
class Count:
    tallies = cython.declare(Tallies, visibility="readonly")
    suppression = cython.declare(Suppression, visibility="public")
    lost_votes = cython.declare(uint64_t, visibility="readonly")
    keeps_verdicts = cython.declare(cython.bint, visibility="public")
    verdicts = cython.declare(list, visibility="readonly")  # class and score of each ended flow
    ballots: Ballots
    blocks: list[Block]
    standings: cython.pointer[Standing]
    rules: cython.pointer[Rule]
    seed: uint64_t
    classes: cython.int
    families: cython.int
    family_of: Families  # -1 for a class that never votes
    flows: Counts
    passed: cython.pointer[Ballot]
    passed_family: cython.int
    passed_suppressed: cython.bint

    def __init__(self, info: ModelInfo, suppression: Suppression, slots: int, seed: int) -> None:
        self.classes, self.families = len(info.classes), len(info.families)
        standings: Block = Block(slots * cython.sizeof(Standing))
        rules: Block = Block((self.families + 1) * cython.sizeof(Rule))
        self.blocks = [standings, rules]
        self.standings = cython.cast(cython.pointer[Standing], standings.start)
        self.rules = cython.cast(cython.pointer[Rule], rules.start)
        self.suppression = suppression
        self.ballots = Ballots()
        self.tallies = Tallies(MAX_INCIDENTS, seed)
        self.seed = seed
        self.verdicts = []
        self.set_rules(info)

    def set_rules(self, info: ModelInfo) -> None:
        if (len(info.classes), len(info.families)) != (self.classes, self.families):
            raise ValueError("these rules are for other classes")
        for attack in range(self.classes):
            self.family_of[attack] = -1
        for number, family in enumerate(info.families):
            lone: uint64_t = family.lone_packets or UINT64_MAX
            by_target: cython.bint = family.group_by == "target"
            window: cython.float = family.window_s * SECOND
            self.rules[number] = Rule(family.threshold, family.votes, window, lone, by_target)
            for name in family.classes:
                self.family_of[info.classes.index(name)] = number

    def flows_by_class(self) -> list[int]:
        return [self.flows[attack] for attack in range(self.classes)]

    def take(
        self, snapshots: Snapshots, probabilities: Floats, start: cython.int, deadline: int64_t
    ) -> tuple[int, Passed | None]:
        """Count from `start` until past the deadline, or until a ballot passes.

        Returns the index of the first snapshot not counted.
        """
        if (probabilities.shape[0], probabilities.shape[1]) != (snapshots.described, self.classes):
            raise ValueError("the probabilities do not fit the snapshots and classes")
        self.passed = cython.NULL
        at: cython.int = start
        with cython.nogil:
            while at < snapshots.count and snapshots.items[at].time <= deadline and not self.passed:
                snapshot: cython.pointer[Snapshot] = snapshots.items + at
                if at + AHEAD < snapshots.count:
                    prefetch(self.standings + snapshot[AHEAD].flow.slot)
                if snapshot.row >= 0 and not snapshot.solicited:
                    self.judge(snapshot, cython.address(probabilities[snapshot.row, 0]))
                if snapshot.final and snapshot.flow.has_row:
                    self.close_case(self.standing_of(snapshot))
                at += 1
        if not self.passed:
            return at, None
        last: cython.pointer[Snapshot] = snapshots.items + at - 1
        ballot = self.passed.key, self.passed_family, self.passed_suppressed
        return at, Passed(*ballot, self.passed.time, last.flow.skew, last.row)

    def open(self, key: uint64_t, tally: cython.int) -> None:
        ballot: cython.pointer[Ballot] = self.ballots.find(key)
        if not ballot or not 0 <= tally < self.tallies.capacity:
            raise KeyError(key)
        self.ballots.hand_over(ballot, self.tallies, tally)

    def close(self, key: uint64_t) -> None:
        ballot: cython.pointer[Ballot] = self.ballots.find(key)
        if not ballot:
            raise KeyError(key)
        ballot.tally = 0

    @cython.cfunc
    @cython.nogil
    def judge(
        self, snapshot: cython.pointer[Snapshot], probabilities: cython.pointer[cython.float]
    ) -> cython.void:
        flow: cython.pointer[Flow] = cython.address(snapshot.flow)
        vote = cython.declare(Vote)
        family: cython.int = self.verdict(probabilities, cython.address(vote))
        if self.keeps_verdicts:
            self.standing_of(snapshot).score = max(self.standing_of(snapshot).score, vote.score)
        if family < 0:
            return
        # Answers and announcements can drown hosts, but they neither probe one nor guess.
        if not self.rules[family].by_target and (begins_with_answer(flow) or is_to_a_group(flow)):
            return
        standing: cython.pointer[Standing] = self.standing_of(snapshot)
        if not standing.attack or self.family_of[standing.attack] == family:
            report(snapshot, standing, cython.address(vote))
            if vote.packets:
                self.cast(cython.address(vote), family, standing.packets, snapshot.time)

    @cython.cfunc
    @cython.nogil
    def close_case(self, standing: cython.pointer[Standing]) -> cython.void:
        self.flows[standing.attack] += 1
        if self.keeps_verdicts:
            with cython.gil:
                self.verdicts.append((standing.attack, standing.score))

    @cython.cfunc
    @cython.nogil
    def standing_of(self, snapshot: cython.pointer[Snapshot]) -> cython.pointer[Standing]:
        standing: cython.pointer[Standing] = self.standings + snapshot.flow.slot
        if standing.serial != snapshot.flow.serial:
            standing[0] = Standing(snapshot.flow.serial, 0, 0, 0, 0)
        return standing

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
        rule: cython.pointer[Rule] = self.rules + family
        suppressed: cython.bint = self.suppression.covers(vote, family)
        host: Host = vote.target if rule.by_target else vote.source
        key: uint64_t = hash_host(self.seed + (2 * family + suppressed << 8), cython.address(host))
        ballot: cython.pointer[Ballot] = self.ballots.find(key)
        if not ballot:
            ballot = self.ballots.add(key, rule.window, now)
        if not ballot:
            self.lost_votes += 1
        elif ballot.tally:
            self.tallies.add(ballot.tally - 1, vote, now)
        else:
            self.ballots.cast(ballot, vote, now)
            # Votes begin to fade at once, so n of them never weigh quite n.
            if ballot.weight > rule.votes - 0.5 or packets >= rule.lone_packets:
                self.passed = ballot
                self.passed_family = family
                self.passed_suppressed = suppressed


@cython.cfunc
@cython.nogil
def report(
    snapshot: cython.pointer[Snapshot],
    standing: cython.pointer[Standing],
    vote: cython.pointer[Vote],
) -> cython.void:
    """Fill in the vote with what is new of the flow, and note that in its standing."""
    flow: cython.pointer[Flow] = cython.address(snapshot.flow)
    sent: cython.pointer[Series] = cython.address(flow.side[flow.client].lengths)
    vote.source = host_of(cython.address(flow.tuple), flow.client)
    vote.target = host_of(cython.address(flow.tuple), 1 - flow.client)
    vote.source_port = flow.tuple.port[flow.client]
    vote.target_port = flow.tuple.port[1 - flow.client]
    vote.protocol = flow.tuple.protocol
    vote.icmp_type = flow.icmp_type
    vote.icmp_code = flow.icmp_code
    vote.interface = flow.interface
    vote.start = flow.start
    vote.last = flow.start + flow.last
    vote.accepted = accepted(flow)
    vote.packets = sent.count - standing.packets
    vote.bytes = sent.sum - standing.bytes
    vote.first = not standing.attack
    vote.outer.version = snapshot.annex.outer.version if flow.has_annex else 0
    if vote.outer.version:
        vote.outer.address[0] = snapshot.annex.outer.address[flow.client]
        vote.outer.address[1] = snapshot.annex.outer.address[1 - flow.client]
    standing.bytes, standing.packets = sent.sum, sent.count
    standing.attack = standing.attack or vote.attack
