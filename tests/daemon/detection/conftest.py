import pytest

from tests.running import records_in
from tests.traffic import in_order, pcap


@pytest.fixture
def replay(nidsd, save, tmp_path):
    """Gives the alerts and the leads."""

    def run(packets, *options):
        path = tmp_path / "leads"
        path.unlink(missing_ok=True)
        result = nidsd("--pcap", save(pcap(in_order(packets))), "--leads", path, *options)
        assert result.status == 0, result.stderr
        return result.alerts, records_in(path.read_text())

    return run


@pytest.fixture
def leads(replay):
    def of(packets, *options):
        alerts, records = replay(packets, *options)
        assert alerts == []
        return [record["nidsd"] | {"src_ip": record["src_ip"]} for record in records]

    return of
