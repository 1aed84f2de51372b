"""The notices that wait for one service, and which of them to try next. It does no I/O.

A message that the service failed to take is set aside, so that it holds up no later one. Times are
monotonic seconds.
"""

from collections.abc import Sequence

from nidsd.daemon.outputs.notify.fairness import Allowance, bounded, fair_order
from nidsd.daemon.outputs.notify.messages import DIGEST, Notice
from nidsd.daemon.outputs.notify.outcome import Result

GATHERING_SECONDS = 2  # for a burst to become one message
# The pauses between tries. The last one of each is repeated.
UNREACHABLE_SECONDS = 2, 5, 15, 60  # without end, since these tries reach no one
UNAVAILABLE_SECONDS = 2, 5, 15, 60, 120, 300, 600
STRIKE_SECONDS = 15, 120
MAX_TRIES = 150  # a day of an unavailable service
MAX_STRIKES = 3
NEVER = float("inf")


class Backlog:
    """`fresh` notices have not reached the service yet, and `failed` ones have."""

    def __init__(self, saved: Sequence[Notice] = ()) -> None:
        self.fresh = [one for one in saved if not one.tries]
        self.failed = [one for one in saved if one.tries]
        self._allowance = Allowance()
        self._gathered_at = self._retry_at = self._reconnect_at = 0.0
        self._unreachable = self._unavailable = 0  # tries in a row
        self._has_overtaken = False  # a later message was taken since the failed ones' last try

    @property
    def notices(self) -> list[Notice]:
        return self.failed + self.fresh

    def add(self, notices: Sequence[Notice], now: float) -> None:
        if self._gathered_at <= now < self._due_at(self.fresh, 0, now):
            self._gathered_at = now + GATHERING_SECONDS
        # A hub that died before it knew them saved gives them again.
        known = set(map(_identity, self.notices))
        self.fresh = bounded(self.fresh + [one for one in notices if _identity(one) not in known])

    def next_message(self, now: float) -> tuple[float, list[Notice]]:
        """When it is due, and its notices in their order."""
        fresh_at = self._due_at(self.fresh, self._gathered_at, now)
        failed_at = self._due_at(self.failed, self._retry_at, now)
        notices = self.fresh if fresh_at <= max(failed_at, now) else self.failed
        return min(fresh_at, failed_at), self._message_of(notices, now)

    def last_messages(self, now: float) -> list[list[Notice]]:
        """What to try at the end of a run, whatever the allowance."""
        is_early = now < self._retry_at and any(one.strikes for one in self.failed)
        groups = self.fresh, [] if is_early else self.failed
        digests = [[one] for one in self.fresh if one.attack == DIGEST][-1:]
        alerts = [[one for one in group if one.attack != DIGEST] for group in groups]
        return [self._message_of(group, now) for group in [*alerts, *digests] if group]

    def note(self, notices: Sequence[Notice], result: Result, now: float) -> list[Notice]:
        """What came of a message. Returns the notices that are given up."""
        if result is Result.UNREACHABLE:
            self._unreachable += 1
            self._reconnect_at = now + _pause(UNREACHABLE_SECONDS, self._unreachable)
            return []
        self._unreachable = 0
        self._allowance.spend(notices, now)
        tried, is_retry = set(notices), notices[0].tries > 0
        self.fresh = [one for one in self.fresh if one not in tried]
        self.failed = [one for one in self.failed if one not in tried]
        if result in (Result.SENT, Result.PARTIAL):
            self._has_overtaken = bool(self.failed)
            if self._unavailable:
                self._unavailable, self._retry_at = 0, now
            return list(notices) if result is Result.PARTIAL else []
        # If the service takes other messages, the fault is in this one, whatever the status says.
        is_strike = result is not Result.UNAVAILABLE or (is_retry and self._has_overtaken)
        self._has_overtaken = False
        failed = [
            one._replace(tries=one.tries + 1, strikes=one.strikes + is_strike) for one in notices
        ]
        if result is Result.UNAVAILABLE:
            self._unavailable += 1
        self.failed = bounded(self.failed + [one for one in failed if not _is_spent(one)])
        if is_strike:
            self._retry_at = now + _pause(STRIKE_SECONDS, min(one.strikes for one in failed))
        else:
            self._retry_at = now + _pause(UNAVAILABLE_SECONDS, self._unavailable)
        return list(filter(_is_spent, failed))

    def _message_of(self, notices: Sequence[Notice], now: float) -> list[Notice]:
        """A digest goes alone, and after any alerts."""
        alerts = [one for one in notices if one.attack != DIGEST]
        return fair_order(alerts or notices[:1], self._allowance.named(now))

    def _due_at(self, notices: Sequence[Notice], earliest: float, now: float) -> float:
        if not notices:
            return NEVER
        return max(earliest, self._reconnect_at, self._allowance.allowed_at(notices, now))


def _identity(notice: Notice) -> tuple[str, ...]:
    return notice.id, notice.time, notice.headline, notice.sensor


def _is_spent(notice: Notice) -> bool:
    return notice.tries >= MAX_TRIES or notice.strikes >= MAX_STRIKES


def _pause(pauses: Sequence[int], failures: int) -> int:
    return pauses[min(failures, len(pauses)) - 1]
