import pytest

from tests.running import records_in
from tests.traffic import in_order, pcap


@pytest.fixture
def leads(nidsd, save, tmp_path):
    def of(packets, *options):
        path = tmp_path / "leads"
        path.unlink(missing_ok=True)
        result = nidsd("--pcap", save(pcap(in_order(packets))), "--leads", path, *options)
        assert (result.status, result.alerts) == (0, [])
        return [
            record["nidsd"] | {"src_ip": record["src_ip"]}
            for record in records_in(path.read_text())
        ]

    return of
