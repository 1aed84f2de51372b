"""Whose address it is, as alerts tell it."""

import json

import jsonschema
import pytest

from tests.messages import LAPTOP, ROUTER_MAC, end, lease, lookup, mdns, visit, with_macs
from tests.paths import ROOT
from tests.traffic import ip, scan, udp

MAC, OTHER_MAC = "b8:27:eb:00:00:66", "02:00:00:00:00:07"
OUTSIDE = "203.0.113.5"


@pytest.fixture
def alerts(nidsd, save):
    def of(packets, macs, *options):
        result = nidsd("--pcap", save(with_macs(packets, {"0.0.0.0": MAC} | macs)), *options)
        return [
            alert["nidsd"] | {"severity": alert["alert"]["severity"]} for alert in result.alerts
        ]

    return of


def routed(packets, source):
    """With the hop limit of the source's packets lowered."""

    def lowered(packet):
        return packet._replace(ip=packet.ip[:8] + b"\x3f" + packet.ip[9:])

    address = ip(0, end(source), end(source), 0, b"").ip[12:16]
    return [lowered(packet) if packet.ip[12:16] == address else packet for packet in packets]


def test_an_alert_names_both_devices_and_the_domain(nidsd, save):
    nas = "192.168.1.5"
    packets = lease(0, MAC, LAPTOP, b"annas-pi") + lookup(1, "nas.example.co.uk", nas)
    packets += visit(2, nas) + scan(5, LAPTOP, nas)
    capture = save(with_macs(packets, {LAPTOP: MAC, nas: OTHER_MAC}))
    labels = "--device-labels", f"{MAC.upper()}=Anna's Pi", "--device-labels", f"{nas} = NAS"
    (alert,) = nidsd("--pcap", capture, *labels).alerts
    jsonschema.validate(alert, json.loads((ROOT / "docs/alert.schema.json").read_text()))
    source = alert["nidsd"]["src_device"]
    assert source.pop("vendor").startswith("Raspberry Pi")
    assert source == {"id": MAC, "mac": MAC, "name": "annas-pi", "label": "Anna's Pi"}
    assert alert["nidsd"]["dest_device"] == {"id": OTHER_MAC, "mac": OTHER_MAC, "label": "NAS"}
    assert alert["nidsd"]["domain"] == "example.co.uk"


def test_no_names_keeps_the_mac_and_reads_no_payload(alerts):
    packets = lease(0, MAC, LAPTOP, b"pi") + lookup(1, "example.com", OUTSIDE)
    (alert,) = alerts(packets + scan(5, LAPTOP, OUTSIDE), {LAPTOP: MAC}, "--no-names")
    assert (alert["src_device"]["mac"], "name" in alert["src_device"]) == (MAC, False)
    assert "domain" not in alert


@pytest.mark.parametrize("later", ["192.168.1.99", "2001:db8:1::abcd", "fe80::1"])
def test_a_device_stays_itself_at_a_new_address_and_is_inside(alerts, later):
    target = "[2001:db8:9::1]" if ":" in later else OUTSIDE
    packets = lease(0, MAC, LAPTOP, b"pi") + visit(1, OUTSIDE)
    packets += visit(3, target.strip("[]"), client=later)
    packets += scan(9, end(later).rpartition(":")[0], target)
    (alert,) = alerts(packets, {LAPTOP: MAC, later: MAC})
    assert (alert["src_device"]["name"], alert["severity"]) == ("pi", 1)


@pytest.mark.parametrize("batch_size", [1, 960])
def test_an_address_that_changes_hands_names_its_holder_at_the_time(alerts, batch_size):
    packets = lease(0, MAC, LAPTOP, b"first") + routed(scan(1, LAPTOP, OUTSIDE), LAPTOP)
    packets += lease(20, OTHER_MAC, LAPTOP, b"second")
    packets += routed(scan(900, LAPTOP, "203.0.113.6"), LAPTOP)
    found = alerts(packets, {}, "--batch-size", batch_size)
    assert [alert["src_device"]["name"] for alert in found] == ["first", "second"]


@pytest.mark.parametrize("sign", ["hop limit", "speaks for the outside"])
def test_a_routers_mac_is_no_device(alerts, sign):
    far = "10.9.0.7"
    packets = visit(3, LAPTOP, client=far) + scan(9, far, LAPTOP)
    packets = routed(packets, far) if sign == "hop limit" else packets + visit(5, OUTSIDE)
    (alert,) = alerts(packets, {LAPTOP: MAC})
    assert ROUTER_MAC not in json.dumps(alert)
    assert alert["dest_device"]["mac"] == MAC


def test_an_outsider_has_no_device_but_a_forger_at_home_is_named(alerts):
    packets = lease(0, MAC, LAPTOP, b"pi") + scan(1, "198.51.100.1", LAPTOP)
    packets += scan(5, "198.51.100.2", OUTSIDE)
    outsider, forger = alerts(packets, {LAPTOP: MAC, "198.51.100.2": MAC})
    assert "src_device" not in outsider
    assert forger["src_device"]["name"] == "pi"


@pytest.mark.parametrize(("address", "name"), [(LAPTOP, "Zoë's iPad"), ("192.168.1.8", None)])
def test_mdns_names_a_device_by_its_own_address_alone(alerts, address, name):
    packets = [udp(0, end(LAPTOP, 5353), "224.0.0.251:5353", mdns("Zoë's iPad.local", address))]
    (alert,) = alerts(packets + scan(1, LAPTOP, OUTSIDE), {LAPTOP: MAC})
    assert alert["src_device"].get("name") == name


def test_a_hostile_name_is_escaped_and_cut(alerts):
    name = "\x1b[2J\n\u202e".encode() + b"\xff" + b"a" * 200
    (alert,) = alerts(lease(0, MAC, LAPTOP, name) + scan(1, LAPTOP, OUTSIDE), {LAPTOP: MAC})
    assert alert["src_device"]["name"] == "\\x1b[2J\\n\\u202e\ufffd" + "a" * 56


@pytest.mark.parametrize("label", ["NAS", "nas=NAS", "192.168.1.5=", "192.168.1.5=" + "x" * 81])
def test_a_label_needs_a_device_and_some_text(nidsd, label):
    assert "--device-labels" in nidsd("--pcap", "x", "--device-labels", label).complaint(2)
