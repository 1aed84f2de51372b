"""The review's experiments, and the comparison of the three losses. Each yields rows of a table."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nidsd.features.errors import NidsdError
from nidsd.models.classes import BENIGN, class_of
from nidsd.models.datasets.dataset import Dataset
from nidsd.models.datasets.known import key_of
from nidsd.models.experiments.protocols import splits_of
from nidsd.models.training.fit import Fitted, fit, score
from nidsd.models.training.recipe import LOSSES, TRAINERS, Recipe

SIZES = (1000, 2000, 5000, 10_000, 20_000)
LEAST_ROWS = 100  # of an attack, for it to be a task unless it is asked for
MSE_ROWS, MSE_EPOCHS = 2000, 100
LOSS_SEEDS = 5
TIMED_ROWS = 8192
WARM_UP_ROWS = 256

Row = dict[str, Any]


def group_of(label: str) -> str:
    """The review takes all web attacks as one, and all adware."""
    general = next((name for name in ("webattack", "adware") if name in key_of(label)), None)
    return general or class_of(label, "simplified") or label


@dataclass
class Comparison:
    """The experiments that compare architectures or losses on one dataset."""

    dataset: Dataset
    recipe: Recipe
    architectures: Sequence[str]
    attacks: Sequence[str]  # by default, all that have enough rows

    def __post_init__(self) -> None:
        groups = [group_of(name) for name in self.dataset.classes]
        self._rows = {
            name: np.flatnonzero(
                np.isin(self.dataset.labels, np.flatnonzero(np.array(groups) == name))
            )
            for name in dict.fromkeys(groups)
        }
        known = {key_of(name): name for name in list(self._rows)[1:]}
        if unknown := [name for name in self.attacks if key_of(name) not in known]:
            raise NidsdError(
                f"there is no attack {unknown[0]}; there are {', '.join(known.values())}"
            )
        common = [name for name in known.values() if len(self._rows[name]) >= LEAST_ROWS]
        self.attacks = (
            [known[key_of(name)] for name in self.attacks] or common or list(known.values())
        )

    def binary(self) -> Iterator[Row]:
        for attack in self.attacks:
            yield from self._each_model(attack, self._balanced([attack], SIZES[-1]))

    def multiclass(self) -> Iterator[Row]:
        if len(self.attacks) > 1:
            yield from self._each_model(
                "+".join(self.attacks), self._balanced(self.attacks, SIZES[-1])
            )

    def sizes(self) -> Iterator[Row]:
        """Benign against the attack that has most rows, as far as the rows go."""
        attack = max(self.attacks, key=lambda name: len(self._rows[name]))
        for size in SIZES:
            task = self._balanced([attack], size)
            yield from self._each_model(attack, task)
            if len(task) < size:
                return

    def mse(self) -> Iterator[Row]:
        task = self._balanced(self.attacks, MSE_ROWS)
        schedule = replace(
            self.recipe.schedule, max_epochs=MSE_EPOCHS, patience=MSE_EPOCHS, halve_after=None
        )
        for name in [name for name in self.architectures if TRAINERS[name] == "networks"]:
            fitted, _ = self._fit(task, replace(self.recipe, architecture=name, schedule=schedule))
            errors = [epoch.validation_mse for epoch in fitted.history]
            low, median, high = np.percentile(errors, [25, 50, 75]).tolist()
            yield {"model": name, "median_mse": median, "iqr_mse": high - low, "mse": errors}

    def losses(self) -> Iterator[Row]:
        """The shallow network on the whole dataset. Each seed has a split of its own."""
        for loss in LOSSES:
            for seed in range(self.recipe.seed, self.recipe.seed + LOSS_SEEDS):
                fitted, test = self._fit(self.dataset, replace(self.recipe, loss=loss, seed=seed))
                scores = score(fitted.model, test)
                kept = {key: scores[key] for key in ("macro_f1", "missed_attacks", "false_alarms")}
                yield {"loss": loss, "seed": seed, "test_rows": len(test), **kept}

    def _balanced(self, attacks: Sequence[str], size: int) -> Dataset:
        classes = [BENIGN, *attacks]
        each = min(size // len(classes), *(len(self._rows[name]) for name in classes))
        generator = np.random.default_rng(self.recipe.seed)
        chosen = [generator.choice(self._rows[name], each, replace=False) for name in classes]
        task = self.dataset.take(np.concatenate(chosen))
        return replace(task, classes=classes, labels=np.repeat(np.arange(len(classes)), each))

    def _each_model(self, title: str, task: Dataset) -> Iterator[Row]:
        for name in self.architectures:
            self._warm_up(name, task)
            fitted, test = self._fit(task, replace(self.recipe, architecture=name))
            scores, rows = (
                score(fitted.model, test),
                np.resize(test.rows, (TIMED_ROWS, len(task.features))),
            )
            began = time.perf_counter()
            fitted.model.table_probabilities(rows)
            yield {
                **{"task": title, "rows": len(task), "model": name},
                **{key: scores[key] for key in ("accuracy", "macro_f1")},
                "training_s": fitted.seconds,
                "flows_per_s": round(TIMED_ROWS / (time.perf_counter() - began)),
                **{
                    f"f1_{label}": one["f1"]
                    for label, one in scores["by_class"].items()
                    if len(task.classes) > 2
                },
            }

    def _warm_up(self, name: str, task: Dataset) -> None:
        """A short run that is not timed, in which the libraries load what they put off loading."""
        few = task.take(np.arange(0, len(task), max(len(task) // WARM_UP_ROWS, 1)))
        schedule = replace(self.recipe.schedule, max_epochs=1)
        fit(name, few, few, replace(self.recipe, architecture=name, schedule=schedule))

    def _fit(self, task: Dataset, recipe: Recipe) -> tuple[Fitted, Dataset]:
        training, validation, test = map(task.take, next(splits_of(task, "split", recipe.seed)))
        if not len(test):
            raise NidsdError("there are too few rows to keep any for a test")
        return fit(recipe.architecture, training, validation, recipe), test
