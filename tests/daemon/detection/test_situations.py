"""Situations on a LAN, from other hands, in which it matters who is who. None is trained on."""

import sqlite3
from contextlib import closing

import pytest

from tests.paths import SHARED

pytestmark = pytest.mark.needs("shared")
FOLDER = SHARED / "situations"

ALERTS = {  # their classes, their devices' names and their severities
    "repeater-shares-its-mac": [("portscan", "camera", 1)],
    "bridge-announces-another-name": [("portscan", "media-box", 1)],
    "host-answers-neighbour-solicitation": [("portscan", "laptop", 1)],
    "link-local-copy": [("portscan", "desktop", 1)],
    "ipv6-home-is-not-one-scanner": [],
    "forged-lease-from-outside": [("bruteforce", None, 2)],
    "ad-blocker-answers-nothing": [],
}


def blame(alert):
    device = alert["nidsd"].get("src_device")
    return alert["nidsd"]["class"], device and device["name"], alert["alert"]["severity"]


@pytest.mark.parametrize("name", ALERTS)
def test_a_situation_gives_exactly_its_alerts(nidsd, name):
    result = nidsd("-r", FOLDER / f"{name}.pcap.gz")
    assert (result.status, list(map(blame, result.alerts))) == (0, ALERTS[name])


def test_a_forged_hello_does_not_bring_its_server_under_a_rule(nidsd):
    capture = FOLDER / "forged-hello-matches-a-mute.pcap.gz"
    (alert,) = nidsd("-r", capture, "--suppress", "domain=updates.example").alerts
    assert alert["nidsd"]["class"] == "portscan"


def test_a_phone_with_a_new_mac_each_night_is_one_device_with_one_lead(nidsd, tmp_path):
    capture = FOLDER / "phone-changes-mac-nightly.pcap.gz"
    records = nidsd("-r", capture, "--leads", "-", "--state", tmp_path).records
    assert [one["nidsd"]["state"] for one in records].count("start") == 1
    with closing(sqlite3.connect(tmp_path / "nidsd.db")) as state:
        assert state.execute("SELECT count(*) FROM devices WHERE name != ''").fetchone() == (1,)


def test_decoy_tunnels_leave_room_for_the_scans_of_others(nidsd):
    alerts = nidsd("-r", FOLDER / "decoy-tunnels-use-up-the-cap.pcap.gz").alerts
    scanners = [alert["src_ip"] for alert in alerts if alert["nidsd"]["class"] == "portscan"]
    assert scanners == [f"192.168.1.{host}" for host in range(100, 105)]


def test_an_encrypted_hello_has_the_name_that_was_looked_up(flows):
    rows = flows(FOLDER / "encrypted-hello-has-a-cover-name.pcap.gz", "--flow-names")
    names = [row["server_name"] for row in rows if row["dst_port"] == 443]
    assert sorted(names) == [f"www.site{number}.example" for number in range(3)]
