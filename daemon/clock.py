"""The machine's clocks, in microseconds. Detection never reads them: its clock is the traffic's."""

import time
from functools import cache
from pathlib import Path

from nidsd.features.units import SECOND

JUMP = 10 * SECOND  # a smaller difference between the two clocks is drift


def wall_clock() -> int:
    """Since 1970. It may be wrong, and may jump either way."""
    return time.time_ns() // 1000


def uptime() -> int:
    """Since the machine started. It never jumps, and all processes agree on it."""
    return round(float(Path("/proc/uptime").read_bytes().split()[0]) * SECOND)


@cache
def boot_id() -> str:
    """Which start of which machine `uptime` counts from."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
