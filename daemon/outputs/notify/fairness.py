"""Shares an outbox among sources, and at a hub among sensors: its order, room and allowance."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence

from nidsd.daemon.outputs.notify.messages import IN_A_BUNDLE, Notice

MAX_NOTICES = 200  # about 1 kB each; past it, the last in order are only counted
MEMORY_SECONDS = 3600  # for which an alert that was named makes the next like it a repeat

# Each message adds one to a debt, which decays by 206 a day and never passes 42. A day therefore
# has fewer messages than ntfy.sh's 250.
DECAY_SECONDS = 420
CEILINGS = {1: 42, 2: 24, 3: 14}  # of the debt, by severity, so that graver alerts have a reserve
BURST = 5  # messages that never wait
REPEAT_SECONDS = 600  # longer than the decay, so that repeats alone leave the reserve whole
# At a hub, a sensor with fewer alerts named than this is quiet. The others have lower ceilings.
QUIET_ALERTS, BUSY_SHARE = 3, 0.6


def fair_order(notices: Iterable[Notice], named: Sequence[Notice] = ()) -> list[Notice]:
    """Sensors take turns, and so do a sensor's sources. Those `named` lately have had theirs."""
    kinds = set(map(_kind, named))
    by_source = Counter((one.sensor, one.source) for one in named)
    by_sensor = Counter(one.sensor for one in named)
    within_sensors, across_sensors = [], []
    for notice in sorted(notices, key=lambda one: (one.severity, _kind(one) in kinds)):
        turn = by_source[notice.sensor, notice.source]
        within_sensors.append(((_kind(notice) in kinds, notice.severity, turn), notice))
        by_source[notice.sensor, notice.source] += 1
        kinds.add(_kind(notice))
    for rank, notice in sorted(within_sensors, key=lambda pair: pair[0]):
        across_sensors.append(((by_sensor[notice.sensor], rank), notice))
        by_sensor[notice.sensor] += 1
    return [notice for _, notice in sorted(across_sensors, key=lambda pair: pair[0])]


def bounded(notices: list[Notice]) -> list[Notice]:
    """Past the bound, a notice is counted in another of its source, or else of its sensor."""
    if len(notices) <= MAX_NOTICES:
        return notices
    ordered = fair_order(notices)
    kept = ordered[:MAX_NOTICES]
    of_source = {(one.sensor, one.source): at for at, one in enumerate(kept)}
    of_sensor = {one.sensor: at for at, one in enumerate(kept)}
    for one in ordered[MAX_NOTICES:]:
        at = of_source.get((one.sensor, one.source), of_sensor.get(one.sensor, -1))
        kept[at] = kept[at]._replace(alerts=kept[at].alerts + one.alerts)
    return kept


class Allowance:
    """When the next message may go. Times are monotonic seconds.

    A first alert is one whose source, class and severity no message has named lately. It waits
    longer the higher the debt is, and at its ceiling for as long as one message takes to decay.
    """

    def __init__(self) -> None:
        self._debt, self._spent_at = 0.0, float("-inf")
        self._named: deque[tuple[float, Notice]] = deque()

    def named(self, now: float) -> list[Notice]:
        while self._named and self._named[0][0] < now - MEMORY_SECONDS:
            self._named.popleft()
        return [notice for _, notice in self._named]

    def allowed_at(self, notices: Iterable[Notice], now: float) -> float:
        if (excess := self._debt - (BURST - 1)) <= 0:
            return self._spent_at
        named = self.named(now)
        kinds, by_sensor = set(map(_kind, named)), Counter(one.sensor for one in named)
        waits = [
            DECAY_SECONDS * (excess / (_ceiling(one, by_sensor[one.sensor]) - (BURST - 1))) ** 4
            for one in notices
            if one.tries or _kind(one) not in kinds
        ]
        return self._spent_at + min(REPEAT_SECONDS, excess * DECAY_SECONDS, *waits)

    def spend(self, notices: Sequence[Notice], now: float) -> None:
        """For a try that reached the service. `notices` are in the message's order."""
        self._debt = max(self._debt - (now - self._spent_at) / DECAY_SECONDS, 0) + 1
        self._spent_at = now
        self._named.extend((now, one) for one in notices[:IN_A_BUNDLE] if not one.tries)


def _kind(notice: Notice) -> tuple[str, str, str, int]:
    return notice.sensor, notice.source, notice.attack or notice.headline, notice.severity


def _ceiling(notice: Notice, named_of_sensor: int) -> float:
    if not notice.sensor:
        return CEILINGS[notice.severity]
    if named_of_sensor < QUIET_ALERTS:
        return CEILINGS[max(notice.severity - 1, 1)]
    return BUSY_SHARE * CEILINGS[notice.severity]
