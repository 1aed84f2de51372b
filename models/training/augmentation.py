"""The ways in which each capture is replayed for training, so that no accident of it is learnt."""

import random
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.models.classes import family_of
from nidsd.models.datasets.capture_labels import LAB, Capture
from nidsd.models.preprocessing import Floats

LONG_CAPTURE_BYTES = 2_000_000  # such a capture is not repeated
FLOOD_FLOWS, FLOOD_PACKETS = 60, 3000  # in two seconds
SCAN_PORTS, SCAN_LIKENESS = 12, 0.6
HALF_A_FLOOD = 50
BUSY_FLOWS = 12
MUCH_SLOWER = 4


class Augmentation(NamedTuple):
    """One altered replay of a capture, and its weight in training."""

    weight: float
    stretch: float = 1
    half: int = 0
    rounds: int = 1
    busy: Literal["source", "target"] | None = None  # that end also gets a real host's traffic
    payload: Literal["kept", "of requests", "cut"] = "kept"


def trainable_rows(
    rows: Floats, features: Sequence[str], augmentation: Augmentation
) -> NDArray[np.bool_]:
    """False for benign rows that the augmentation has made the very same as an attack's.

    On UDP, a busy service's requests alone are a flood, and answers of one size alone a scan. In a
    much slower replay, every answer looks like a delayed refusal.
    """
    if augmentation.stretch > MUCH_SLOWER:
        return _columns(rows, features, "slow_answers")[0] == 0
    if not augmentation.half:
        return np.ones(len(rows), dtype=bool)
    is_tcp, flows, packets = _columns(
        rows, features, "is_tcp", "target_flows_2s", "target_packets_2s"
    )
    ports, alike = _columns(rows, features, "pair_ports_4m", "pair_alike_share_15s")
    like_flood = (flows >= FLOOD_FLOWS) | (packets >= FLOOD_PACKETS)
    like_scan = (ports >= SCAN_PORTS) & (alike >= SCAN_LIKENESS)
    crowd, ports, hosts = _columns(rows, features, "flood_crowd_load", "scan_ports", "scan_hosts")
    has_facts = (crowd >= HALF_A_FLOOD) | (np.maximum(ports, hosts) >= SCAN_PORTS)
    return ((is_tcp > 0) | ~(like_flood | like_scan)) & ~has_facts


def benign_weights(rows: Floats, features: Sequence[str]) -> Floats:
    """Only busy hosts can raise a false alert, so their benign rows count for more."""
    busiest = np.max(_columns(rows, features, "source_flows_15s", "target_flows_15s", "tries"), 0)
    return np.clip(busiest, 1, BUSY_FLOWS)


def _columns(rows: Floats, features: Sequence[str], *names: str) -> list[Floats]:
    zeros = np.zeros(len(rows), dtype=np.float32)
    return [rows[:, features.index(name)] if name in features else zeros for name in names]


def augmentations_of(capture: Capture, with_context: bool) -> list[Augmentation]:
    if not with_context:
        return [Augmentation(1)]
    generator = random.Random(capture.name)
    small = capture.path.is_file() and capture.path.stat().st_size < LONG_CAPTURE_BYTES
    family = family_of(capture.attacks[0].label.lower()) if capture.attacks else None
    augmentations = [
        Augmentation(1),
        # One direction alone, so that silence does not come to mean attack.
        Augmentation(0.15, half=1),
        Augmentation(0.15, half=-1),
        # For minutes on end, so that lasting does not come to mean attack either.
        Augmentation(0.5, generator.uniform(0.7, 1.5), rounds=5 if small else 1),
    ]
    if capture.origin == LAB:  # so that a status or a method is a help, and its lack says nothing
        augmentations += [
            Augmentation(0.3, payload="of requests"),
            Augmentation(0.3, payload="cut"),
        ]
    if family == "bruteforce" or (capture.origin == LAB and not family):
        augmentations += [Augmentation(0.3, stretch=10 ** generator.uniform(0.7, 1.8))]
    if family:
        augmentations += [Augmentation(0.7, busy="source"), Augmentation(0.4, busy="target")]
    if family == "portscan":
        return [*augmentations, Augmentation(0.5, stretch=10 ** generator.uniform(0.5, 2))]
    if family in ("bruteforce", "webattack"):
        paces = generator.uniform(1.2, 2.5), 10 ** generator.uniform(-1.2, -0.2)
        return [*augmentations, *(Augmentation(0.4, stretch=pace) for pace in paces)]
    # The lab's benign traffic is already as busy as it can be without being an attack.
    fastest = 0.6 if capture.origin == LAB and not family else 0.15
    return [*augmentations, Augmentation(0.4, stretch=generator.uniform(fastest, 0.8))]
