import pytest

from tests.running import records_in
from tests.traffic import in_order, pcap


@pytest.fixture
def replay(nidsd, save, tmp_path):
    """Gives the alerts and the leads."""

    def run(packets, *options):
        leads = tmp_path / "leads"
        leads.unlink(missing_ok=True)
        result = nidsd("--pcap", save(pcap(in_order(packets))), "--leads", leads, *options)
        assert result.status == 0, result.stderr
        return result.alerts, records_in(leads.read_text())

    return run
