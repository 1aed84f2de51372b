"""Training on captures, with scores that come from origins held out of it."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nidsd.daemon.corpus.examples import origins_of
from nidsd.daemon.corpus.workers import Result, run_all
from nidsd.daemon.progress import Progress
from nidsd.models.datasets.capture_labels import LAB, Capture
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.model import Model
from nidsd.models.training.fit import fit
from nidsd.models.training.recipe import Recipe
from nidsd.models.training.splits import folds_of_groups, stratified

FOLDS = 5
VALIDATION_SHARE = 0.03
NO_FOLD = -1


@dataclass
class Folds:
    """A dataset of captures, with its origins dealt into folds."""

    name: str
    captures: Sequence[Capture]
    dataset: Dataset
    recipe: Recipe
    progress: Progress

    def __post_init__(self) -> None:
        assert self.dataset.groups is not None and self.dataset.second_groups is not None
        origins = origins_of(self.captures)
        lab = origins.index(LAB) if LAB in origins else NO_FOLD
        public = self.dataset.groups != lab
        self._fold_of = np.full(len(origins), NO_FOLD)
        if public.any():
            labels, groups = self.dataset.labels[public], self.dataset.groups[public]
            dealt = folds_of_groups(labels, groups, FOLDS, self.recipe.seed)
            self._fold_of[np.unique(groups)] = dealt[np.unique(groups)]
        self._row_folds = self._fold_of[[self.dataset.groups, self.dataset.second_groups]]
        # An origin with no training rows has nothing to be held out of.
        self._members = [
            (capture, max(int(self._fold_of[origins.index(capture.origin)]), 0))
            for capture in self.captures
            if capture.origin != LAB
        ]

    @property
    def possible(self) -> bool:
        """Whether every class is left to train on, whichever fold is held out."""
        classes = len(self.dataset.classes)
        rests = (self.dataset.labels[self._rows_without(fold)] for fold in range(FOLDS))
        return bool(self._members) and all(len(np.unique(rest)) == classes for rest in rests)

    def cross_validate(self, trial: Callable[[Capture, Model], Result]) -> list[Result]:
        """Each capture but the lab's, tried under a model that has not seen its origin."""
        test = partial(self._try_fold, trial)
        results = ChainMap(*run_all("Folds", test, range(FOLDS), self.progress))
        return [results[at] for at in range(len(self._members))]

    def fit(self, held_out: int = FOLDS) -> Model:
        """By default, on every fold."""
        rows = self._rows_without(held_out)
        shares = [1 - VALIDATION_SHARE, VALIDATION_SHARE]
        parts = stratified(self.dataset.labels[rows], shares, self.recipe.seed)
        training, validation = (self.dataset.take(rows[part]) for part in parts)
        return fit(self.name, training, validation, self.recipe).model

    def _try_fold(self, trial: Callable[[Capture, Model], Result], fold: int) -> dict[int, Result]:
        model = self.fit(fold)
        members = enumerate(self._members)
        return {at: trial(capture, model) for at, (capture, its) in members if its == fold}

    def _rows_without(self, fold: int) -> Indices:
        return np.flatnonzero((self._row_folds != fold).all(axis=0))
