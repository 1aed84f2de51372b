from math import log

import pytest
import torch
from pytest import approx

from nidsd.models.training.loss import attack_sharing, improved_attack_sharing, loss_named
from nidsd.models.training.recipe import LOSSES

LOGITS = torch.tensor([[0.8, 0.1, 0.1], [0.2, 0.5, 0.3], [0.4, 0.4, 0.2], [0.1, 0.2, 0.7]]).log()
LABELS = torch.tensor([0, 1, 1, 2])
CROSS_ENTROPY = -(log(0.8) + log(0.5) + log(0.4) + log(0.7)) / 4


def test_the_improved_loss_matches_a_batch_worked_by_hand():
    common, rare = 20 * (1 - 2 / 3), 20 * (1 - 1 / 3)
    penalty = 5 * log(0.8) + common * (log(0.8) + log(0.6)) + rare * log(0.9)
    assert improved_attack_sharing(LOGITS, LABELS).item() == approx(CROSS_ENTROPY - penalty / 4)


def test_dongs_loss_has_one_factor():
    penalty = 10 * (log(0.8) + log(0.8) + log(0.6) + log(0.9))
    assert attack_sharing(LOGITS, LABELS).item() == approx(CROSS_ENTROPY - penalty / 4)


@pytest.mark.parametrize(("as_published", "price"), [(True, 0), (False, 5)])
def test_a_lone_attack_class_pays_nothing_only_as_printed(as_published, price):
    loss = loss_named("improved", as_published)(LOGITS[:2], LABELS[:2])
    assert loss.item() == approx(-(log(0.8) + log(0.5) + 5 * log(0.8) + price * log(0.8)) / 2)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("labels", [[0, 0], [1, 1], [1, 2], [2, 0]])
def test_sure_and_wrong_predictions_keep_loss_and_gradient_finite(name, labels):
    logits = torch.tensor([[1e4, -1e4, -1e4], [-1e4, 1e4, 0]], requires_grad=True)
    loss = loss_named(name, False)(logits, torch.tensor(labels))
    loss.backward()
    assert loss.isfinite()
    assert logits.grad.isfinite().all()
