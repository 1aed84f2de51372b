"""Runs nidsd and its peers on one capture, and prints their costs as ratios."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.measure import race
from tests.paths import NIDSD, SHARED

with tempfile.TemporaryDirectory() as folder:
    capture = Path(folder) / "gateway.pcap"
    writer = SHARED / "tools/make_bench_capture.py"
    subprocess.run([sys.executable, writer, "gateway", capture], check=True)
    commands = {
        "nidsd": [NIDSD, "--pcap", capture],
        "argus": ["argus", "-X", "-r", capture, "-w", "/dev/null"],
    }
    costs = race(commands, rounds=3)
for name, cost in costs.items():
    print(f"{name}: {cost.cpu:.2f} s of CPU, {cost.cpu / costs['nidsd'].cpu:.2f} times nidsd's")
