"""The span of the history that a person means by a time or a day."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from nidsd.daemon.state.history.queries import Span
from nidsd.features.errors import UsageError
from nidsd.features.units import SECOND


def span_of(text: str, latest: int, zone: tzinfo | None = None, field: str = "--at") -> Span:
    """In `zone` or the machine's, unless it names one. A time alone is the last up to `latest`."""

    def microseconds(moment: datetime) -> int:
        return round(moment.replace(tzinfo=moment.tzinfo or zone).timestamp()) * SECOND

    text = text.strip().upper().removesuffix(" UTC") + "Z" * text.upper().endswith(" UTC")
    with suppress(ValueError, OverflowError):
        day = datetime.combine(date.fromisoformat(text), time())
        return microseconds(day), microseconds(day + timedelta(days=1)) - 1
    with suppress(ValueError, OverflowError):
        if ":" not in text[:3]:
            return (moment := microseconds(datetime.fromisoformat(text))), moment
        clock = time.fromisoformat("0" * (text[1:2] == ":") + text)
        day = datetime.fromtimestamp(latest // SECOND, clock.tzinfo or zone)
        day = datetime.combine(day, clock)
        return (moment := microseconds(day - timedelta(days=microseconds(day) > latest))), moment
    raise UsageError(
        f"{field}: {text!r} is no time; give one like 14:05, '2026-12-31 14:05' or 2026-12-31"
    )
