"""The cap on the rate of alerts, shared fairly among their sources.

Each severity has a token bucket, and so have leads. A source that has had many alerts lately must
leave a part of the bucket to others, and so must all sources together that may be forged.
"""

import math

from nidsd.daemon.findings.events import Event
from nidsd.features.flow_key import MAC
from nidsd.features.units import MINUTE

RESERVE = 0.25  # of a bucket, for each of those two reasons
MANY = 9  # alerts lately, from which on a source leaves all of that; an intruder raises a few
MEMORY = 10 * MINUTE  # in which a source's count decays by a factor of e
MAX_SOURCES = 4096  # 200 bytes each; the one that has been quiet longest is forgotten
UNPROVEN = None  # stands for all the sources that have no MAC and have shaken no hands


class RateCap:
    """The buckets, and each source's count. Both are kept with their steady times."""

    def __init__(self) -> None:
        self._buckets: dict[int, tuple[float, int]] = {}
        self._counts: dict[tuple[int, int | None], tuple[float, int]] = {}

    def take(self, report: Event, per_minute: int) -> bool:
        """Whether its finding may start now."""
        finding, now = report.finding, report.time + report.finding.skew
        bucket = 0 if finding.is_lead else finding.severity
        left, since = self._buckets.get(bucket, (per_minute, now))
        left = min(per_minute, left + (now - since) * per_minute / MINUTE)
        is_proven = report.evidence.verified or finding.flow.sender & MAC
        sources = [finding.flow.origin, *[UNPROVEN] * (not is_proven)]
        counts = {(bucket, source): self._count((bucket, source), now) for source in sources}
        shares = sum(min(count / MANY, 1) for count in counts.values())
        has_room = left >= 1 + int(RESERVE * shares * per_minute)
        self._buckets[bucket] = left - has_room, now
        for key, count in counts.items() if has_room else ():
            self._counts.pop(key, None)
            self._counts[key] = count + 1, now
            if len(self._counts) > MAX_SOURCES:
                del self._counts[next(iter(self._counts))]
        return has_room

    def _count(self, key: tuple[int, int | None], now: int) -> float:
        count, time = self._counts.get(key, (0, now))
        return count * math.exp((time - now) / MEMORY)
