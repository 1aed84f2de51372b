"""From verdicts to leads and alerts. The model is made up, so this is no evidence of accuracy."""

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.infections.infections import Infections
from nidsd.daemon.pipeline.pipeline import Pipeline
from tests.correlating import Events
from tests.messages import CLOUD, DAY, HOUR, LAPTOP, STRANGER, end, lookup, visit
from tests.peer_models import DOUBTFUL, HARMLESS, SURE, by_port
from tests.running import feed
from tests.traffic import conversation, in_order, pcap, scan, tcp, udp

THIRD = "192.0.2.33"


def calls(count, at=0, server=STRANGER, port=SURE, gap=20, **where):
    return [p for n in range(count) for p in visit(at + n * gap, server, port, **where)]


def shell(commands, at=0, gap=5):
    """The listener speaks first, and the connection is never closed."""
    waits = dict.fromkeys(range(1, 2 * commands, 2), gap)
    turns = [size for n in range(commands) for size in (3 + n % 30, 100 + n * 997 % 5000)]
    return conversation(at, end(LAPTOP), end(STRANGER, SURE), (0, *turns), waits)[:-3]


def kept_alive(count):
    waits = dict.fromkeys(range(2, 2 * count, 2), 9)
    return conversation(0, end(LAPTOP), end(STRANGER, SURE), (40, 12) * count, waits)


def started(records):
    starts = (one for one in records if one["nidsd"]["state"] == "start")
    return [(one["event_type"], one["nidsd"]["class"], one["dest_ip"]) for one in starts]


def last_of_alert(records):
    return [one for one in records if one["event_type"] == "incident"][-1]["nidsd"]["evidence"]


LEAD, ALERT = ("lead", "bot", STRANGER), ("alert", "bot", STRANGER)


@pytest.mark.parametrize(
    ("packets", "due"),
    [
        (calls(3), [LEAD]),
        (calls(4, gap=10), [ALERT]),
        (calls(9, gap=1), [LEAD]),
        (calls(12, port=DOUBTFUL), [LEAD]),
        (calls(12, port=HARMLESS), []),
        (shell(5), [("lead", "shell", STRANGER)]),
        (shell(6), [("alert", "shell", STRANGER)]),
        (kept_alive(12), [LEAD]),
    ],
    ids=[
        "brief",
        "goes on",
        "a burst",
        "doubtful",
        "harmless",
        "brief shell",
        "shell",
        "kept alive",
    ],
)
def test_an_alert_needs_a_sure_verdict_and_a_fact(records, packets, due):
    assert started(records(packets)) == due


def test_a_long_connection_is_judged_while_it_is_open(records):
    alert, *_ = records(shell(200))
    assert alert["event_type"] == "alert"
    assert alert["nidsd"]["evidence"]["flows"] < 30


def test_an_alert_ends_the_lead_that_came_before_it():
    detector = Infections(config := Config(peer_model=by_port()))
    with Pipeline(config, [detector], [events := Events()]) as pipeline:
        feed(pipeline.meter, calls(4, gap=300))
        pipeline.finish()
    steps = [(event.finding.is_lead, event.state) for event in events if event.state != "update"]
    assert steps == [(True, "start"), (True, "end"), (False, "start"), (False, "end")]


@pytest.mark.parametrize(("later", "kinds"), [(30, ["alert"]), (2 * HOUR, ["lead", "lead"])])
def test_a_second_suspect_server_within_the_hour_is_a_fact(records, later, kinds):
    assert [kind for kind, *_ in started(records(calls(1) + calls(1, later, CLOUD)))] == kinds


def test_two_ports_of_one_server_and_two_devices_are_no_second_sign(records):
    packets = calls(1) + calls(1, 5, port=SURE + 1) + calls(1, 9, CLOUD, client="192.168.1.7")
    assert started(records(packets)) == [LEAD, ("lead", "bot", CLOUD)]


def test_one_alert_lists_all_servers_of_a_device(records):
    packets = calls(19, gap=9) + lookup(99, "c.evil.com", CLOUD) + calls(1, 100, CLOUD)
    found = records(packets + calls(1, 110, THIRD))
    evidence = last_of_alert(found)
    assert [kind for kind, *_ in started(found)] == ["alert"]
    assert evidence["servers"] == [STRANGER, "evil.com", THIRD]
    assert {one["ip"] for one in evidence["top_targets"]} == {STRANGER, CLOUD, THIRD}
    assert f"its traffic with evil.com, {THIRD} is suspect too" in evidence["summary"]


def test_one_suspect_server_does_not_hide_another(records):
    packets = calls(1, port=DOUBTFUL) + calls(1, 9, CLOUD, DOUBTFUL) + calls(4, 20, THIRD, gap=9)
    assert {server for *_, server in started(records(packets))} == {STRANGER, CLOUD, THIRD}


def test_a_shell_does_not_hide_check_ins_with_the_same_server(records):
    found = started(records(shell(9) + calls(20, 99, port=443), "--model", "none"))
    assert found == [("alert", "shell", STRANGER), ("lead", "beacon", STRANGER)]


SIGNS = {
    "raised an alert for port scan": lambda at: scan(at, LAPTOP, "192.168.1.8"),
    "asked for 30 domains that do not exist": lambda at: [
        packet for n in range(30) for packet in lookup(at + n / 10, f"qxz{n}kw.com")
    ],
}


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize(("at", "alerts"), [(-600, 1), (600, 1), (-2 * HOUR, 0), (2 * HOUR, 0)])
def test_another_sign_before_or_after_is_a_fact(records, sign, at, alerts):
    found = records(calls(1, port=HARMLESS) + calls(1, DAY) + SIGNS[sign](DAY + at))
    assert started(found).count(ALERT) == alerts
    ends = [one["nidsd"] for one in found if one["event_type"] == "incident"]
    assert [one["evidence"]["signs"] for one in ends if one["class"] == "bot"] == [[sign]] * alerts


def test_a_muted_scan_and_another_devices_scan_are_no_signs(records):
    assert started(records(calls(1) + scan(9, LAPTOP), "--suppress", "class=portscan")) == [LEAD]
    assert ALERT not in started(records(calls(1) + scan(9, "192.168.1.7")))


def test_traffic_that_has_an_alert_gives_no_second_finding(records):
    packets = calls(9, 1) + scan(5, LAPTOP, STRANGER)
    assert started(records(packets)) == [("alert", "portscan", STRANGER)]


@pytest.mark.parametrize("rule", [f"class=bot dest={STRANGER}", f"class=beacon dest={STRANGER}"])
def test_a_muted_server_neither_raises_an_alert_nor_hides_one(records, rule):
    assert started(records(calls(9) + calls(1, 9, CLOUD), "--suppress", rule)) == [
        ("lead", "bot", CLOUD)
    ]
    assert started(records(calls(9) + calls(9, 9, CLOUD, gap=9), "--suppress", rule)) == [
        ("alert", "bot", CLOUD)
    ]


def test_muting_all_beacons_hides_no_alert(records):
    assert started(records(calls(9, gap=9), "--suppress", "class=beacon")) == [ALERT]


@pytest.mark.parametrize("flag", ["--model", "--peer-model"])
def test_calibration_quiets_those_servers_alone(nidsd, records, save, tmp_path, flag):
    usual, site = calls(9) + calls(9, 3, THIRD), tmp_path / "site.safetensors"
    good, model = (
        save(pcap(in_order(usual)), "good.pcap"),
        "gateway" if flag == "--model" else by_port(),
    )
    result = nidsd("calibrate", "--pcap", good, "--model", model, "--out", site)
    assert result.stderr.endswith(f"use it with {flag}\n")
    assert started(records(usual + calls(9, 9, CLOUD, gap=9), flag, site)) == [
        ("alert", "bot", CLOUD)
    ]


def test_a_slow_infection_has_one_alert(records):
    assert started(records(calls(40, gap=3 * HOUR))) == [LEAD, ALERT]


def test_an_infection_alerts_again_after_it_has_ended(records):
    assert started(records(calls(4, gap=9) + calls(4, DAY, gap=9))) == [ALERT, ALERT]


def test_an_outsider_who_probes_a_device_from_a_low_port_cannot_frame_it(records):
    ends = end(STRANGER, SURE), end(LAPTOP, 51820)
    probes = [udp(9 * n + way / 99, *ends[:: 1 - 2 * way], 99) for n in range(40) for way in (0, 1)]
    assert {kind for kind, *_ in started(records(probes))} == {"lead"}


def test_a_listed_server_has_one_alert_however_slowly_it_is_called(records, save):
    packets = calls(12, gap=3 * HOUR)
    found = records(packets, "--threat-list", save(STRANGER + "\n", "list.txt"))
    assert started(found) == [("alert", "listed", STRANGER)]


def test_a_client_from_outside_is_nobodys_peer(records):
    assert records(calls(9, server=LAPTOP, client=STRANGER)) == []


@pytest.mark.parametrize(
    "options",
    [("--batch-size", 1), ("--threads", 2), ("--flow-verdicts", "--flows", "/dev/null")],
    ids=str,
)
def test_batches_threads_and_a_flow_file_change_nothing(records, options):
    packets = calls(30) + calls(20, 3, CLOUD, DOUBTFUL) + shell(60, 7)
    assert records(packets, *options) == records(packets) != []


def test_it_runs_without_names_and_without_the_other_model(records):
    assert started(records(calls(9, gap=9), "--no-names", "--model", "none")) == [ALERT]
    assert records(calls(9), "--peer-model", "none") == []


def test_a_flood_that_fills_the_flow_table_hides_nothing(records):
    flood = [
        tcp(n / 1e4, f"198.18.{n >> 8}.{n & 255}:999", "192.168.1.8:80", "S") for n in range(20_000)
    ]
    assert ALERT in started(records(flood + calls(9, 5, gap=9)))


@pytest.mark.parametrize(
    ("flag", "model", "other"),
    [("--model", "peers", "--peer-model"), ("--peer-model", "gateway", "--model")],
)
def test_a_model_of_the_other_kind_is_refused(nidsd, save, flag, model, other):
    result = nidsd("--pcap", save(pcap(calls(1))), flag, model)
    assert f"give it with {other}" in result.complaint()


@pytest.mark.parametrize(("count", "kind"), [(3, "lead"), (4, "alert")])
def test_a_full_table_makes_room_among_findings_that_still_gather(
    records, monkeypatch, count, kind
):
    monkeypatch.setattr(Infections, "max_open", 3)
    clients = [f"192.168.1.{number}" for number in range(100, 108)]
    packets = [one for client in clients for one in calls(count, gap=10, client=client)]
    starts = [one for one in records(packets) if one["event_type"] == kind]
    assert len({one["src_ip"] for one in starts}) > 3
