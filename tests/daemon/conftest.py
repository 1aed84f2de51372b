import pytest

from tests.lab import Lab
from tests.lab.office import Office


@pytest.fixture
def office():
    with Lab() as lab:
        yield Office(lab)
