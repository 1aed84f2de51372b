# cython: legacy_implicit_noexcept=True
"""What the model has lately made of each source's tries at each service.

Ordinary programs make tries all day, and the model finds an odd one of them an attack. So tries
count only where it has found most of the latest to be an attack.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.classifier.membership import place_of
from cython.cimports.nidsd.daemon.detection.classifier.suspicions import Suspicion
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote
from cython.cimports.nidsd.features.facts import structs
from cython.cimports.nidsd.features.facts.trackers import Trackers, decay
from cython.cimports.nidsd.features.flows.snapshots import Snapshot
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble

from nidsd.features.facts import thresholds

TRACKERS = 16_384  # 0.7 MB
MEMORY = cython.declare(cython.float, 3 * 3600)  # seconds of decay, as for slow guessing
GUESSED_SECONDS = cython.declare(int64_t, 86_400)  # in which a guesser may use what it has found
EVEN_CHANCE = cython.declare(cython.float, 0.5)  # enough, for tries that show signs of failure
CERTAIN_CHANCE = cython.declare(cython.float, 0.99)
# Of the latest tries that the model found an attack: what an alert needs, and a lead.
AGREEING_SHARE = cython.declare(cython.float, 0.5)
DOUBTFUL_SHARE = cython.declare(cython.float, 0.35)
# The share is of all tries so far, within these bounds. So a short burst does not undo a long calm.
LEAST_TRIES = cython.declare(cython.float, 6)
MOST_TRIES = cython.declare(cython.float, 24)
# A connection brings many tries at once, and the share is of this many such verdicts. One alone
# decides only if it is certain, and of most of the tries so far.
VERDICTS = cython.declare(cython.float, 5)
CERTAIN_VERDICTS = cython.declare(cython.float, 3)
NAMED_TRIES = cython.declare(cython.float, 10)  # the latest, which say what kind of attack it is
SURE_SHARE = cython.declare(cython.float, 0.97)  # for a second alert of the other kind


@cython.final
@cython.cclass
class Suspicions:
    """A record for each source and service at which the model has found an attack."""

    def __init__(self) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Suspicion))
        self.probes_factor = thresholds.PROBES_FACTOR

    def weigh(
        self, vote: cython.pointer[Vote], verdict: cython.int, web_share: cython.float, now: int64_t
    ) -> cython.bint:
        """Give a vote of tries its pattern and its standing. Returns whether it is to be cast."""
        share: cython.float = self.add(vote, verdict, web_share, now)
        if vote.facts.pattern == structs.WEB_PROBES:
            structs.make_web_probes(cython.address(vote.facts), self.probes_factor, 1)
        is_login: cython.bint = vote.facts.service == structs.LOGIN
        if share < DOUBTFUL_SHARE or (vote.facts.standing == structs.NEAR and not is_login):
            vote.facts.standing = structs.MEMBER
        elif share < AGREEING_SHARE:
            vote.facts.standing = min(vote.facts.standing, structs.NEAR)
        # The first tries look like anyone's. They are kept as evidence, in case more follow.
        return share >= DOUBTFUL_SHARE or verdict > 0 or (is_login and vote.facts.strength < 1)

    def add(
        self, vote: cython.pointer[Vote], verdict: cython.int, web_share: cython.float, now: int64_t
    ) -> cython.float:
        """Returns the share of the latest tries that the model has found an attack."""
        is_attack: cython.bint = verdict > 0
        if not is_attack and not self.trackers.find(key_of(vote)):
            return 0
        one: cython.pointer[Suspicion] = self.claim(vote, now)
        tries: cython.float = vote.facts.gain  # less where more are needed
        left: cython.float = decay(now - one.time, MEMORY)
        one.tries, one.share, one.time = one.tries * left + tries, one.share * left, now
        span: cython.float = VERDICTS * tries
        if verdict > 1:
            span = min(CERTAIN_VERDICTS * tries, max(one.tries, vote.facts.strength * LEAST_TRIES))
        weight: cython.float = tries / max(span, min(one.tries, MOST_TRIES), LEAST_TRIES)
        one.share += (is_attack - one.share) * weight
        if is_attack:
            weight = tries / min(one.tries, max(CERTAIN_VERDICTS * tries, NAMED_TRIES))
            one.web_share += (web_share - one.web_share) * weight
        needed: cython.float = 0.5
        if one.alerted:
            needed = SURE_SHARE if one.alerted == structs.LOGINS else 1 - SURE_SHARE
        vote.facts.pattern = structs.WEB_PROBES if one.web_share > needed else structs.LOGINS
        self.trackers.keep(one, now, one.share * MEMORY)
        return one.share

    def note_alert(self, vote: cython.pointer[Vote], now: int64_t) -> cython.void:
        one: cython.pointer[Suspicion] = self.claim(vote, now)
        one.alerted = vote.facts.pattern
        if one.alerted == structs.LOGINS:
            one.guessed_until = now + GUESSED_SECONDS * SECOND
            self.trackers.keep(one, now, GUESSED_SECONDS)

    def take_guessing(self, vote: cython.pointer[Vote], now: int64_t) -> cython.bint:
        """Whether the source has guessed there. It is forgotten, so one run gives one break-in."""
        one = cython.cast(cython.pointer[Suspicion], self.trackers.find(key_of(vote)))
        if not one or now >= one.guessed_until:
            return False
        one.guessed_until = 0
        return True

    def claim(self, vote: cython.pointer[Vote], now: int64_t) -> cython.pointer[Suspicion]:
        return cython.cast(cython.pointer[Suspicion], self.trackers.claim(key_of(vote), now))


def verdict_on(
    snapshot: cython.pointer[Snapshot], chance: cython.float, threshold: cython.float
) -> cython.int:
    """0 if the tries are benign, 1 if they are an attack, and 2 if that is certain."""
    has_failed: cython.bint = structs.LOGINS <= snapshot.facts.pattern <= structs.WEB_PROBES
    if has_failed and snapshot.facts.standing >= structs.NEAR:
        return 2 * (chance >= EVEN_CHANCE)
    return (chance >= threshold) * (1 + (chance >= CERTAIN_CHANCE))


@cython.cfunc
@cython.inline
@cython.nogil
def key_of(vote: cython.pointer[Vote]) -> uint64_t:
    return scramble(vote.facts.key + place_of(vote))
