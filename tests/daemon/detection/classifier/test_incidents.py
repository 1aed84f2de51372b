"""From flows to alerts, with the default model. Made-up traffic shows behaviour, not accuracy."""

import json
import random
from datetime import datetime

import jsonschema
import pytest
from communityid import CommunityID, FlowTuple

from tests.paths import ROOT
from tests.running import pick, records_in
from tests.traffic import START, arp, conversation, icmp, in_order, pcap, scan, tcp, udp

VICTIM = "10.0.0.2"


@pytest.fixture
def replay(nidsd, save):
    return lambda packets, *options: nidsd("--pcap", save(pcap(in_order(packets))), *options)


def bot(number):
    return f"198.18.{number // 250 % 250}.{number % 250 + 1}"


def moment(record):
    return datetime.strptime(record["timestamp"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp() - START


def probes(make, count, rate):
    return [make(number / rate, number) for number in range(count)]


ATTACKS = {
    "refused scan": ("portscan", scan()),
    "silent scan": ("portscan", scan()[::2]),
    "short scan": ("portscan", scan(ports=60)),
    "udp scan": (
        "portscan",
        probes(lambda at, n: udp(at, "10.0.0.66:9", f"{VICTIM}:{n}", 0), 100, 1e4),
    ),
    "udp scan with payloads": (
        "portscan",
        probes(lambda at, n: udp(at, "10.0.0.66:9", f"{VICTIM}:{n}", 40), 400, 1e4),
    ),
    "fin scan": (
        "portscan",
        probes(lambda at, n: tcp(at, "10.0.0.66:9", f"{VICTIM}:{n}", "F"), 200, 100),
    ),
    "sweep": (
        "portscan",
        probes(lambda at, n: tcp(at, "10.0.0.66:9", f"{bot(n)}:23", "S"), 500, 100),
    ),
    "syn flood": (
        "dos",
        probes(lambda at, n: tcp(at, f"10.0.0.66:{n}", f"{VICTIM}:80", "S"), 3000, 1e3),
    ),
    "reset flood": (
        "dos",
        probes(lambda at, n: tcp(at, f"10.0.0.66:{n}", f"{VICTIM}:80", "R"), 3000, 1e3),
    ),
    "one-flow flood": (
        "dos",
        probes(lambda at, n: udp(at, "10.0.0.66:9", f"{VICTIM}:9", 900), 30_000, 1e4),
    ),
    "ping flood": (
        "dos",
        probes(lambda at, n: icmp(at, "10.0.0.66:0", f"{VICTIM}:0"), 10_000, 5000),
    ),
    "spoofed flood": (
        "ddos",
        probes(lambda at, n: udp(at, f"{bot(n)}:{n}", f"{VICTIM}:9", 90), 9000, 3000),
    ),
    "reflection": (
        "ddos",
        probes(lambda at, n: tcp(at, f"{bot(n)}:443", f"{VICTIM}:{n}", "SA"), 9000, 3000),
    ),
}


@pytest.mark.parametrize("name", ATTACKS)
def test_an_attack_is_one_prompt_alert_that_blames_the_attacker(replay, name):
    attack, packets = ATTACKS[name]
    result = replay(packets)
    (alert,) = result.alerts
    assert alert["nidsd"]["class"] == attack
    assert alert["src_ip"] == "10.0.0.66" or (attack == "ddos" and alert["dest_ip"] == VICTIM)
    assert moment(alert) <= 3
    assert result.records[-1]["nidsd"]["state"] == "end"


@pytest.mark.parametrize("group", ["255.255.255.255", "239.1.2.3", "[ff02::1]"])
def test_discovery_on_many_ports_of_a_group_is_no_scan(replay, group):
    sender = "[fe80::5]:9" if "[" in group else "10.0.0.5:9"
    assert replay(probes(lambda at, n: udp(at, sender, f"{group}:{n}", 0), 100, 1e4)).alerts == []


def test_a_slow_scan_is_one_incident_with_updates_and_totals(replay):
    records = replay(scan(ports=100, pace=5)).records
    states = [record["nidsd"]["state"] for record in records]
    assert states == ["start", *["update"] * (len(states) - 2), "end"]
    assert len(states) > 5
    assert len({record["nidsd"]["incident_id"] for record in records}) == 1
    evidence = records[-1]["nidsd"]["evidence"]
    assert evidence["flows"] == evidence["ports"] > 75
    assert evidence["summary"].startswith(f"{evidence['ports']} ports on 1 host in ")
    assert evidence["summary"].endswith(" min: 100 refused")
    assert evidence["top_sources"] == [{"ip": "10.0.0.66", "packets": evidence["packets"]}]


def test_an_attack_after_a_long_quiet_is_a_new_incident(replay):
    assert len(replay(scan() + scan(at=3600)).alerts) == 2


def test_a_flood_after_a_scan_from_the_same_host_has_its_own_alert(replay):
    flood = [packet._replace(at=packet.at + 5) for packet in ATTACKS["syn flood"][1]]
    assert [one["nidsd"]["class"] for one in replay(scan() + flood).alerts] == ["portscan", "dos"]


@pytest.mark.parametrize("sources", [1, 3000])
def test_a_victims_error_messages_are_no_attack(replay, sources):
    flood = probes(lambda at, n: udp(at, f"{bot(n % sources)}:{n}", f"{VICTIM}:9"), 9000, 3000)
    errors = probes(
        lambda at, n: icmp(at + 1e-4, f"{VICTIM}:0", f"{bot(n % sources)}:0", 3, 3), 9000, 3000
    )
    assert [alert["dest_ip"] for alert in replay(flood + errors).alerts] == [VICTIM]


@pytest.mark.parametrize(
    ("scanner", "options", "expected"),
    [
        ("10.0.0.66", [], ("internal", 1)),
        ("203.0.113.5", [], ("inbound", 3)),
        ("203.0.113.5", ["--home-networks", "203.0.113.0/24"], ("outbound", 1)),
    ],
)
def test_home_networks_give_direction_and_severity(replay, scanner, options, expected):
    (alert,) = replay(scan(scanner=scanner), *options).alerts
    assert (alert["nidsd"]["direction"], alert["alert"]["severity"]) == expected


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        ("src=10.0.0.64/26", ["dos"]),
        ("class=portscan", ["dos"]),
        ("dest=10.0.0.3 port=80", ["portscan"]),
        ("port=80 class=bruteforce", ["portscan", "dos"]),
    ],
)
def test_suppression_is_exact_and_counted(replay, rule, left):
    flood = probes(lambda at, n: tcp(at + 5, f"10.0.0.7:{n}", "10.0.0.3:80", "S"), 2000, 1000)
    result = replay(scan() + flood, "--suppress", rule)
    assert [alert["nidsd"]["class"] for alert in result.alerts] == left
    assert ("1 suppressed (rule 1)" in result.stderr) == (len(left) == 1)


def test_the_rate_cap_delays_routine_alerts_and_spares_grave_ones(replay):
    scans = [scan(n / 10, f"203.0.113.{n}", f"10.0.1.{n}", 100) for n in range(1, 11)]
    later = [udp(240, "10.0.0.9:1", "10.0.0.8:1")]
    result = replay(in_order(*scans, scan(at=2), later), "--max-alerts-per-minute", 3)
    prompt, late = result.alerts[:4], result.alerts[4:]
    assert [alert["alert"]["severity"] for alert in prompt] == [3, 3, 3, 1]
    assert max(map(moment, prompt)) < 10
    assert [round(moment(alert) / 60) for alert in late] == [1, 1, 1, 2, 2, 2, 3]
    assert "11 alerts (portscan 11)\n" in result.stderr


@pytest.mark.parametrize("name", ["refused scan", "ping flood"])
def test_records_follow_the_published_schema(replay, name):
    records = replay(ATTACKS[name][1]).records
    for record in records:
        jsonschema.validate(record, json.loads((ROOT / "docs/alert.schema.json").read_text()))
    alert = records[0]
    ends = pick(alert, "src_ip", "dest_ip")
    if alert["proto"] == "TCP":
        flow = FlowTuple.make_tcp(*ends, *pick(alert, "src_port", "dest_port"))
    else:
        flow = FlowTuple.make_icmp(*ends, 8, 0)
    assert alert["community_id"] == CommunityID().calc(flow)
    assert ("dest_port" in alert) == (alert["proto"] == "TCP")
    assert alert["flow_id"] < 2**51
    assert alert["nidsd"]["evidence"]["inputs"]


@pytest.mark.usefixtures("any_beacon")
def test_a_lead_has_the_alerts_shape_and_a_file_of_its_own(replay, tmp_path):
    polls = in_order(*(conversation(n / 5, f"10.0.0.5:{1024 + n}") for n in range(200)))
    result = replay(polls + scan(), "--leads", tmp_path / "leads.json")
    assert {record["nidsd"]["class"] for record in result.records} == {"portscan"}
    lead, beacon = records_in((tmp_path / "leads.json").read_text())
    assert (beacon["nidsd"]["class"], lead["nidsd"]["class"]) == ("beacon", "repetition")
    jsonschema.validate(lead, json.loads((ROOT / "docs/alert.schema.json").read_text()))
    assert pick(lead, "event_type", "src_ip") == ("lead", "10.0.0.5")
    assert "poller" in lead["nidsd"]["doubt"]
    assert "2 leads (repetition 1, beacon 1)" in result.stderr


def test_an_arp_sweep_alerts_and_makes_no_flow(replay):
    result = replay([arp(n / 200, "10.0.0.66", f"10.0.1.{n % 200 + 1}") for n in range(400)])
    (alert,) = result.alerts
    assert pick(alert, "proto", "src_ip") == ("ARP", "10.0.0.66")
    assert "0 used, 400 skipped (not_ip 400)" in result.stderr
    assert "0 flows judged" in result.stderr


def test_a_slow_scan_that_resumes_after_its_end_alerts_again(replay, tmp_path):
    def probes(at, hosts, pace):
        return [tcp(at + n * pace, "10.0.0.66:5", f"11.{hosts + n}.0.1:23", "S") for n in range(90)]

    result = replay(probes(0, 0, 0.1) + probes(1800, 100, 900), "--leads", tmp_path / "leads")
    assert len(result.alerts) == 2
    assert len(records_in((tmp_path / "leads").read_text())) <= 1


def test_a_crowd_that_floods_one_host_after_another_is_one_alert_for_each(replay):
    pick_bot, victims = random.Random(0).randrange, [f"10.0.0.{n}" for n in range(2, 7)]
    floods = [
        tcp(60 * turn + n / 4000, f"{bot(pick_bot(4000))}:{1024 + n}", f"{victim}:80", "S")
        for turn, victim in enumerate(victims)
        for n in range(20_000)
    ]
    found = [(alert["nidsd"]["class"], alert["dest_ip"]) for alert in replay(floods).alerts]
    assert found == [("ddos", victim) for victim in victims]
