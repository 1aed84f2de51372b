"""The ways in which each capture is replayed for training, so that no accident of it is learnt."""

import random
from typing import NamedTuple

from nidsd.daemon.corpus.labels import Capture
from nidsd.models.classes import family_of

LONG_CAPTURE_BYTES = 2_000_000  # such a capture is not repeated


class Replay(NamedTuple):
    weight: float
    stretch: float = 1
    half: int = 0
    rounds: int = 1


def replays_of(capture: Capture, with_context: bool) -> list[Replay]:
    if not with_context:
        return [Replay(1)]
    generator = random.Random(capture.name)
    small = capture.path.is_file() and capture.path.stat().st_size < LONG_CAPTURE_BYTES
    family = family_of(capture.attacks[0].label.lower()) if capture.attacks else None
    replays = [
        Replay(1),
        # One direction alone, so that silence does not come to mean attack.
        Replay(0.15, half=1),
        Replay(0.15, half=-1),
        # For minutes on end, so that lasting does not come to mean attack either.
        Replay(0.5, generator.uniform(0.7, 1.5), rounds=5 if small else 1),
    ]
    if family == "portscan":
        return [*replays, Replay(0.5, stretch=10 ** generator.uniform(0.5, 1.3))]
    if family == "bruteforce":
        return [*replays, Replay(0.5, stretch=generator.uniform(1.2, 2.5))]
    return [*replays, Replay(0.3, stretch=generator.uniform(0.4, 0.8))]
