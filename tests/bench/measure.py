"""Whole-process CPU time, wall time and peak memory."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def measure(command, **options):
    """One run, children included. GNU time forks it, so that our own memory is not counted."""
    with tempfile.NamedTemporaryFile() as report:
        timed = ["/usr/bin/time", "--format=%M", f"--output={report.name}", *map(str, command)]
        began = time.perf_counter()
        process = subprocess.Popen(
            timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options
        )
        complaint = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = status
        if status:
            raise RuntimeError(f"{command[0]} failed: {complaint.decode()[-1000:]}")
        kibibytes = int(Path(report.name).read_text())
    return Cost(usage.ru_utime + usage.ru_stime, wall, kibibytes * 1024 / 1e6)


def race(commands, rounds):
    """The median cost of each command, with the commands run in turn."""
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(measure(command))
    return {name: sorted(runs)[len(runs) // 2] for name, runs in costs.items()}
