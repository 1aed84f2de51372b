"""Every choice in training a model."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from numpy.typing import NDArray

from nidsd.models.datasets.dataset import Indices
from nidsd.models.info import Architecture
from nidsd.models.model import Model
from nidsd.models.preprocessing import Floats, Preprocessor

HIDDEN_LAYERS = {
    "shallow": (110,),
    "rosay": (64, 32),
    "dong": (100,) * 10,
    "mlp-1": (26,),
    "deep-2": (23, 10),
    "deep-3": (20, 16, 11),
}
REVIEWED_NETWORKS = ("mlp-1", "deep-2", "deep-3", "cnn", "rnn", "lstm", "gru")
REVIEWED = (*REVIEWED_NETWORKS, "wisard", "lvq1", "lvq2", "lvq3", "som")
# The module of models.training whose `train` makes each.
TRAINERS = {
    **dict.fromkeys([*HIDDEN_LAYERS, *REVIEWED_NETWORKS], "networks"),
    **dict.fromkeys(["lvq1", "lvq2", "lvq3", "som"], "kohonen"),
    **dict.fromkeys(["wisard", "knn", "forest"], "direct"),
}
LOSSES = ("improved", "dong", "cross-entropy")


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters of gradient descent."""

    batch_size: int = 256
    learning_rate: float = 0.001
    weight_decay: float = 0
    max_epochs: int = 200
    patience: int = 15  # epochs in which neither validation loss nor F1 improves
    halve_after: int | None = None  # such epochs, after which the rate is halved
    anneal: bool = False  # lower the rate evenly to 0 at the last epoch, and keep that epoch
    noise: float = 0  # the deviation of what is added to each input
    epoch_rows: int | None = None  # the most that are drawn for an epoch


PAPER_SCHEDULE = Schedule()
TABLE_SCHEDULE = Schedule(learning_rate=0.003, patience=16, halve_after=4, epoch_rows=300_000)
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
# Few infections are published, so far more decay is needed for a model to hold on other families.
PEER_SCHEDULE = Schedule(
    batch_size=512,
    learning_rate=0.005,
    weight_decay=1.5,
    max_epochs=16,
    anneal=True,
    noise=0.1,
    epoch_rows=48_000,
)
TUNING_SCHEDULE = Schedule(max_epochs=8, anneal=True, noise=0.15, epoch_rows=30_000)


class Epoch(NamedTuple):
    """The losses and scores after one epoch."""

    training_loss: float
    validation_loss: float
    validation_f1: float
    validation_mse: float


@dataclass(frozen=True)
class Recipe:
    """The choices for one training run: architecture, loss, schedule and seed."""

    schedule: Schedule = TABLE_SCHEDULE
    architecture: str = "shallow"
    hidden: tuple[int, ...] | None = None  # in place of the architecture's own layers
    loss: str | None = None  # by default, the one that the architecture's authors used
    as_published: bool = False  # no logarithm, and the loss as printed
    seed: int = 0
    parent: Model | None = None  # to fine-tune; the dataset's classes must begin with its own
    on_epoch: Callable[[Epoch], None] | None = None

    @property
    def loss_name(self) -> str:
        return self.loss or {"shallow": "improved", "dong": "dong"}.get(
            self.architecture, "cross-entropy"
        )

    def settings(self) -> dict[str, Any]:
        """The choices that this architecture's trainer reads, with their defaults filled in."""
        settings = {"arch": self.architecture, "parent": self.parent and self.parent.title}
        if TRAINERS[self.architecture] != "networks":
            return settings
        hidden = HIDDEN_LAYERS.get(self.architecture)
        network = {"hidden": hidden and (self.hidden or hidden), "loss": self.loss_name}
        return {**settings, **network, **asdict(self.schedule)}


class LabelledInputs(NamedTuple):
    """Preprocessed rows, with their labels and sampling weights."""

    inputs: Floats
    labels: Indices
    weights: Floats | None


class TrainingInput(NamedTuple):
    """A trainer's argument: the data, its preprocessor and the recipe."""

    training: LabelledInputs
    validation: LabelledInputs
    classes: int
    preprocessor: Preprocessor
    recipe: Recipe


class Trained(NamedTuple):
    """A trainer's result: the architecture, its tensors and the learning curve."""

    architecture: Architecture
    tensors: dict[str, NDArray[Any]]
    history: list[Epoch]


def tuning_recipe(parent: Model, seed: int) -> Recipe:
    architecture = parent.info.architecture
    hidden = architecture.settings.get("hidden")
    layers = tuple(int(str(width)) for width in hidden) if isinstance(hidden, list) else None
    recipe = Recipe(TUNING_SCHEDULE, architecture.name, layers, seed=seed, parent=parent)
    if parent.info.judges_peers:  # noise, or a loss that favours a class, would move its scores
        return replace(recipe, schedule=replace(TUNING_SCHEDULE, noise=0), loss="cross-entropy")
    return recipe
