"""Raw features to a model's inputs: imputation, an optional logarithm, and z-scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Numbers = NDArray[np.floating[Any]]

TENSORS = ("least", "median", "most", "mean", "deviation")
PREFIX = "preparation."
PIECE_ROWS = 4096  # at a time, so that a large table is never copied whole
LARGEST = 1e38
LEAST_DEVIATION = 1e-12  # a feature that varies less is taken as constant


@dataclass(frozen=True)
class Preprocessor:
    """The imputation, logarithm and scaling that were fitted to the training rows.

    An infinity becomes its column's extreme and a NaN its median, as seen in training.
    """

    logarithm: bool
    least: Floats
    median: Floats
    most: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, rows: Numbers, logarithm: bool) -> Self:
        # A column at a time, so that a large table is never copied whole.
        columns = [_describe(column, logarithm) for column in rows.T]
        return cls(logarithm, *np.array(columns, dtype=np.float32).T.copy())

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Floats], logarithm: bool, inputs: int) -> Self:
        preprocessor = cls(logarithm, *(tensors[PREFIX + name] for name in TENSORS))
        if any(tensor.shape != (inputs,) for tensor in preprocessor.tensors().values()):
            raise ValueError("the preparation does not fit the features")
        if not (preprocessor.deviation > 0).all():
            raise ValueError("a deviation is not above 0")
        return preprocessor

    def tensors(self) -> dict[str, Floats]:
        return {PREFIX + name: getattr(self, name) for name in TENSORS}

    def apply(self, rows: Numbers) -> Floats:
        inputs = np.empty(rows.shape, dtype=np.float32)
        for start in range(0, len(rows), PIECE_ROWS):
            piece = slice(start, start + PIECE_ROWS)
            self.standardise(self.impute_and_log(rows[piece], inputs[piece]))
        return inputs

    def impute_and_log(self, rows: Numbers, out: Floats) -> Floats:
        """Every step but the z-scores."""
        if self.logarithm and rows.size and rows.min() >= 0 and rows.max() < LARGEST:
            np.add(rows, 1, out=out, dtype=np.float32, casting="same_kind")
            return np.log(out, out=out)
        with np.errstate(over="ignore"):
            out[:] = rows
        if not np.isfinite(out).all():
            out[:] = self.imputed(out)
        if self.logarithm:
            out[:] = signed_logarithm(out)
        return out

    def imputed(self, values: Floats) -> Floats:
        faults = [np.isnan(values), np.isposinf(values), np.isneginf(values)]
        return np.select(faults, [self.median, self.most, self.least], values)

    def standardise(self, values: Floats) -> Floats:
        """The z-scores, in place."""
        values -= self.mean
        values /= self.deviation
        return values

    def undo(self, inputs: Floats) -> Floats:
        values = inputs * self.deviation + self.mean
        return np.copysign(np.expm1(np.abs(values)), values) if self.logarithm else values


def signed_logarithm(values: Floats) -> Floats:
    sizes = np.abs(values)
    sizes += 1
    np.log(sizes, out=sizes)  # log1p is not vectorised on most processors
    return np.copysign(sizes, values, out=sizes)


def _describe(column: Numbers, logarithm: bool) -> list[float]:
    with np.errstate(over="ignore"):
        values = column.astype(np.float32)
    finite = values[np.isfinite(values)]
    least, median, most = np.percentile(finite, [0, 50, 100]) if len(finite) else (0, 0, 0)
    values = np.nan_to_num(values, nan=median, posinf=most, neginf=least)
    exact = (signed_logarithm(values) if logarithm else values).astype(np.float64)
    mean, deviation = exact.mean(), exact.std()
    varies = least < most and deviation > LEAST_DEVIATION
    return [least, median, most, mean, deviation if varies else 1]
