"""The machine's time. Detection never reads it: its clock is the traffic's."""

import time


def wall_clock() -> int:
    """In microseconds since 1970."""
    return time.time_ns() // 1000
