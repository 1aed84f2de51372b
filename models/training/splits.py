"""Which rows train, which stop the training, and which test."""

import numpy as np

from nidsd.models.datasets.dataset import Indices


def stratified(labels: Indices, shares: list[float], seed: int) -> list[Indices]:
    """Deal each class's rows out in these shares. A rare class fills the first parts first."""
    generator = np.random.default_rng(seed)
    parts: list[list[Indices]] = [[] for _ in shares]
    for label in np.unique(labels):
        rows = generator.permutation(np.flatnonzero(labels == label))
        sizes = np.diff(np.ceil(np.cumsum([0, *shares]) * len(rows) - 1e-6)).astype(int).tolist()
        if len(rows) >= len(shares):
            sizes = [max(size, 1) for size in sizes]
        sizes[0] = len(rows) - sum(sizes[1:])
        for part, dealt in zip(parts, np.split(rows, np.cumsum(sizes)[:-1]), strict=True):
            part.append(dealt)
    return [np.sort(np.concatenate(part)) for part in parts]


def folds_of_groups(labels: Indices, groups: Indices, folds: int, seed: int) -> Indices:
    """A fold for each group, such that each class's groups are spread over the folds."""
    present = np.zeros((groups.max() + 1, labels.max() + 1), dtype=bool)
    present[groups, labels] = True
    rarity = present / np.maximum(present.sum(axis=0), 1)
    shuffled = np.random.default_rng(seed).permutation(len(present))
    filled = np.zeros((folds, present.shape[1]))
    fold_of = np.zeros(len(present), dtype=np.intp)
    for group in sorted(shuffled, key=lambda group: -rarity[group].max()):
        crowding = filled @ rarity[group] + 1e-3 * filled.sum(axis=1)
        fold_of[group] = crowding.argmin()
        filled[fold_of[group]] += rarity[group]
    return fold_of
