"""The search for the smallest network that is good enough: first its width, then its depth."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from nidsd.models.datasets.dataset import Dataset
from nidsd.models.experiments.protocols import splits_of
from nidsd.models.training.fit import fit, score
from nidsd.models.training.recipe import Recipe

log = logging.getLogger(__name__)

WIDTHS = (2, 5, 10, 20, 35, 50, 80, 110, 150, 200, 300)
FURTHER_LAYER, MAX_DEPTH = 100, 10
PATIENCE = 2  # sizes in a row that gain too little

Layers = tuple[int, ...]


class Search(NamedTuple):
    """The result of a search: the chosen hidden layers, and each size that was tried."""

    hidden: Layers
    steps: dict[str, list[dict[str, Any]]]  # by width and by depth, with their validation scores


def search(dataset: Dataset, recipe: Recipe, least_gain: float) -> Search:
    """The test rows of the 80/10/10 split play no part in it."""
    training, validation, _ = map(dataset.take, next(splits_of(dataset, "split", recipe.seed)))
    if not len(validation):
        validation = training
    tried: dict[Layers, dict[str, Any]] = {}

    def attempt(hidden: Layers) -> dict[str, Any]:
        if hidden not in tried:
            model = fit("search", training, validation, replace(recipe, hidden=hidden)).model
            scores = {
                key: value
                for key, value in score(model, validation).items()
                if key.startswith("macro")
            }
            weights = sum(
                tensor.size for name, tensor in model.tensors.items() if name.startswith("layers.")
            )
            tried[hidden] = {"hidden": list(hidden), "weights": weights, **scores}
            log.info("layers %s: validation F1 %.4f", list(hidden), scores["macro_f1"])
        return tried[hidden]

    def grow(candidates: Iterable[Layers]) -> tuple[Layers, list[dict[str, Any]]]:
        steps: list[dict[str, Any]] = []
        best = 0
        for hidden in candidates:
            steps.append(attempt(hidden))
            if steps[-1]["macro_f1"] >= steps[best]["macro_f1"] + least_gain:
                best = len(steps) - 1
            if len(steps) - 1 - best == PATIENCE:
                break
        return tuple(steps[best]["hidden"]), steps

    first, by_width = grow((width,) for width in WIDTHS)
    hidden, by_depth = grow(first + (FURTHER_LAYER,) * more for more in range(MAX_DEPTH))
    return Search(hidden, {"width": by_width, "depth": by_depth})
