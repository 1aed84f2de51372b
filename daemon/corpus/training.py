"""`nidsd train`, for captures."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from nidsd.daemon.config.schema import Config
from nidsd.daemon.corpus.evaluation import try_capture
from nidsd.daemon.corpus.examples import dataset_of
from nidsd.daemon.corpus.folds import Folds
from nidsd.daemon.corpus.scorecard import scorecard
from nidsd.daemon.progress import Progress, no_progress
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.models.classes import Task
from nidsd.models.datasets.capture_labels import Capture
from nidsd.models.model import Model
from nidsd.models.training.fit import fit, score
from nidsd.models.training.recipe import Recipe
from nidsd.models.training.rehearsal import in_classes_of
from nidsd.models.training.splits import stratified


def folds_for(
    name: str,
    captures: Sequence[Capture],
    sources: list[str],
    task: Task,
    feature_set: str,
    recipe: Recipe,
    progress: Progress = no_progress,
) -> Folds:
    parent = recipe.parent
    features = parent.info.features if parent else LAYOUTS[feature_set].features
    dataset = dataset_of(captures, task, features, sources, progress)
    classed = in_classes_of(parent, dataset) if parent else dataset.for_task("all")
    return Folds(name, captures, classed, recipe, progress)


def train(folds: Folds, task: Task) -> tuple[Model, dict[str, Any]]:
    """A model, and scores of rows that were not trained on."""
    if folds.possible:
        outcomes = folds.cross_validate(partial(try_capture, config=Config()))
        model = folds.fit()
        metrics = scorecard(outcomes, [family.name for family in model.info.families], task)
        metrics["tested_on"] = "the flows of each origin, under a model trained without it"
    else:
        dataset = folds.dataset
        parts = stratified(dataset.labels, [0.8, 0.1, 0.1], folds.recipe.seed)
        training, validation, test = map(dataset.take, parts)
        model = fit(folds.name, training, validation, folds.recipe).model
        metrics = score(model, test if len(test) else training)
        metrics["tested_on"] = (
            "a tenth of the rows, which resemble the rest: too few origins to hold any out"
        )
    brief = {key: value for key, value in metrics.items() if not isinstance(value, list)}
    return model.with_info(scores=brief), metrics
