"""From labelled rows to a model, of any architecture."""

import time
from dataclasses import asdict
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from nidsd.features.errors import NidsdError
from nidsd.models.classes import default_families
from nidsd.models.datasets.dataset import Dataset
from nidsd.models.drift import reference_of
from nidsd.models.info import MAX_NAME, Family, ModelInfo, Training
from nidsd.models.model import Model
from nidsd.models.preprocessing import Preprocessor
from nidsd.models.training.recipe import (
    TRAINERS,
    Epoch,
    LabelledInputs,
    Recipe,
    Trained,
    TrainingInput,
)
from nidsd.models.training.rehearsal import rehearsal_of, with_rehearsal
from nidsd.models.training.scores import confusion_of, summarise

SAMPLE_ROWS = 30_000


class Fitted(NamedTuple):
    """A newly trained model, with its learning curve and training time."""

    model: Model
    history: list[Epoch]
    seconds: float  # in the trainer alone


def fit(name: str, training: Dataset, validation: Dataset, recipe: Recipe) -> Fitted:
    parent, rows = recipe.parent, len(training)
    if (
        parent
        and TRAINERS.get(recipe.architecture) != "networks"
        and recipe.architecture != "wisard"
    ):
        raise NidsdError(f"model {parent.info.name}: only networks and WiSARD can be fine-tuned")
    training = with_rehearsal(parent, training) if parent else training
    sample = _draw(training, recipe.seed)
    basis = training if training.weights is None else sample
    preprocessor = (
        parent.preparation if parent else Preprocessor.fit(basis.rows, not recipe.as_published)
    )
    parts = (training, validation if len(validation) else sample)
    training_set, validation_set = (
        LabelledInputs(preprocessor.apply(one.rows), one.labels, one.weights) for one in parts
    )
    trainer = import_module(f"nidsd.models.training.{TRAINERS[recipe.architecture]}")
    began = time.perf_counter()
    trained: Trained = trainer.train(
        TrainingInput(training_set, validation_set, len(training.classes), preprocessor, recipe)
    )
    seconds = time.perf_counter() - began

    settings: dict[str, Any] = {"seed": recipe.seed}
    if trained.history:
        settings |= asdict(recipe.schedule) | {
            "loss": recipe.loss_name,
            "epochs": len(trained.history),
        }
    info = ModelInfo(
        name=name[:MAX_NAME],
        architecture=trained.architecture,
        features=training.features,
        preparation="log_z" if preprocessor.logarithm else "z",
        classes=training.classes,
        families=_families(training.classes, parent),
        quiet=parent.info.quiet if parent else [],
        training=Training(
            data=training.sources,
            rows=rows,
            dataset=training.kind or (parent.info.training.dataset if parent else None),
            settings=settings,
            parent=parent.title if parent else None,
        ),
    )
    tensors = (
        preprocessor.tensors() | trained.tensors | reference_of(preprocessor.apply(sample.rows))
    )
    return Fitted(
        Model(info, tensors | rehearsal_of(sample, preprocessor)), trained.history, seconds
    )


def score(model: Model, test: Dataset) -> dict[str, Any]:
    predicted = model.table_probabilities(test.rows).argmax(axis=1)
    return summarise(confusion_of(test.labels, predicted, len(test.classes)), test.classes)


def _families(classes: list[str], parent: Model | None) -> list[Family]:
    rules = {family.name: family for family in parent.info.families} if parent else {}
    return [
        rules.get(family.name, family).model_copy(update={"classes": family.classes})
        for family in default_families(classes)
    ]


def _draw(dataset: Dataset, seed: int) -> Dataset:
    weights = None if dataset.weights is None else dataset.weights.astype(np.float64)
    chances = None if weights is None else weights / weights.sum()
    size = min(SAMPLE_ROWS, 4 * len(dataset))
    return dataset.take(np.random.default_rng(seed).choice(len(dataset), size, p=chances))
