import numpy as np
import pytest

from nidsd.models.drift import Drift, reference_of
from nidsd.models.model import Model
from tests.correlating import MadeUpModel


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 0.06), (3, 0.95, 1)])
def test_drift_is_the_share_of_rows_unlike_the_reference(shift, least, most):
    blank, generator = MadeUpModel(None, ["odd"]), np.random.default_rng(0)
    usual, later = generator.normal(size=(2, 20_000, len(blank.info.features))).astype(np.float32)
    drift = Drift(Model(blank.info, blank.tensors | reference_of(usual)))
    for at in range(0, len(later), 100):
        drift.add(later[at : at + 100] + shift, at)
    assert least <= drift.share <= most
