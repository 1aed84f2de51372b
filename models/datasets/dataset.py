"""Labelled rows in memory."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nidsd.features.errors import NidsdError
from nidsd.models.classes import BENIGN, Task, class_of, in_order
from nidsd.models.info import MAX_CLASSES
from nidsd.models.preprocessing import Floats

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Dataset:
    """A feature matrix, with a label for each row."""

    features: list[str]
    rows: Floats
    classes: list[str]
    labels: Indices  # into `classes`
    sources: list[str]  # file names, for the model's description
    groups: Indices | None = None  # rows of one group are too alike to be on both sides of a split
    weights: Floats | None = None  # how often each row is drawn in training
    second_groups: Indices | None = None  # for rows that are of two groups at once
    kind: str | None = None  # the name of a known.Kind

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: NDArray[Any]) -> Self:
        return replace(
            self,
            rows=self.rows[chosen],
            labels=self.labels[chosen],
            groups=None if self.groups is None else self.groups[chosen],
            second_groups=None if self.second_groups is None else self.second_groups[chosen],
            weights=None if self.weights is None else self.weights[chosen],
        )

    def for_task(self, task: Task) -> Self:
        """Fold the labels into the task's classes, benign first, and drop rows outside them."""
        folded = [class_of(label, task) for label in self.classes]
        classes = in_order(name for index in np.unique(self.labels) if (name := folded[index]))
        if len(classes) < 2 or classes[0] != BENIGN:
            raise NidsdError(
                f"{', '.join(self.sources)}: training needs benign rows and attack rows, and with"
                f" --classes {task} the classes are: {', '.join(classes[:20]) or 'none'}"
                + (". Name the benign label with --benign" if len(classes) > 1 else "")
            )
        if len(classes) > MAX_CLASSES:
            raise NidsdError(f"there are {len(classes):,} classes; the limit is {MAX_CLASSES}")
        numbers = np.array([classes.index(name) if name in classes else -1 for name in folded])
        result = replace(self, classes=classes, labels=numbers[self.labels])
        return result if (result.labels >= 0).all() else result.take(result.labels >= 0)
