"""The stand-ins for bots and shells, and the scenarios that record them."""

import csv

import pytest

from tests.lab import Lab
from tests.lab.scenarios import COLUMNS, record_scenario
from tests.lab.stand_ins import start_check_ins, start_shell

pytestmark = pytest.mark.needs("root", "ip", "ethtool", "nft", "openssl")


@pytest.mark.needs("tcpdump", "nginx", "sshd", "dnsmasq", "curl", "socat", "wirefilter")
@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("check_ins", {"bot", "benign"}),
        ("reverse_shells", {"shell", "benign"}),
    ],
)
def test_a_short_scenario_records_labelled_flows(nidsd, tmp_path, name, labels):
    rules = record_scenario(name, 100, tmp_path, 8)
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(rules)
    table = tmp_path / "flows.csv"
    nidsd("--flow-labels", tmp_path / "labels.csv", "--flows", table, "--model", "none")
    flows = list(csv.DictReader(table.read_text().splitlines()))
    assert {flow["label"] for flow in flows} == labels
    seen = {(flow["label"], flow["src_addr"], flow["dst_addr"]) for flow in flows}
    assert {(rule["label"], rule["attacker"], rule["victim"]) for rule in rules[:-1]} <= seen


def test_the_stand_ins_work_between_two_hosts_and_end_by_themselves():
    with Lab(time_limit=60) as lab:
        client, server = lab.lan_host("client"), lab.wan_host("server")
        bot = start_check_ins(client, server, period=0.1, count=3)
        listeners = [
            start_shell(client, server, count=3, pace=0.1, port=port, kind=kind)
            for port, kind in ((4444, "bash"), (4445, "openssl"))
        ]
        assert bot.wait() == 0, bot.stderr
        for listener in listeners:
            assert listener.wait() == 0, listener.stderr
            assert listener.stdout.count("nobody@client:/$ ") == 4
