"""What all the files that nidsd writes have in common."""

import os
from pathlib import Path

STANDARD_OUTPUT = "-"
MODE = 0o640  # who talks to whom is private
RESERVE_BYTES = 16 * 1024 * 1024  # of a disk, or a tenth of a small one, is left for alerts


def reserve_of(total: int) -> int:
    return min(RESERVE_BYTES, total // 10)


def free_space(file: int | Path) -> tuple[int, int]:
    """Free and total bytes of the disk that a path or a descriptor is on."""
    disk = os.statvfs(file)
    return disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize
