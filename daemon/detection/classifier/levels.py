# cython: legacy_implicit_noexcept=True
"""When the two witnesses make a lead or an alert.

    the facts            the model     make
    hold                 agrees        an alert
    are decisive         says either   an alert, if the family trusts its counts
    hold, or are near    says either   a lead
    are absent           agrees        a lead; an alert if the family has no facts

The model agrees when it has found the family's number of the incident's flows an attack, and at
least half of the latest. The facts name the family, and say whose incident it is. Tries are the
exception: the model says whether they are guesses, web probes or neither.
"""

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.detection.classifier import votes
from cython.cimports.nidsd.daemon.detection.classifier.decaying import DecayingCounter
from cython.cimports.nidsd.daemon.detection.classifier.membership import is_of_flood
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote, VoteRule
from cython.cimports.nidsd.features.facts import structs

# Flows, before decisive facts make an alert, so that it has evidence to show.
LEAST_DECISIVE = cython.declare(cython.float, 10)
# Flows, before a lead. With fewer it would end between two of a slow attack's, and count afresh.
LEAST_FOR_A_PACE = cython.declare(cython.float, 2.5)
# Of the latest votes, for the model to agree. A busy host's odd flow is found an attack too.
AGREEING_SHARE = cython.declare(cython.float, 0.5)


def level_of(
    counter: cython.pointer[DecayingCounter],
    vote: cython.pointer[Vote],
    rule: cython.pointer[VoteRule],
    packets: uint64_t,
    hears_model: cython.bint,
) -> cython.int:
    """`packets` are the flow's, if the model found it an attack."""
    # Votes begin to decay at once, so n of them never weigh quite n.
    has_votes: cython.bint = counter.votes > rule.votes - 0.5
    is_heavy: cython.bint = packets >= rule.lone_packets
    standing: cython.int = vote.facts.standing
    if not vote.facts.pattern:
        passed: cython.int = votes.LEAD if rule.has_facts else votes.ALERT
        return passed if has_votes or is_heavy else votes.NOTHING
    if vote.facts.pattern == structs.WORK:
        return votes.ALERT
    agrees: cython.bint = is_heavy or (has_votes and counter.share >= AGREEING_SHARE)
    is_decisive: cython.bint = standing == structs.DECISIVE and rule.trusts_counts
    if standing >= structs.HOLDS and (agrees or not hears_model):
        return votes.ALERT
    if is_decisive and counter.weight >= LEAST_DECISIVE:
        return votes.ALERT
    is_telling: cython.bint = is_of_flood(vote) or counter.weight >= LEAST_FOR_A_PACE
    return votes.LEAD if standing >= structs.NEAR and is_telling else votes.NOTHING
