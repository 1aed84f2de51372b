# cython: legacy_implicit_noexcept=True
"""Which votes are part of an open incident, and which are ordinary traffic beside it.

The facts' counts outlast an attack, so they also hold for what its hosts ordinarily do. A vote that
is left out here is no evidence, and does not keep the incident open.

A scan, or guessing, goes on while it makes progress at about its own pace. After a pause, votes
wait until there are enough of them to be an attack again. Retries of a few places never are.

A flood's senders are grouped by what tells a bystander: whether they are at home, whether they
send streams, and whether they were sending before the onset. A group is part of the flood while it
makes much of the load, or is a flood by itself.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.daemon.detection.classifier.membership import (
    FILTER_BITS,
    JOINS,
    LEFT_OUT,
    RESUMES,
    WAITS,
    Decision,
    Group,
    Membership,
    is_of_flood,
    is_probe_or_try,
    place_of,
)
from cython.cimports.nidsd.daemon.detection.classifier.votes import ACCEPTED, Vote
from cython.cimports.nidsd.features.facts import structs
from cython.cimports.nidsd.features.facts.trackers import QUIET_GAPS, decay
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import hash_host

# Scans and guessing.
SCAN_PAUSE = cython.declare(int64_t, 5 * SECOND)  # at least; a scanner waits less for an answer
LOGIN_PAUSE = cython.declare(int64_t, 30 * SECOND)  # at least; a server may delay a guesser so long
RESEND_TIME = cython.declare(int64_t, 2 * SECOND)  # in which a fast scan repeats a probe
RESUMING_PROGRESS = cython.declare(cython.float, 5)  # new places or tries; more than stray failures
RETRIED_PROGRESS = cython.declare(cython.float, 0.25)  # of a known place, so that 20 are a rescan
MOST_PLACES = cython.declare(cython.int, 4096)  # in the filter, which then errs for 5% of others
# Floods.
LOAD_SECONDS = cython.declare(cython.float, 5)  # of decay, as in the facts
LEADING_SHARE = cython.declare(cython.float, 0.5)  # of the peak, for a group that is no flood alone
LONE_LOAD = cython.declare(cython.float, 0.25)  # enough for a group of one flooder's own flows
EARLIER = cython.declare(cython.int, 4)  # the first of the groups that sent before the onset
BURST_SECONDS = cython.declare(cython.float, 0.1)  # of decay, so that a flood's end shows at once
LEAST_BURST = cython.declare(cython.float, 0.005)  # a quarter of what the slowest flood keeps up
OBSERVED_WITHIN = cython.declare(int64_t, 2 * SECOND)  # of its start, a flow has first voted


def decide(
    members: cython.pointer[Membership], vote: cython.pointer[Vote], now: int64_t
) -> Decision:
    if is_probe_or_try(vote):
        return decide_probe(members, vote)
    if not is_of_flood(vote):
        return JOINS
    group: cython.pointer[Group] = add_load(members, vote, now, now)
    is_going_on: cython.bint = group.burst >= LEAST_BURST
    # The facts give these patterns only to a source that is busy at this moment.
    is_going_on |= vote.facts.pattern in (structs.HELD, structs.REQUESTS)
    is_near: cython.bint = vote.facts.standing != structs.MEMBER
    usual: cython.float = members.background if group >= members.groups + EARLIER else 0
    is_part: cython.bint = group.load >= usual + least_load(members, vote)
    return JOINS if is_near and is_going_on and is_part else LEFT_OUT


@cython.cfunc
@cython.nogil
def decide_probe(members: cython.pointer[Membership], vote: cython.pointer[Vote]) -> Decision:
    if vote.facts.standing == structs.MEMBER:
        return WAITS
    pause: int64_t = LOGIN_PAUSE if vote.facts.tries else SCAN_PAUSE
    if not vote.facts.gain and is_fast(members):
        pause = RESEND_TIME
    if vote.last - members.latest <= max(pause, QUIET_GAPS * mean_gap(members)):
        return JOINS if recall_probe(members, vote) else LEFT_OUT
    if not members.is_paused:
        forget_places(members)
        members.is_paused, members.waiting = True, 0
    is_unseen: cython.bint = add_place(members, vote)
    if not is_unseen and not vote.facts.gain:
        return LEFT_OUT
    members.waiting += vote.facts.gain or RETRIED_PROGRESS * (vote.outcome != ACCEPTED)
    if members.waiting < RESUMING_PROGRESS:
        return WAITS
    forget_places(members)  # those that wait are recalled next
    return RESUMES


def recall_probe(members: cython.pointer[Membership], vote: cython.pointer[Vote]) -> cython.bint:
    """Take a vote that came while the attack went on. Returns whether it is more than a retry."""
    # In a large scan the facts take many new places for known ones, so the filter is asked too.
    is_unseen: cython.bint = add_place(members, vote)
    if vote.facts.gain or (is_unseen and vote.outcome != ACCEPTED):
        members.first = min(members.first, vote.last) if members.progress else vote.last
        members.latest = max(members.latest, vote.last)
        members.progress += max(vote.facts.gain, 1)
        members.is_paused = False
        return True
    return is_unseen or (is_fast(members) and vote.last - members.latest <= RESEND_TIME)


@cython.cfunc
@cython.nogil
def is_fast(members: cython.pointer[Membership]) -> cython.bint:
    return QUIET_GAPS * mean_gap(members) <= SCAN_PAUSE


@cython.cfunc
@cython.nogil
def mean_gap(members: cython.pointer[Membership]) -> int64_t:
    return cython.cast(int64_t, (members.latest - members.first) / max(members.progress - 1, 1))


@cython.cfunc
@cython.nogil
def add_place(members: cython.pointer[Membership], vote: cython.pointer[Vote]) -> cython.bint:
    """Returns whether it is new to the filter."""
    key: uint64_t = scramble(members.seed + place_of(vote))
    if has_key(members, key):
        return False
    if members.entries == MOST_PLACES:
        forget_places(members)
    add_key(members, key)
    return True


@cython.cfunc
@cython.nogil
def forget_places(members: cython.pointer[Membership]) -> cython.void:
    memset(members.seen, 0, cython.sizeof(members.seen))
    members.entries = 0


def add_bystander(members: cython.pointer[Membership], vote: cython.pointer[Vote]) -> cython.void:
    """Take a vote from before a flood's onset."""
    add_key(members, hash_host(members.seed, cython.address(vote.client)))
    members.background = max(members.background, vote.facts.strength)


