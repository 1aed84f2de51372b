"""Real tools and servers, recorded afresh with seeds that no shipped model was trained on."""

import csv
import json

import pytest

from tests.lab.office import NEEDS
from tests.lab.scenarios import COLUMNS, SCENARIOS, record_scenario

pytestmark = pytest.mark.needs(
    *NEEDS, "tcpdump", "nginx", "sshd", "dnsmasq", "hping3", "hydra", "slowhttptest", "wirefilter"
)


@pytest.mark.parametrize(
    ("name", "seed", "seconds"),
    [
        ("office_browsing", 102, 8),  # from outside a NAT
        ("busy_web_server", 101, 8),
        ("busy_resolver", 100, 8),
        ("monitoring", 103, 12),
        ("scripted_ssh_with_passwords", 100, 15),
        ("dead_services", 101, 10),
        ("stealth_scan", 102, 8),
        ("horizontal_scan", 102, 10),
        ("reflection", 100, 5),
        ("one_flow_flood", 104, 5),  # of ICMP, which is a flood however busy the sender is
        ("slow_body", 100, 20),
        ("guessing_with_a_script", 100, 30),
    ],
)
def test_attacks_are_found_and_nobody_else_is_blamed(nidsd, tmp_path, name, seed, seconds):
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(record_scenario(name, seed, tmp_path, seconds))
    report = nidsd("evaluate", tmp_path / "labels.csv", "--report", tmp_path).stdout
    card = json.loads((tmp_path / "metrics.json").read_text())
    is_attack = SCENARIOS[name].kind == "attack"
    assert card["rightly_named"] == card["median_alerts"] == is_attack, report
    assert is_attack or card["benign_flows"] > 0
    assert card["false_alerts"] == card["victims_blamed"] == card["bystanders_blamed"] == 0, report
