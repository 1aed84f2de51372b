# cython: legacy_implicit_noexcept=True
"""What the model has lately made of each source's tries at each service.

Ordinary programs make tries all day, and the model finds an odd one of them an attack. So tries
count only where it has found most of the latest to be the same kind of attack.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.classifier.membership import place_of
from cython.cimports.nidsd.daemon.detection.classifier.suspicions import Suspicion
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote
from cython.cimports.nidsd.features.facts import structs
from cython.cimports.nidsd.features.facts.trackers import Trackers, decay
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble

TRACKERS = 16_384  # 0.7 MB
MEMORY = cython.declare(cython.float, 3 * 3600)  # seconds of decay, as for slow guessing
GUESSED_SECONDS = cython.declare(int64_t, 86_400)  # in which a guesser may use what it has found
AVERAGED_TRIES = cython.declare(cython.float, 6)
# A connection brings many tries at once. One verdict decides only if they are most of all so far.
AVERAGED_VERDICTS = cython.declare(cython.float, 4)
TRIES_IN_A_STRENGTH = cython.declare(cython.float, 10)


@cython.final
@cython.cclass
class Suspicions:
    """A record for each source and service at which the model has found an attack."""

    def __init__(self) -> None:
        self.trackers = Trackers(TRACKERS, cython.sizeof(Suspicion))

    def weigh(self, vote: cython.pointer[Vote], found: cython.int, now: int64_t) -> cython.float:
        """Take the pattern that the model has `found`, or 0. Returns the share of the leading one.

        That becomes the vote's pattern.
        """
        one = cython.cast(cython.pointer[Suspicion], self.trackers.find(key_of(vote)))
        if not one and not found:
            return 0
        one = self.claim(vote, now)
        tries: cython.float = vote.facts.tries
        so_far: cython.float = vote.facts.strength * TRIES_IN_A_STRENGTH
        weight: cython.float = tries / max(min(so_far, AVERAGED_VERDICTS * tries), AVERAGED_TRIES)
        left: cython.float = decay(now - one.time, MEMORY)
        at: cython.int
        for at in range(2):
            share: cython.float = one.shares[at] * left
            one.shares[at] = share + ((found == structs.LOGINS + at) - share) * min(weight, 1)
        one.time = now
        vote.facts.pattern = structs.LOGINS + (one.shares[1] > one.shares[0])
        share = max(one.shares[0], one.shares[1])
        self.trackers.keep(one, now, share * MEMORY)
        return share

    def note_guessing(self, vote: cython.pointer[Vote], now: int64_t) -> cython.void:
        one: cython.pointer[Suspicion] = self.claim(vote, now)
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


@cython.cfunc
@cython.inline
@cython.nogil
def key_of(vote: cython.pointer[Vote]) -> uint64_t:
    return scramble(vote.facts.key + place_of(vote))
