import pytest

from tests.peer_models import by_port
from tests.traffic import in_order, pcap


@pytest.fixture(autouse=True)
def made_up_model(monkeypatch):
    monkeypatch.setenv("NIDSD_PEER_MODEL", by_port())


@pytest.fixture
def records(nidsd, save):
    """Of alerts and leads, from their starts to their ends."""

    def of(packets, *options):
        result = nidsd("--pcap", save(pcap(in_order(packets))), "--leads", "-", *options)
        assert result.status == 0, result.stderr
        return result.records

    return of
