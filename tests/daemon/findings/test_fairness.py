"""A host that makes many findings displaces only its own."""

import pytest

from tests.lan import CAMERA, LAPTOP, ROGUE, SERVER, capture, honest, morning, probes, sent_by
from tests.traffic import scan

CAP = "--max-alerts-per-minute", 20


def scanners_in(nidsd, save, frames, *options):
    alerts = nidsd("-r", save(capture(morning(), frames)), *options).alerts
    return {alert["src_ip"]: alert for alert in alerts}


def decoys(count, pace, ports=60):
    """Scans, each from an address of its own."""
    ends = ((f"10.{n >> 4}.{n & 15}.1", f"{11 + (n >> 8)}.{n & 255}.0.2") for n in range(count))
    return [p for n, pair in enumerate(ends) for p in scan(10 + n * pace, *pair, ports=ports)]


@pytest.mark.parametrize("hops", [None, 54], ids=["as they are", "with a lowered hop limit"])
def test_a_first_alert_comes_at_once_whatever_another_host_has_raised(nidsd, save, hops):
    real = honest(probes(100.3, LAPTOP, SERVER) + probes(100.6, CAMERA, SERVER))
    alone = scanners_in(nidsd, save, real, *CAP)
    beside = scanners_in(nidsd, save, real + sent_by(ROGUE, decoys(300, 0.5), hops), *CAP)
    assert 20 < len(beside) < 150  # the cap is in force
    for host in LAPTOP, CAMERA:
        assert beside[host]["timestamp"] == alone[host]["timestamp"]


def test_one_mac_cannot_fill_the_table_of_incidents(nidsd, save):
    real, no_cap = honest(probes(16, LAPTOP, SERVER, 30)), ("--max-alerts-per-minute", 9999)
    alone = scanners_in(nidsd, save, real, *no_cap)
    beside = scanners_in(nidsd, save, real + sent_by(ROGUE, decoys(1300, 0.005, 45)), *no_cap)
    assert beside[LAPTOP]["timestamp"] == alone[LAPTOP]["timestamp"]
