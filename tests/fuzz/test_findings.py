"""The fuzz target on its seeds and on mutations of them, without the sanitizer."""

import random

import pytest

from tests.fuzz.seeds import CAPTURES, SCRIPTS, name_seeds, reader_seeds
from tests.fuzz.target import Target

EDGES = 0, 1, 0x7F, 0x80, 0xFF


def test_every_cut_and_some_mutations_of_each_seed(tmp_path):
    target, pick = Target(tmp_path), random.Random(0)
    for seed in reader_seeds():
        for length in range(len(seed)):
            target(seed[:length])
            changed = bytearray(seed)
            changed[length] = pick.choice([*EDGES, pick.randrange(256)])
            target(bytes(changed))


def test_every_cut_and_some_mutations_of_each_message(tmp_path):
    target, pick = Target(tmp_path), random.Random(0)
    for seed in name_seeds():
        for length in range(1, min(len(seed), 300)):
            target(seed[:length])
            changed = bytearray(seed)
            for at in (length, pick.randrange(2, 5)):
                changed[at] = pick.choice([pick.choice(EDGES), pick.randrange(256)])
            target(bytes(changed))
    target.names.renew()
    aims = "names read", "names malformed", "tunnels", "devices_full", "peers_full", "ja4 q"
    assert all(target.reached[aim] for aim in aims), target.reached


@pytest.mark.parametrize("aim", SCRIPTS)
def test_each_script_reaches_what_it_is_for(aim, tmp_path):
    target = Target(tmp_path)
    target(SCRIPTS[aim])
    assert aim in target.reached


def test_mutations_through_the_whole_pipeline(tmp_path):
    target, pick = Target(tmp_path), random.Random(0)
    for seed in [*CAPTURES, *SCRIPTS.values()] * 6:
        changed = bytearray(seed)
        for at in pick.sample(range(1, len(seed)), 3):
            changed[at] = pick.choice([pick.choice(EDGES), pick.randrange(256)])
        target(bytes(changed))
    assert {"alerts of portscan", "leads", "flows evicted", "copies"} <= set(target.reached)
