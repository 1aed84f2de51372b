from math import log

import torch
from pytest import approx

from nidsd.models.training.loss import improved_attack_sharing

PROBABILITIES = torch.tensor([[0.8, 0.1, 0.1], [0.2, 0.5, 0.3], [0.4, 0.4, 0.2], [0.1, 0.2, 0.7]])
LABELS = torch.tensor([0, 1, 1, 2])
CROSS_ENTROPY = -(log(0.8) + log(0.5) + log(0.4) + log(0.7)) / 4


def test_the_improved_loss_matches_a_batch_worked_by_hand():
    common, rare = 20 * (1 - 2 / 3), 20 * (1 - 1 / 3)
    penalty = 5 * log(0.8) + common * (log(0.8) + log(0.6)) + rare * log(0.9)
    loss = improved_attack_sharing(PROBABILITIES.log(), LABELS)
    assert loss.item() == approx(CROSS_ENTROPY - penalty / 4)
