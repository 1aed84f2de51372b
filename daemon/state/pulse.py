"""A running writer's latest word on itself, which other processes read at no cost to the disk.

Each number is the length of a range that the writer has locked in the lock file. The kernel keeps
locks in memory, shows them to any reader, and drops them when the writer dies. A reader asks for
news in the same way, by a lock of its own.
"""

import fcntl
import os
import struct
import time
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from nidsd.daemon.state.schema import LOCK_NAME

FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length and process
SPACING = 1 << 58  # of the ranges
ASKING_SECONDS = 0.6  # in which a live sensor notices, and writes


class Question(IntEnum):
    """What a reader wants brought up to date, and the byte that it locks for that."""

    LEADS = 16 * SPACING
    HISTORY = 17 * SPACING


class Pulse(NamedTuple):
    """Times are the machine's uptime."""

    started: int
    time: int
    packets: int = 0
    backlog: int = 0
    is_failing: int = 0  # whether the database cannot be written


def give(descriptor: int, pulse: Pulse) -> None:
    for slot, number in enumerate(pulse):
        start, length = slot * SPACING, number + 1
        _call(descriptor, fcntl.F_OFD_SETLK, fcntl.F_WRLCK, start, length)
        _call(descriptor, fcntl.F_OFD_SETLK, fcntl.F_UNLCK, start + length, SPACING - length)


def of(folder: Path) -> Pulse | None:
    with suppress(OSError), (folder / LOCK_NAME).open("rb") as file:
        starts = [slot * SPACING for slot in range(len(Pulse._fields))]
        lengths = [_call(file.fileno(), fcntl.F_OFD_GETLK, fcntl.F_RDLCK, at, 1) for at in starts]
        return Pulse._make(length - 1 for length in lengths) if all(lengths) else None
    return None


def ask(folder: Path, question: Question) -> None:
    with suppress(OSError), (folder / LOCK_NAME).open("rb") as file:
        _call(file.fileno(), fcntl.F_OFD_SETLK, fcntl.F_RDLCK, question, 1)
        time.sleep(ASKING_SECONDS)


def is_asked(descriptor: int, question: Question) -> bool:
    return bool(_call(descriptor, fcntl.F_OFD_GETLK, fcntl.F_WRLCK, question, 1))


def _call(descriptor: int, command: int, kind: int, start: int, length: int) -> int:
    """Returns the length of the lock that the kernel answers with, or 0."""
    answer = fcntl.fcntl(descriptor, command, FLOCK.pack(kind, os.SEEK_SET, start, length, 0))
    kind, _, _, length, _ = FLOCK.unpack(answer)
    return 0 if kind == fcntl.F_UNLCK else length
