"""Tunnels and their look-alikes among the reference situations."""

import pytest

from tests.paths import SHARED
from tests.running import records_in

pytestmark = pytest.mark.needs("shared")


@pytest.mark.parametrize(
    ("name", "sources", "most_leads"),
    [
        ("antivirus-asks-by-longer-text", [], 1),
        ("ad-blocker-answers-nothing", [], 0),
        ("reverse-lookups-of-the-subnet", [], 1),
        ("tunnel-with-a-search-suffix", ["192.168.1.20"], 0),
        ("tunnel-falls-back-to-raw-udp", ["192.168.1.20"], 0),
    ],
)
def test_only_the_tunnels_alert(nidsd, tmp_path, name, sources, most_leads):
    leads = tmp_path / "leads"
    alerts = nidsd("-r", SHARED / "situations" / f"{name}.pcap.gz", "--leads", leads).alerts
    found = [(alert["nidsd"]["class"], alert["src_ip"]) for alert in alerts]
    assert found == [("tunnel", source) for source in sources]
    assert len(records_in(leads.read_text())) <= most_leads
