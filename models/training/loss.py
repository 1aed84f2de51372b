"""Cross-entropy, and the two attack-sharing losses. Class 0 is benign."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

ALPHA = 5.0
BETA = 20.0
DONG_LAMBDA = 10.0  # the paper does not give it

Loss = Callable[[Tensor, Tensor], Tensor]


def loss_named(name: str, as_published: bool) -> Loss:
    if name == "improved":
        return partial(improved_attack_sharing, lone_share=0 if as_published else ALPHA)
    return attack_sharing if name == "dong" else torch.nn.functional.cross_entropy


def attack_sharing(logits: Tensor, labels: Tensor) -> Tensor:
    """Dong et al.'s: one penalty for calling benign rows attacks, and attack rows benign."""
    return _penalised(logits, labels, torch.full(logits.shape[1:], DONG_LAMBDA))


def improved_attack_sharing(logits: Tensor, labels: Tensor, lone_share: float = 0) -> Tensor:
    """An attack class pays more the rarer it is among the batch's attack rows.

    As printed, a class that is alone pays nothing, so in a binary task the loss only ever favours
    benign. `lone_share` is what it pays instead.
    """
    counts = torch.bincount(labels, minlength=logits.shape[1])
    shares = 1 - counts / counts[1:].sum().clamp(min=1)
    penalties = torch.where(shares > 0, BETA * shares, lone_share)
    penalties[0] = ALPHA
    return _penalised(logits, labels, penalties)


def _penalised(logits: Tensor, labels: Tensor, penalties: Tensor) -> Tensor:
    log_probabilities = torch.log_softmax(logits, dim=1)
    log_attack = torch.logsumexp(log_probabilities[:, 1:], dim=1)  # log(1 - p) stays finite so
    right_side = torch.where(labels == 0, log_probabilities[:, 0], log_attack)
    return (
        torch.nn.functional.nll_loss(log_probabilities, labels)
        - (penalties[labels] * right_side).mean()
    )
