"""What all output files have in common."""

import os
from pathlib import Path

STANDARD_OUTPUT = "-"
MODE = 0o640  # who talks to whom is private


def free_space(file: int | Path) -> tuple[int, int]:
    """Free and total bytes of the disk that a path or a descriptor is on."""
    disk = os.statvfs(file)
    return disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize
