"""NAdam with early stopping."""

import copy
import math

import numpy as np
import torch
from torch import nn

from nidsd.models.preprocessing import PIECE_ROWS
from nidsd.models.training.loss import Loss, loss_named
from nidsd.models.training.recipe import Epoch, LabelledInputs, Schedule, TrainingInput
from nidsd.models.training.scores import confusion_of, macro_f1


def train_sgd(network: nn.Module, job: TrainingInput) -> list[Epoch]:
    """Train, and leave the network with the weights of its best epoch on the validation rows."""
    recipe, schedule = job.recipe, job.recipe.schedule
    loss = loss_named(recipe.loss_name, recipe.as_published)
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
        elif schedule.halve_after and stale and stale % schedule.halve_after == 0:
            optimiser.param_groups[0]["lr"] /= 2
        training_loss = _run_epoch(network, loss, optimiser, job.training, schedule)
        epoch = Epoch(training_loss, *_validate(network, loss, job.validation))
        history.append(epoch)
        if recipe.on_epoch:
            recipe.on_epoch(epoch)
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
    examples: LabelledInputs,
    schedule: Schedule,
) -> float:
    if examples.weights is None:
        order = torch.randperm(len(examples.labels))[: schedule.epoch_rows]
    else:
        bounds = torch.from_numpy(examples.weights).double().cumsum(0)
        draws = torch.rand(schedule.epoch_rows or len(bounds), dtype=torch.double) * bounds[-1]
        order = torch.searchsorted(bounds, draws)
    losses = []
    for batch in torch.split(order, schedule.batch_size):
        inputs, labels = (
            torch.from_numpy(part[batch.numpy()]) for part in (examples.inputs, examples.labels)
        )
        if schedule.noise:
            inputs += schedule.noise * torch.randn_like(inputs)
        optimiser.zero_grad()
        value = loss(network(inputs), labels)
        value.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        losses.append(value.item())
    return float(np.mean(losses))


@torch.no_grad()
def _validate(
    network: nn.Module, loss: Loss, examples: LabelledInputs
) -> tuple[float, float, float]:
    inputs, labels = torch.from_numpy(examples.inputs), torch.from_numpy(examples.labels)
    logits = torch.cat([network(part) for part in torch.split(inputs, PIECE_ROWS)])
    predicted = logits.argmax(dim=1).numpy()
    confusion = confusion_of(examples.labels, predicted, logits.shape[1], examples.weights)
    errors = logits.softmax(dim=1) - nn.functional.one_hot(labels, logits.shape[1])
    return loss(logits, labels).item(), macro_f1(confusion), errors.square().mean().item()
