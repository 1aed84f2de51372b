"""The fuzz target on mutations of its seeds, without the sanitizer."""

import random

from tests.fuzz.seeds import seeds
from tests.fuzz.target import Target


def test_every_cut_and_some_mutations_of_each_seed():
    target, pick = Target(), random.Random(0)
    for seed in seeds():
        for length in range(len(seed)):
            target(seed[:length])
            changed = bytearray(seed)
            changed[length] = pick.choice([0, 1, 0x7F, 0x80, 0xFF, pick.randrange(256)])
            target(bytes(changed))
