"""The improved attack-sharing loss. Class 0 is benign."""

import torch
from torch import Tensor

ALPHA = 5.0
BETA = 20.0


def improved_attack_sharing(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, plus a price on calling benign rows attacks and attack rows benign.

    An attack class pays more the rarer it is among the batch's attack rows.
    """
    log_probabilities = torch.log_softmax(logits, dim=1)
    log_benign = log_probabilities[:, 0]
    log_attack = torch.logsumexp(log_probabilities[:, 1:], dim=1)  # log(1 - p) stays finite so
    counts = torch.bincount(labels, minlength=logits.shape[1])
    shares = BETA * (1 - counts / counts[1:].sum().clamp(min=1))
    penalty = torch.where(labels == 0, ALPHA * log_benign, shares[labels] * log_attack)
    return torch.nn.functional.nll_loss(log_probabilities, labels) - penalty.mean()
