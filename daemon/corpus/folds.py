"""Training on captures, with thresholds and scores that come from origins held out of it."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nidsd.daemon.config.schema import Config
from nidsd.daemon.corpus.evaluation import Outcome, try_capture
from nidsd.daemon.corpus.examples import origins_of
from nidsd.daemon.corpus.scorecard import is_right
from nidsd.daemon.corpus.workers import Result, run_all
from nidsd.daemon.progress import Progress
from nidsd.models.classes import BENIGN, family_of
from nidsd.models.datasets.capture_labels import LAB, Capture
from nidsd.models.datasets.dataset import Dataset
from nidsd.models.model import Model
from nidsd.models.training.fit import fit
from nidsd.models.training.recipe import Recipe
from nidsd.models.training.splits import folds_of_groups, stratified

FOLDS = 5
# Of equally good ones, the first is taken. Any higher, and kinds of attack that only the lab has
# begin to be missed.
THRESHOLDS = (0.98, 0.95, 0.9, 0.8)
VALIDATION_SHARE = 0.03
NO_FOLD = -1

HeldOut = tuple[int, ...]


@dataclass
class Folds:
    """A dataset of captures, with its origins dealt into folds."""

    name: str
    captures: Sequence[Capture]
    dataset: Dataset
    recipe: Recipe
    progress: Progress

    def __post_init__(self) -> None:
        assert self.dataset.groups is not None
        origins = origins_of(self.captures)
        lab = origins.index(LAB) if LAB in origins else NO_FOLD
        public = self.dataset.groups != lab
        self._fold_of = np.full(len(origins), NO_FOLD)
        if public.any():
            labels, groups = self.dataset.labels[public], self.dataset.groups[public]
            dealt = folds_of_groups(labels, groups, FOLDS, self.recipe.seed)
            self._fold_of[np.unique(groups)] = dealt[np.unique(groups)]
        self._row_folds = self._fold_of[self.dataset.groups]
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
        rests = (self.dataset.labels[self._row_folds != fold] for fold in range(FOLDS))
        return bool(self._members) and all(len(np.unique(rest)) == classes for rest in rests)

    def fit_all(self) -> tuple[Model, list[Outcome]]:
        """A model of everything, and the outcome of each capture under a model without it."""
        jobs: list[HeldOut] = [(), *((fold,) for fold in range(FOLDS))]
        (model, _), *folds = run_all("Training", self._fit_and_try, jobs, self.progress)
        return model, [outcome for _, found in folds for _, outcome in found]

    def cross_validate(self, trial: Callable[[Capture, Model], Result]) -> list[Result]:
        """A fold's thresholds come from the other folds, each under a model that saw neither."""
        pairs: list[HeldOut] = list(combinations(range(FOLDS), 2))
        fitted = run_all("Inner folds", self._fit_and_try, pairs, self.progress)
        inner = dict(zip(pairs, fitted, strict=True))

        def test(fold: int) -> dict[int, Result]:
            found = (found for pair, (_, found) in inner.items() if fold in pair)
            others = [outcome for some in found for its, outcome in some if its != fold]
            model = with_best_thresholds(self._fit((fold,)), others)
            members = enumerate(self._members)
            return {at: trial(capture, model) for at, (capture, its) in members if its == fold}

        results = ChainMap(*run_all("Outer folds", test, range(FOLDS), self.progress))
        return [results[at] for at in range(len(self._members))]

    def _fit(self, held_out: HeldOut) -> Model:
        rows = np.flatnonzero(~np.isin(self._row_folds, held_out))
        shares = [1 - VALIDATION_SHARE, VALIDATION_SHARE]
        parts = stratified(self.dataset.labels[rows], shares, self.recipe.seed)
        training, validation = (self.dataset.take(rows[part]) for part in parts)
        return fit(self.name, training, validation, self.recipe).model

    def _fit_and_try(self, held_out: HeldOut) -> tuple[Model, list[tuple[int, Outcome]]]:
        model = self._fit(held_out)
        ladder = [_with_thresholds(model, [one] * len(model.info.families)) for one in THRESHOLDS]
        tried = [(fold, capture) for capture, fold in self._members if fold in held_out]
        return model, [(fold, try_capture(capture, ladder, Config())) for fold, capture in tried]


def with_best_thresholds(model: Model, outcomes: Sequence[Outcome]) -> Model:
    """For each family, the threshold with the fewest missed captures and false alerts."""

    def mistakes(family: str, rung: int) -> int:
        total = 0
        for outcome in outcomes:
            alerts = [one for one in outcome.alerts[rung] if family_of(one.attack) == family]
            wanted = [rule.label.lower() for rule in outcome.capture.attacks if rule.scored]
            total += sum(alert.truth in (BENIGN, "answer") for alert in alerts)
            total += family in map(family_of, wanted) and not any(map(is_right, alerts))
        return total

    rungs = [
        np.argmin([mistakes(family.name, rung) for rung in range(len(THRESHOLDS))])
        for family in model.info.families
    ]
    return _with_thresholds(model, [THRESHOLDS[rung] for rung in rungs])


def _with_thresholds(model: Model, thresholds: Iterable[float]) -> Model:
    pairs = zip(model.info.families, thresholds, strict=True)
    return model.with_info(families=[one.model_copy(update={"threshold": to}) for one, to in pairs])
