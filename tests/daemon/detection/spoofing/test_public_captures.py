"""Spoofing on real traffic. The rules were written with these captures in view."""

import csv

import pytest

from tests.daemon.detection.spoofing.findings import blamed
from tests.paths import SHARED

pytestmark = pytest.mark.needs("shared")


def alerts_of(nidsd, path):
    alerts = nidsd("-r", path, "--model", "none", "--peer-model", "none").alerts
    return blamed(one for one in alerts if one["nidsd"]["class"] == "spoofing")


def test_public_attacks_name_the_attacker_and_nobody_else(nidsd):
    rows = csv.DictReader((SHARED / "assorted/link-attacks.csv").read_text().splitlines())
    rows = [row for row in rows if (row["label"], row["scored"]) == ("spoofing", "yes")]
    named = [
        {mac for _, mac, _ in alerts_of(nidsd, SHARED / "assorted" / row["file"])} for row in rows
    ]
    assert all(macs <= {row["mac"]} for macs, row in zip(named, rows, strict=True))
    assert sum(map(bool, named)) >= 11


@pytest.mark.parametrize("name", ["arp-spoof", "rogue-dhcp"])
def test_a_recorded_attack_is_one_alert(nidsd, name):
    found = alerts_of(nidsd, SHARED / f"situations/{name}.pcap.gz")
    assert found == [("alert", "b8:27:eb:00:00:50", "192.168.1.50")]


def test_public_failovers_relays_bridges_and_conflicts_raise_no_alert(nidsd):
    paths = list(SHARED.glob("assorted/benign/*"))
    assert paths
    assert [path.name for path in paths if alerts_of(nidsd, path)] == []
