"""The label of each row of a table, from the one or more columns that hold it."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from nidsd.features.errors import NidsdError
from nidsd.models.classes import class_of
from nidsd.models.datasets.cells import Categorical, categorical_of
from nidsd.models.datasets.columns import Columns

UNLABELLED = {"", "needlabel", "needmanuallabel", "no_label", "nan"}


def is_unlabelled(label: str) -> bool:
    return class_of(label, "all") in UNLABELLED


def labels_of(source: str, columns: Columns, cells: Sequence[Any]) -> Categorical:
    """Columns of one name are merged, and those of different names are joined."""
    labels = Categorical([""], np.zeros(len(cells[0]), dtype=np.intp))
    for places in columns.label_parts:
        merge = partial(_agreed, f"{source}: the column {columns.header[places[0]]}")
        part = reduce(partial(_combined, merge), (categorical_of(cells[at]) for at in places))
        labels = _combined(_joined, labels, part)
    return labels


def _combined(
    rule: Callable[[str, str], str], left: Categorical, right: Categorical
) -> Categorical:
    used, codes = np.unique(left.codes * len(right.distinct) + right.codes, return_inverse=True)
    pairs = (divmod(one, len(right.distinct)) for one in used)
    return Categorical([rule(left.distinct[a], right.distinct[b]) for a, b in pairs], codes)


def _joined(first: str, second: str) -> str:
    return " ".join(dict.fromkeys([first, second])).strip()


def _agreed(place: str, first: str, second: str) -> str:
    """Labelling tools add their column after the one in which the meter left a placeholder."""
    if is_unlabelled(first):
        return second
    if is_unlabelled(second) or class_of(first, "all") == class_of(second, "all"):
        return first
    raise NidsdError(
        f"{place} is there twice, and a row has both {first[:40]!r} and {second[:40]!r};"
        " delete one of the two columns"
    )
