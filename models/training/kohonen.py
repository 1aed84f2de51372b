"""Kohonen's rules: LVQ1, LVQ2, LVQ3 and the supervised self-organising map.

Each rule moves vectors by a step of rate * (row - vector), for one row at a time.
"""

from collections.abc import Callable

import numpy as np

from nidsd.models.architectures.codebook import labelled_vectors
from nidsd.models.datasets.dataset import Indices
from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats
from nidsd.models.training.recipe import LabelledInputs, Trained, TrainingInput

SIDE = 10  # of the map's lattice; LVQ has as many vectors
FIRST_RATE = 0.05  # it falls evenly to 0
MAX_STEPS, MAX_PASSES = 60_000, 10
WINDOW, EPSILON = 0.3, 0.2
FIRST_RADIUS, LAST_RADIUS = 1.0, 0.2  # of the map's neighbourhood, in units of the lattice

Rule = Callable[[Floats, Indices, Floats, int, float], None]


def lvq1(vectors: Floats, classes: Indices, row: Floats, label: int, rate: float) -> None:
    offsets, squares = _offsets(vectors, row)
    nearest = squares.argmin()
    vectors[nearest] += (rate if classes[nearest] == label else -rate) * offsets[nearest]


def lvq2(
    vectors: Floats, classes: Indices, row: Floats, label: int, rate: float, epsilon: float = 0
) -> None:
    offsets, squares = _offsets(vectors, row)
    two = np.argpartition(squares, 1)[:2]
    right = classes[two] == label
    near, far = np.sqrt(squares[two])
    if right.all():
        vectors[two] += epsilon * rate * offsets[two]
    elif right.any() and near > far * (1 - WINDOW) / (1 + WINDOW):
        vectors[two] += np.where(right, rate, -rate)[:, np.newaxis] * offsets[two]


def lvq3(vectors: Floats, classes: Indices, row: Floats, label: int, rate: float) -> None:
    lvq2(vectors, classes, row, label, rate, EPSILON)


def som(vectors: Floats, classes: Indices, row: Floats, label: int, rate: float) -> None:
    """The vectors lie on the lattice row by row. The neighbourhood narrows as the rate falls."""
    offsets, squares = _offsets(vectors, row)
    down, across = np.divmod(np.arange(len(vectors)), SIDE)
    winner = squares.argmin()
    radius = LAST_RADIUS + (FIRST_RADIUS - LAST_RADIUS) * rate / FIRST_RATE
    nearness = np.exp(
        ((down - down[winner]) ** 2 + (across - across[winner]) ** 2) / (-2 * radius**2)
    )
    # A push grows with the distance, so unchecked it would throw a vector ever further away.
    pushes = -squares[winner] / np.maximum(squares, 1e-12)
    steps = rate * nearness * np.where(classes == label, 1, pushes)
    vectors += steps.astype(np.float32)[:, np.newaxis] * offsets


def _offsets(vectors: Floats, row: Floats) -> tuple[Floats, Floats]:
    offsets = row - vectors
    return offsets, np.einsum("ij,ij->i", offsets, offsets)


# Kohonen has LVQ2 and LVQ3 refine what LVQ1 has placed.
PHASES: dict[str, list[Rule]] = {
    "lvq1": [lvq1],
    "lvq2": [lvq1, lvq2],
    "lvq3": [lvq1, lvq3],
    "som": [som],
}


def train(job: TrainingInput) -> Trained:
    examples, name = job.training, job.recipe.architecture
    generator = np.random.default_rng(job.recipe.seed)
    first = _first_vectors(examples, generator)
    vectors, classes = examples.inputs[first], examples.labels[first]
    steps = min(MAX_PASSES * len(examples.labels), MAX_STEPS) // len(PHASES[name])
    for rule in PHASES[name]:
        for step, at in enumerate(generator.integers(len(examples.labels), size=steps)):
            rule(
                vectors,
                classes,
                examples.inputs[at],
                examples.labels[at],
                FIRST_RATE * (1 - step / steps),
            )
    tensors = labelled_vectors(vectors, classes, job.classes)
    return Trained(Architecture(name=name, kind="codebook"), tensors, [])


def _first_vectors(examples: LabelledInputs, generator: np.random.Generator) -> Indices:
    """Rows of each class in turn, as many as the root of its size earns."""
    labels, sizes = np.unique(examples.labels, return_counts=True)
    ends = np.round(np.cumsum(sizes**0.5) / np.sum(sizes**0.5) * SIDE**2).astype(int)
    counts = np.maximum(np.diff(ends, prepend=0), 1)
    pools = (np.flatnonzero(examples.labels == label) for label in labels)
    return np.concatenate([generator.choice(*pair) for pair in zip(pools, counts, strict=True)])
