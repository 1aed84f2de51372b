"""NAdam with early stopping."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nidsd.models.training.scores import confusion_of, macro_f1

Loss = Callable[[Tensor, Tensor], Tensor]
SCORING_ROWS = 8192  # at a time, to bound memory


@dataclass(frozen=True)
class Schedule:
    batch_size: int = 256
    learning_rate: float = 0.001
    weight_decay: float = 0
    max_epochs: int = 200
    patience: int = 15  # epochs in which neither validation loss nor F1 improves
    anneal: bool = False  # lower the rate evenly to 0 at the last epoch, and keep that epoch
    noise: float = 0  # the deviation of what is added to each input
    epoch_rows: int | None = None  # for weighted rows, how many are drawn; by default all


class Examples(NamedTuple):
    inputs: Tensor
    labels: Tensor
    weights: Tensor | None


class Epoch(NamedTuple):
    training_loss: float
    validation_loss: float
    validation_f1: float


def descend(
    network: nn.Module,
    loss: Loss,
    training: Examples,
    validation: Examples,
    schedule: Schedule,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> list[Epoch]:
    """Train, and leave the network with the weights of its best epoch on the validation rows."""
    optimiser = torch.optim.NAdam(
        network.parameters(),
        lr=schedule.learning_rate,
        weight_decay=schedule.weight_decay,
        decoupled_weight_decay=True,
    )
    history: list[Epoch] = []
    best_rank, least_loss, stale = (-math.inf, -math.inf), math.inf, 0
    best_weights = copy.deepcopy(network.state_dict())
    while len(history) < schedule.max_epochs and stale < schedule.patience:
        if schedule.anneal:
            left = 1 - len(history) / schedule.max_epochs
            optimiser.param_groups[0]["lr"] = schedule.learning_rate * left
        training_loss = _run_epoch(network, loss, optimiser, training, schedule)
        epoch = Epoch(training_loss, *_validate(network, loss, validation))
        history.append(epoch)
        on_epoch(epoch)
        rank = (epoch.validation_f1, -epoch.validation_loss)
        stale = 0 if rank > best_rank or epoch.validation_loss < least_loss else stale + 1
        least_loss = min(least_loss, epoch.validation_loss)
        if rank > best_rank or schedule.anneal:
            best_rank, best_weights = rank, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_weights)
    return history


def _run_epoch(
    network: nn.Module,
    loss: Loss,
    optimiser: torch.optim.Optimizer,
    examples: Examples,
    schedule: Schedule,
) -> float:
    if examples.weights is None:
        order = torch.randperm(len(examples.labels))
    else:
        bounds = examples.weights.double().cumsum(0)
        draws = torch.rand(schedule.epoch_rows or len(bounds), dtype=torch.double) * bounds[-1]
        order = torch.searchsorted(bounds, draws)
    losses = []
    for batch in torch.split(order, schedule.batch_size):
        optimiser.zero_grad()
        inputs = examples.inputs[batch]
        if schedule.noise:
            inputs += schedule.noise * torch.randn_like(inputs)
        value = loss(network(inputs), examples.labels[batch])
        value.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        losses.append(value.item())
    return float(np.mean(losses))


@torch.no_grad()
def _validate(network: nn.Module, loss: Loss, examples: Examples) -> tuple[float, float]:
    logits = torch.cat([network(part) for part in torch.split(examples.inputs, SCORING_ROWS)])
    weights = None if examples.weights is None else examples.weights.numpy()
    predicted = logits.argmax(dim=1).numpy()
    confusion = confusion_of(examples.labels.numpy(), predicted, logits.shape[1], weights)
    return loss(logits, examples.labels).item(), macro_f1(confusion)
