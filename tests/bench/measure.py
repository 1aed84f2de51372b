"""Whole-process CPU time, wall time and peak memory."""

import os
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def measure(command, feed=None):
    """One run, children included. GNU time forks it, so that our own memory is not counted."""
    with tempfile.NamedTemporaryFile() as report, tempfile.TemporaryFile() as messages:
        timed = ["/usr/bin/time", "--format=%M", f"--output={report.name}", *map(str, command)]
        began = time.perf_counter()
        source = subprocess.PIPE if feed else subprocess.DEVNULL
        process = subprocess.Popen(timed, stdin=source, stdout=subprocess.DEVNULL, stderr=messages)
        if feed:
            feed(process.stdin)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        if process.returncode:
            messages.seek(0)
            raise RuntimeError(f"{command[0]} failed: {messages.read().decode()[-1000:]}")
        kibibytes = int(Path(report.name).read_text())
    return Cost(usage.ru_utime + usage.ru_stime, wall, kibibytes * 1024 / 1e6)


def race(commands, rounds, slow=()):
    """The median costs, with the commands run in turn. The `slow` ones run only once."""
    costs = {name: [] for name in commands}
    for turn in range(rounds):
        for name, command in commands.items():
            if name not in slow or turn == rounds // 2:
                costs[name].append(measure(command))
    return {name: Cost(*map(median, zip(*runs, strict=True))) for name, runs in costs.items()}


def side_by_side(base, other, rounds):
    """The ratios of their CPU times. Run at once on one core, both meet the same slow spells."""
    with ThreadPoolExecutor(2) as pool:
        pairs = [list(pool.map(measure, (base, other))) for _ in range(rounds)]
    return [second.cpu / first.cpu for first, second in pairs]


def cpu_seconds(pid):
    """Of a running process, as the scheduler counts it, to the nanosecond."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def megabytes_of(pid, kind):
    """Of a running process: VmRSS now, or VmHWM at its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{kind}:\s*(\d+)", status)[1]) * 1024 / 1e6
