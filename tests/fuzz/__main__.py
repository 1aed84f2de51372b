"""Fuzzes everything from a file's bytes to the outputs. tests/fuzz/run builds the code for it."""

import logging
import os
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nidsd"]):
    from tests.fuzz.seeds import CAPTURES, SCRIPTS, name_seeds, reader_seeds
    from tests.fuzz.target import Target

PREFIX = os.environ.get("PREFIX", "")
RUNS_PER_LINE = 250  # through the whole pipeline


def test_one(data):
    before = target.reached["pipeline"]
    target(PREFIX.encode() + data)
    if target.reached["pipeline"] > before and (before + 1) % RUNS_PER_LINE == 0:
        print("inputs that reached:", dict(target.reached.most_common()), file=sys.stderr)


logging.disable()
for number, seed in enumerate([*reader_seeds(), *name_seeds(), *CAPTURES, *SCRIPTS.values()]):
    if seed.startswith(PREFIX.encode()):
        Path(f"corpus{PREFIX}/seed-{number}").write_bytes(seed[len(PREFIX) :])
Path("captures").mkdir(exist_ok=True)  # after a finding, they are what nidsd itself can replay
target = Target(Path("captures"))
atheris.Setup(sys.argv, test_one)
atheris.Fuzz()
