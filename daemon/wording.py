"""Sizes, counts, durations and times in words."""

import time

TO_THE_MINUTE = "%Y-%m-%d %H:%M %Z"


def size(count: float) -> str:
    """Of bytes."""
    for unit, each in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= each:
            return f"{count / each:,.1f} {unit}"
    return f"{count:,.0f} bytes"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return "under 1 s"
    if seconds < 180:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3 * 3600 else f"{seconds / 3600:.0f} h"


def local_time(microseconds: int, layout: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    """In the machine's time zone."""
    return time.strftime(layout, time.localtime(microseconds // 1_000_000))
