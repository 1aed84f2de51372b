"""Predictions as CSV, beside the columns that say which row each is for.

Lines are made by Arrow, a batch at a time, because a table may have millions of rows.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nidsd.models.datasets.cells import categorical_of
from nidsd.models.datasets.columns import Passthrough
from nidsd.models.preprocessing import Floats

STEPS = 10_000  # a probability has four decimals
# A cell that this matches is one that no CSV reader or spreadsheet can take for anything else.
PLAIN = r"^(\w[\w .:/=+-]*|:[\w.:-]*)?$"
CLASH_PREFIX = "input_"


class PredictionWriter:
    """A CSV writer that holds the passthrough columns until their rows have been scored."""

    def __init__(self, classes: Sequence[str], escape: Callable[[str], str]) -> None:
        self._classes, self._escape = classes, escape
        self._names: dict[str, str] = {}  # by key, as the first file to have each spells it
        self._batches: list[dict[str, Any]] = []
        self._bounds = [0]

    def add(self, rows: int, columns: Sequence[tuple[Passthrough, Any]]) -> None:
        flat = [(one, cells) for one, cells in columns if not pa.types.is_nested(cells.type)]
        self._names |= {one.key: one.name for one, _ in flat if one.key not in self._names}
        self._batches.append({one.key: self._escaped(cells) for one, cells in flat})
        self._bounds.append(self._bounds[-1] + rows)

    def text(self, probabilities: Floats) -> Iterator[str]:
        """The header, and then each batch. A column that a file lacks is empty in its rows."""
        yield ",".join(map(self._escape, self._header())) + "\n"
        classes = pa.array(map(self._escape, self._classes), pa.string())
        decimals = pa.array([*(f"{step / STEPS:.4f}" for step in range(STEPS + 1)), "nan"])
        for batch, (start, end) in zip(self._batches, pairwise(self._bounds), strict=True):
            part = probabilities[start:end]
            steps = np.rint(part.astype(np.float64) * STEPS)
            steps = np.nan_to_num(steps, nan=STEPS + 1).astype(np.intp)
            lines = pc.binary_join_element_wise(
                pa.array(np.arange(start + 1, end + 1)).cast(pa.string()),
                classes.take(part.argmax(axis=1)),
                decimals.take(steps.max(axis=1)),
                *(batch.get(key, "") for key in self._names),
                *map(decimals.take, steps.T),
                ",",
            )
            yield "\n".join(lines.to_pylist()) + "\n"

    def _header(self) -> list[str]:
        first, last = ["row", "class", "score"], [f"p_{name}" for name in self._classes]
        taken, kept = {name.casefold() for name in first + last}, []  # SQL ignores case
        for name in self._names.values():
            while name.casefold() in taken:
                name = CLASH_PREFIX + name
            taken.add(name.casefold())
            kept.append(name)
        return first + kept + last

    def _escaped(self, column: Any) -> Any:
        unchecked = pc.cast(column, pa.string(), safe=False)  # it may not be UTF-8
        texts = pc.ascii_trim_whitespace(unchecked).fill_null("")
        raw = texts.cast(pa.binary())
        odd = pc.invert(pc.match_substring_regex(raw, PLAIN))
        if not odd.true_count:
            return texts
        distinct, codes = categorical_of(raw.filter(odd))
        return pc.replace_with_mask(
            texts, odd, pa.array(map(self._escape, distinct), pa.string()).take(codes)
        )
