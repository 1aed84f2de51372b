"""From labelled rows to a model."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

from nidsd.features.errors import NidsdError
from nidsd.models.classes import default_families
from nidsd.models.datasets.dataset import Dataset
from nidsd.models.drift import reference_of
from nidsd.models.info import Architecture, Family, ModelInfo, Training
from nidsd.models.model import Model
from nidsd.models.preparation import Preparation
from nidsd.models.training.descent import Epoch, Examples, Schedule, descend
from nidsd.models.training.loss import improved_attack_sharing
from nidsd.models.training.networks import SHALLOW_WIDTH, DenseNetwork
from nidsd.models.training.rehearsal import rehearsal_of, with_rehearsal
from nidsd.models.training.scores import confusion_of, summarise

SAMPLE_ROWS = 30_000

# Noise and decay keep a model from fitting the few networks that its captures come from.
CAPTURE_SCHEDULE = Schedule(
    batch_size=1024,
    learning_rate=0.005,
    weight_decay=0.05,
    max_epochs=16,
    anneal=True,
    noise=0.15,
    epoch_rows=200_000,
)
TUNING_SCHEDULE = Schedule(max_epochs=8, anneal=True, noise=0.15, epoch_rows=30_000)


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule = field(default_factory=Schedule)
    logarithm: bool = True
    seed: int = 0
    parent: Model | None = None  # to fine-tune; the dataset's classes must begin with its own


def fit(
    name: str,
    training: Dataset,
    validation: Dataset,
    recipe: Recipe,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> Model:
    torch.manual_seed(recipe.seed)
    torch.set_num_threads(1)  # the networks are too small to gain from more, and runs then repeat
    parent, rows = recipe.parent, len(training)
    training = with_rehearsal(parent, training) if parent else training
    sample = _draw(training, recipe.seed)
    network = DenseNetwork(len(training.features), [SHALLOW_WIDTH], len(training.classes))
    if parent:
        preparation = parent.preparation
        _inherit(network, parent)
    else:
        basis = training if training.weights is None else sample
        preparation = Preparation.fit(basis.rows, recipe.logarithm)
    examples = (_examples(training, preparation), _examples(validation, preparation))
    history = descend(network, improved_attack_sharing, *examples, recipe.schedule, on_epoch)
    settings = {**asdict(recipe.schedule), "seed": recipe.seed, "epochs": len(history)}
    info = ModelInfo(
        name=name,
        architecture=Architecture(name="shallow", settings={"hidden": [SHALLOW_WIDTH]}),
        features=training.features,
        preparation="log_z" if preparation.logarithm else "z",
        classes=training.classes,
        families=_families(training.classes, parent),
        training=Training(
            data=training.sources,
            rows=rows,
            settings=settings,
            parent=parent.title if parent else None,
        ),
    )
    tensors = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
    tensors |= reference_of(preparation.apply(sample.rows)) | rehearsal_of(sample, preparation)
    return Model(info, preparation.tensors() | tensors)


def score(model: Model, test: Dataset) -> dict[str, Any]:
    predicted = model.probabilities(test.rows).argmax(axis=1)
    return summarise(confusion_of(test.labels, predicted, len(test.classes)), test.classes)


def _inherit(network: torch.nn.Module, parent: Model) -> None:
    """The outputs of new classes keep their random start."""
    if parent.info.architecture.name != "shallow":
        raise NidsdError(f"model {parent.info.name}: only the shallow network can be fine-tuned")
    for key, tensor in network.state_dict().items():
        tensor[: len(parent.tensors[key])] = torch.tensor(parent.tensors[key])


def _families(classes: list[str], parent: Model | None) -> list[Family]:
    rules = {family.name: family for family in parent.info.families} if parent else {}
    return [
        rules.get(family.name, family).model_copy(update={"classes": family.classes})
        for family in default_families(classes)
    ]


def _draw(dataset: Dataset, seed: int) -> Dataset:
    weights = None if dataset.weights is None else dataset.weights.astype(np.float64)
    chances = None if weights is None else weights / weights.sum()
    return dataset.take(np.random.default_rng(seed).choice(len(dataset), SAMPLE_ROWS, p=chances))


def _examples(dataset: Dataset, preparation: Preparation) -> Examples:
    return Examples(
        torch.from_numpy(preparation.apply(dataset.rows)),
        torch.from_numpy(dataset.labels),
        None if dataset.weights is None else torch.from_numpy(dataset.weights),
    )
