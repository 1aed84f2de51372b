"""Situations on a LAN, from other hands, in which it matters who is who. None is trained on."""

import gzip
import sqlite3
import struct
from contextlib import closing

import pytest

from tests.messages import DAY, habits
from tests.paths import SHARED
from tests.traffic import START, pcap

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
    "mesh-vpn-tries-private-addresses": [],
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


@pytest.mark.usefixtures("any_beacon")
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


def findings_in(nidsd, *names):
    captures = [FOLDER / f"{name}.pcap.gz" for name in names]
    records = nidsd("-r", *captures, "--leads", "-").records
    return [one for one in records if one["nidsd"]["state"] == "start"]


def kind(record):
    return record["event_type"], record["nidsd"]["class"], record["src_ip"]


@pytest.mark.parametrize(
    ("name", "source", "attacks"),
    [
        ("ssh-guess-success", "192.168.1.12", ["bruteforce", "breakin"]),
        ("web-enum", "203.0.113.99", ["webattack"]),
        ("web-enum-close", "203.0.113.67", ["webattack"]),
        ("web-login-guess", "203.0.113.10", ["bruteforce"]),
        ("web-basic-guess-slow", "203.0.113.20", ["bruteforce"]),
        ("kerberos-spray", "192.168.1.20", ["bruteforce"]),
    ],
)
def test_tries_give_their_alerts_and_nothing_else(nidsd, name, source, attacks):
    found = list(map(kind, findings_in(nidsd, name)))
    assert found == [("alert", attack, source) for attack in attacks]


def test_reverse_shells_are_found(nidsd):
    assert list(map(kind, findings_in(nidsd, "reverse-shell"))) == [
        ("alert", "shell", "192.168.1.12")
    ]
    (short,) = findings_in(nidsd, "reverse-shell-short")
    assert kind(short)[1:] == ("shell", "192.168.1.11")


@pytest.mark.parametrize("beside", [(), ("reverse-shell",)])
def test_each_check_in_over_https_is_found(nidsd, beside):
    found = findings_in(nidsd, "https-checkin", *beside)
    callers = sorted(one["src_ip"] for one in found if one["dest_port"] == 443)
    assert callers == ["192.168.1.12", "192.168.1.13"]


def test_no_lead_of_a_monitor_outranks_those_check_ins(nidsd):
    monitors, check_ins = (
        [one["nidsd"]["rank"] for one in findings_in(nidsd, name) if one["event_type"] == "lead"]
        for name in ("monitoring", "https-checkin")
    )
    assert max(monitors, default=0) < min(check_ins)


@pytest.mark.parametrize("name", ["uptime-monitor", "reverse-lookups-of-the-subnet"])
def test_a_scheduled_job_gives_at_most_one_lead(nidsd, name):
    assert [one["event_type"] for one in findings_in(nidsd, name)] in ([], ["lead"])


def test_a_large_upload_is_a_lead_once_the_learning_time_is_over(nidsd, save):
    capture = FOLDER / "upload-300mb.pcap.gz"
    (began,) = struct.unpack_from("<I", gzip.decompress(capture.read_bytes()), 24)
    earlier = save(pcap(habits(4, began - START - 5 * DAY)))
    assert findings_in(nidsd, "upload-300mb") == []
    (lead,) = nidsd(
        "-r", earlier, capture, "--leads", "-", "--suppress", "class=new_device"
    ).records
    assert kind(lead) == ("lead", "novelty", "192.168.1.13")
    assert "to dropzone.test, which is new to this network" in lead["nidsd"]["evidence"]["summary"]


def test_a_first_lease_is_a_lead_once_the_learning_time_is_over(nidsd, save):
    capture = FOLDER / "new-device.pcap.gz"
    (began,) = struct.unpack_from("<I", gzip.decompress(capture.read_bytes()), 24)
    earlier = save(pcap(habits(4, began - START - 5 * DAY)))
    assert findings_in(nidsd, "new-device") == []
    leads = nidsd("-r", earlier, capture, "--leads", "-").records
    assert ("lead", "new_device", "192.168.1.50") in map(kind, leads)
