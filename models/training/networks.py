"""The networks that torch trains. Their tensors are named as `architectures` reads them."""

from collections.abc import Callable, Sequence
from itertools import count, pairwise

import torch
from torch import Tensor, nn

from nidsd.features.errors import NidsdError
from nidsd.models.architectures.convolution import POOL, WIDTH
from nidsd.models.architectures.recurrent import STEP
from nidsd.models.info import Architecture
from nidsd.models.model import Model
from nidsd.models.training.recipe import HIDDEN_LAYERS, Recipe, Trained, TrainingInput
from nidsd.models.training.sgd import train_sgd

WEIGHTS = 2000  # the review sizes its networks to about this many


class DenseNetwork(nn.Module):
    """A multilayer perceptron."""

    def __init__(
        self, inputs: int, hidden: Sequence[int], classes: int, selu: bool = False
    ) -> None:
        super().__init__()
        layers = [nn.Linear(*sizes) for sizes in pairwise([inputs, *hidden, classes])]
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear" if selu else "relu")
            nn.init.zeros_(layer.bias)
        self.layers = nn.ModuleList(layers)
        self._activate = torch.selu if selu else torch.relu

    def forward(self, values: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            values = layer(self._activate(values) if depth else values)
        return values


class ConvolutionalNetwork(nn.Module):
    """A one-dimensional convolution, max pooling and a dense layer."""

    def __init__(self, inputs: int, filters: int, classes: int) -> None:
        super().__init__()
        self.filters = nn.Conv1d(1, filters, WIDTH, padding="same")
        self.out = nn.Linear(-(-inputs // POOL) * filters, classes)

    def forward(self, values: Tensor) -> Tensor:
        padded = nn.functional.pad(values, (0, -values.shape[1] % POOL))
        pooled = nn.functional.max_pool1d(torch.relu(self.filters(padded.unsqueeze(1))), POOL)
        return self.out(pooled.transpose(1, 2).flatten(1))


class RecurrentNetwork(nn.Module):
    """One RNN, LSTM or GRU layer and a dense layer."""

    def __init__(self, cell: str, width: int, classes: int) -> None:
        super().__init__()
        self.cell = getattr(nn, cell.upper())(STEP, width, batch_first=True)
        self.out = nn.Linear(width, classes)

    def forward(self, values: Tensor) -> Tensor:
        steps = nn.functional.pad(values, (0, -values.shape[1] % STEP)).view(len(values), -1, STEP)
        return self.out(self.cell(steps)[0][:, -1])


def train(job: TrainingInput) -> Trained:
    torch.manual_seed(job.recipe.seed)
    torch.set_num_threads(1)  # the networks are too small to gain from more, and runs then repeat
    architecture, network = build(job.recipe, job.training.inputs.shape[1], job.classes)
    if job.recipe.parent:
        _inherit(network, job.recipe.parent)
    history = train_sgd(network, job)
    tensors = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
    return Trained(architecture, tensors, history)


def build(recipe: Recipe, inputs: int, classes: int) -> tuple[Architecture, nn.Module]:
    name = recipe.architecture
    if name in HIDDEN_LAYERS:
        hidden, selu = recipe.hidden or HIDDEN_LAYERS[name], name == "rosay"
        dense = Architecture(name=name, settings={"hidden": list(hidden), "selu": selu})
        return dense, DenseNetwork(inputs, hidden, classes, selu)
    if name == "cnn":
        network = _sized(lambda filters: ConvolutionalNetwork(inputs, filters, classes))
        return Architecture(name=name, kind="convolution"), network
    network = _sized(lambda width: RecurrentNetwork(name, width, classes))
    return Architecture(name=name, kind="recurrent"), network


def _sized(make: Callable[[int], nn.Module]) -> nn.Module:
    """The narrowest with enough weights."""
    networks = map(make, count(2))
    return next(one for one in networks if sum(map(torch.numel, one.parameters())) >= WEIGHTS)


def _inherit(network: nn.Module, parent: Model) -> None:
    """The outputs of new classes keep their random start."""
    for key, tensor in network.state_dict().items():
        own = parent.tensors.get(key)
        if own is None or own.shape[1:] != tensor.shape[1:] or len(own) > len(tensor):
            raise NidsdError(f"model {parent.info.name}: it cannot be given further classes")
        tensor[: len(own)] = torch.tensor(own)
