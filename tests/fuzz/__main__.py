"""Fuzzes the file readers, the decoder and the flow table. tests/fuzz/run builds them for it."""

import sys
from pathlib import Path

import atheris

from tests.fuzz.seeds import seeds
from tests.fuzz.target import Target

for number, seed in enumerate(seeds()):
    (Path(sys.argv[1]) / f"seed-{number}").write_bytes(seed)
atheris.Setup(sys.argv, Target())
atheris.Fuzz()