def add_load(
    members: cython.pointer[Membership], vote: cython.pointer[Vote], time: int64_t, now: int64_t
) -> cython.pointer[Group]:
    """Add what is left of a vote that was cast at `time` to its group, which is returned."""
    group: cython.pointer[Group] = group_of(members, vote)
    group.load *= decay(now - group.time, LOAD_SECONDS)
    group.load += vote.facts.gain * decay(now - time, LOAD_SECONDS)
    group.burst *= decay(now - group.time, BURST_SECONDS)
    group.burst += vote.facts.gain * decay(now - time, BURST_SECONDS)
    group.time = now
    members.peak = max(members.peak, group.load)
    return group


def is_flooding(members: cython.pointer[Membership], vote: cython.pointer[Vote]) -> cython.bint:
    """Whether the vote's group makes much of the load since the onset."""
    return group_of(members, vote).load >= least_load(members, vote)


@cython.cfunc
@cython.nogil
def least_load(members: cython.pointer[Membership], vote: cython.pointer[Vote]) -> cython.float:
    """The load that a group must add to be part of the flood."""
    return min(LEADING_SHARE * members.peak, 1 if vote.facts.by_target else LONE_LOAD)


@cython.cfunc
@cython.nogil
def group_of(
    members: cython.pointer[Membership], vote: cython.pointer[Vote]
) -> cython.pointer[Group]:
    # A held connection shows only once it has stalled, so it is always older than the onset.
    is_earlier: cython.bint = (
        vote.start < members.onset - OBSERVED_WITHIN and vote.facts.pattern != structs.HELD
    )
    if members.entries and not is_earlier:
        is_earlier = has_key(members, hash_host(members.seed, cython.address(vote.client)))
    is_stream: cython.bint = vote.facts.pattern == structs.STREAM
    return members.groups + EARLIER * is_earlier + 2 * is_stream + vote.facts.is_home


@cython.cfunc
@cython.nogil
def has_key(members: cython.pointer[Membership], key: uint64_t) -> cython.bint:
    one: uint64_t = key % FILTER_BITS
    other: uint64_t = (key >> 32) % FILTER_BITS
    return members.seen[one // 64] >> one % 64 & members.seen[other // 64] >> other % 64 & 1


@cython.cfunc
@cython.nogil
def add_key(members: cython.pointer[Membership], key: uint64_t) -> cython.void:
    one: uint64_t = key % FILTER_BITS
    other: uint64_t = (key >> 32) % FILTER_BITS
    members.seen[one // 64] |= cython.cast(uint64_t, 1) << one % 64
    members.seen[other // 64] |= cython.cast(uint64_t, 1) << other % 64
    members.entries += 1
