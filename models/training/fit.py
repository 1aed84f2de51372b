"""From labelled rows to a model."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from nidsd.models.classes import default_families
from nidsd.models.datasets.dataset import Dataset
from nidsd.models.info import Architecture, ModelInfo, Training
from nidsd.models.model import Model
from nidsd.models.preparation import Preparation
from nidsd.models.training.descent import Epoch, Examples, Schedule, descend
from nidsd.models.training.loss import improved_attack_sharing
from nidsd.models.training.networks import SHALLOW_WIDTH, DenseNetwork
from nidsd.models.training.scores import confusion_of, summarise


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule = field(default_factory=Schedule)
    logarithm: bool = True
    seed: int = 0


def fit(
    name: str,
    training: Dataset,
    validation: Dataset,
    recipe: Recipe,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> Model:
    torch.manual_seed(recipe.seed)
    torch.set_num_threads(1)  # the networks are too small to gain from more, and runs then repeat
    preparation = Preparation.fit(training.rows, recipe.logarithm, training.weights)
    network = DenseNetwork(len(training.features), [SHALLOW_WIDTH], len(training.classes))
    examples = (_examples(training, preparation), _examples(validation, preparation))
    history = descend(network, improved_attack_sharing, *examples, recipe.schedule, on_epoch)
    settings = {**asdict(recipe.schedule), "seed": recipe.seed, "epochs": len(history)}
    info = ModelInfo(
        name=name,
        architecture=Architecture(name="shallow", settings={"hidden": [SHALLOW_WIDTH]}),
        features=training.features,
        preparation="log_z" if recipe.logarithm else "z",
        classes=training.classes,
        families=default_families(training.classes),
        training=Training(data=training.sources, rows=len(training), settings=settings),
    )
    weights = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
    return Model(info, preparation.tensors() | weights)


def score(model: Model, test: Dataset) -> dict[str, Any]:
    predicted = model.probabilities(test.rows).argmax(axis=1)
    return summarise(confusion_of(test.labels, predicted, len(test.classes)), test.classes)


def _examples(dataset: Dataset, preparation: Preparation) -> Examples:
    return Examples(
        torch.from_numpy(preparation.apply(dataset.rows)),
        torch.from_numpy(dataset.labels),
        None if dataset.weights is None else torch.from_numpy(dataset.weights),
    )
