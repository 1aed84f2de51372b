"""Precision, recall and F1, from a confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nidsd.models.datasets.dataset import Indices
from nidsd.models.preprocessing import Floats

Confusion = NDArray[Any]  # true classes down, predicted classes across


def confusion_of(
    truth: Indices, predicted: Indices, classes: int, weights: Floats | None = None
) -> Confusion:
    cells = np.bincount(truth * classes + predicted, weights, minlength=classes * classes)
    return cells.reshape(classes, classes)


def macro_f1(confusion: Confusion) -> float:
    return _macro(confusion)["macro_f1"]


def summarise(confusion: Confusion, classes: Sequence[str]) -> dict[str, Any]:
    precision, recall, f1 = _by_class(confusion)
    rows = confusion.sum(axis=1).tolist()
    return {
        **_macro(confusion),
        "accuracy": confusion.trace().item() / max(confusion.sum().item(), 1),
        "benign_against_attacks": _macro(
            np.add.reduceat(np.add.reduceat(confusion, [0, 1]), [0, 1], axis=1)
        ),
        "missed_attacks": confusion[1:, 0].sum().item(),
        "false_alarms": confusion[0, 1:].sum().item(),
        "by_class": {
            name: {"precision": precision[at], "recall": recall[at], "f1": f1[at], "rows": rows[at]}
            for at, name in enumerate(classes)
        },
    }


def _macro(confusion: Confusion) -> dict[str, float]:
    """Means over the classes that have rows."""
    present = confusion.sum(axis=1) > 0
    present |= not present.any()
    means = np.array(_by_class(confusion))[:, present].mean(axis=1).tolist()
    return dict(zip(("macro_precision", "macro_recall", "macro_f1"), means, strict=True))


def _by_class(confusion: Confusion) -> list[list[float]]:
    right, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return [
        np.divide(right, whole, out=np.zeros(len(right)), where=whole > 0).tolist()
        for whole in (predicted, true, (true + predicted) / 2)
    ]
