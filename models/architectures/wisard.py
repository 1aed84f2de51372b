"""WiSARD, a weightless network.

Each feature is a thermometer of 16 bits, cut at quantiles of the training rows. All the bits are
dealt at random into tuples of 16, and each tuple addresses a RAM. Learning marks the addressed
cells for the row's class, and the class with most marked cells wins. A varied class, as benign is,
marks nearly every common cell, so a tie goes to the class that has marked fewest in all.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nidsd.models.info import Architecture
from nidsd.models.preprocessing import PIECE_ROWS, Floats, Preprocessor

LEVELS = TUPLE_BITS = 16  # so there are as many RAMs as features
QUANTILE_ROWS = 2000


class Wisard:
    """A WiSARD classifier. A RAM cell has a bit for each class, eight classes to a plane."""

    def __init__(
        self, tensors: Mapping[str, NDArray[Any]], classes: int, preprocessor: Preprocessor
    ) -> None:
        self._cuts, self._wiring, self._cells = (
            tensors[name] for name in ("cuts", "wiring", "cells")
        )
        self._classes, self._preprocessor = classes, preprocessor
        if self._cells.shape != (-(-classes // 8), self._cuts.shape[1] << TUPLE_BITS):
            raise ValueError("the RAMs do not fit the features and classes")

    @classmethod
    def blank(cls, inputs: Floats, classes: int, preprocessor: Preprocessor, seed: int) -> Self:
        generator, features = np.random.default_rng(seed), inputs.shape[1]
        sample = np.sort(inputs[generator.integers(len(inputs), size=QUANTILE_ROWS)], axis=0)
        # Half the cuts part the rows evenly, and half the range, where the rare values lie.
        shares = np.linspace(0, 1, LEVELS // 2 + 2, dtype=np.float32)[1:-1]
        by_rank = sample[(shares * QUANTILE_ROWS).astype(np.intp)]
        by_range = sample[0] + shares[:, np.newaxis] * (sample[-1] - sample[0])
        tensors = {
            "cuts": np.sort(np.vstack([by_rank, by_range]), axis=0),
            "wiring": generator.permutation(features * LEVELS).reshape(TUPLE_BITS, features),
            "cells": np.zeros((-(-classes // 8), features << TUPLE_BITS), dtype=np.uint8),
        }
        return cls(tensors, classes, preprocessor)

    def tensors(self) -> dict[str, NDArray[Any]]:
        return {"cuts": self._cuts, "wiring": self._wiring, "cells": self._cells}

    def learn(self, inputs: Floats, labels: NDArray[np.intp]) -> None:
        """Any number of rows at a time, in any order, with the same result."""
        self.__dict__.pop("_tie_breakers", None)
        for start in range(0, len(labels), PIECE_ROWS):
            piece = slice(start, start + PIECE_ROWS)
            addresses = self._addresses(inputs[piece])
            for label in np.unique(labels[piece]).tolist():
                self._cells[label // 8][addresses[:, labels[piece] == label]] |= 1 << label % 8

    def scores(self, values: Floats) -> Floats:
        marks = self._cells.take(self._addresses(self._preprocessor.standardise(values)), axis=1)
        counts = [
            (marks[label // 8] >> label % 8 & 1).sum(axis=0, dtype=np.uint16)
            for label in range(self._classes)
        ]
        return np.column_stack(counts) - self._tie_breakers

    @cached_property
    def _tie_breakers(self) -> Floats:
        """Less than one mark each."""
        marked = [
            np.count_nonzero(self._cells[at // 8] & 1 << at % 8) for at in range(self._classes)
        ]
        return (np.argsort(np.argsort(marked)) / self._classes).astype(np.float32)

    def _addresses(self, inputs: Floats) -> NDArray[np.intp]:
        """A line for each RAM, and a column for each row."""
        by_feature = np.ascontiguousarray(inputs.T)
        bits = (by_feature > self._cuts[:, :, np.newaxis]).reshape(-1, len(inputs))
        addresses = np.zeros(by_feature.shape, dtype=np.uint16)
        for wires in self._wiring:
            addresses <<= 1
            addresses |= bits[wires]
        return addresses + (np.arange(len(addresses)) << TUPLE_BITS)[:, np.newaxis]


def load(
    architecture: Architecture, tensors: Mapping[str, Floats], preprocessor: Preprocessor
) -> Wisard:
    return Wisard(tensors, int(str(architecture.settings["classes"])), preprocessor)
