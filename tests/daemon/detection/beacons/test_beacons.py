"""Beacons and novelties. Made-up traffic shows behaviour; the public captures are at the end."""

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.beacons.beacon import Beacons
from nidsd.daemon.pipeline.pipeline import Pipeline
from tests import behaviour_scores as scores
from tests.correlating import Events, seconds
from tests.messages import CLOUD, DAY, HOUR, LAPTOP, STRANGER, check_ins, end, habits, lookup, visit
from tests.paths import SHARED
from tests.running import feed, records_in
from tests.traffic import conversation, in_order, pcap, tcp, udp


@pytest.fixture
def leads(nidsd, save, tmp_path):
    def of(packets, *options):
        path = tmp_path / "leads"
        path.unlink(missing_ok=True)
        result = nidsd("--pcap", save(pcap(in_order(packets))), "--leads", path, *options)
        assert (result.status, result.alerts) == (0, [])
        return [
            record["nidsd"] | {"src_ip": record["src_ip"]}
            for record in records_in(path.read_text())
        ]

    return of


@pytest.mark.parametrize(
    ("shape", "found"),
    [
        ({"jitter": 0.2, "varied": True}, 1),
        ({"jitter": 0.99}, 1),
        ({"jitter": 0.99, "varied": True}, 0),
    ],
    ids=["in time", "in size", "in neither"],
)
def test_regular_check_ins_are_one_lead(leads, shape, found):
    assert [lead["class"] for lead in leads(check_ins(**shape))] == ["beacon"] * found


@pytest.mark.parametrize("gap", [7, 300])
def test_check_ins_within_one_connection_count(leads, gap):
    waits = dict.fromkeys(range(2, 80, 2), gap)
    (lead,) = leads(conversation(0, end(LAPTOP), end(STRANGER, 443), (40, 12) * 40, waits))
    assert (lead["class"], lead["src_ip"]) == ("beacon", LAPTOP)
    assert lead["evidence"]["check_ins"][1] == [gap, 52]
    assert lead["verified"]


def test_keep_alives_and_the_time_of_day_are_no_beacons(leads):
    ends = end(LAPTOP), end(STRANGER, 443)
    packets = conversation(0, *ends)[:-3]
    for at in range(45, 3 * HOUR, 45):
        packets += [tcp(at, *ends, "A", 1, seq=1100), tcp(at + 0.01, *ends[::-1], seq=5201)]
        packets += [udp(at, end(LAPTOP, 123), end(CLOUD, 123), 48)]
        packets += [udp(at + 0.01, end(CLOUD, 123), end(LAPTOP, 123), 48)]
    assert leads(packets) == []


def test_a_device_and_a_server_give_one_lead_whatever_the_ports_and_pauses(leads):
    assert len(leads(check_ins() + check_ins(port=80) + check_ins(3 * DAY))) == 1


def test_a_lead_ends_a_day_after_its_last_check_in_however_long_its_period():
    with Pipeline(Config(threads=1), [Beacons()], [events := Events()]) as pipeline:
        feed(pipeline.meter, in_order(check_ins(period=20 * DAY)))
        pipeline.finish()
    assert [event.state for event in events] == ["start", "end"]
    assert seconds(events[1]) - seconds(events[0]) == pytest.approx(DAY, abs=9)


def test_an_open_lead_follows_its_check_ins_and_its_servers_other_users():
    own = check_ins() + check_ins(HOUR)
    other = visit(2 * HOUR - 60, STRANGER, client="192.168.1.77")
    with Pipeline(Config(), [Beacons()], [events := Events()]) as pipeline:
        feed(pipeline.meter, in_order(own, other))
        pipeline.finish()
    start, *_, update, last = (event.evidence for event in events)
    assert start.flows < update.flows == last.flows
    assert ["no other device" in one.account.summary for one in (update, last)] == [True, False]


def test_a_new_and_nameless_server_ranks_above_an_old_named_one(leads):
    packets = lookup(0, "push.maker.com", CLOUD) + check_ins(1, CLOUD) + check_ins(5 * DAY)
    old, new = leads(packets)
    assert (old["domain"], "domain" in new) == ("maker.com", False)
    assert old["rank"] + 0.25 < new["rank"] <= 1
    assert "new to this network" in new["evidence"]["summary"]


def test_a_named_server_that_several_devices_use_gives_none(leads):
    packets = lookup(0, "push.maker.com", CLOUD)
    for host in range(3):
        packets += check_ins(1, CLOUD, client=f"192.168.1.{host + 10}")
    assert leads(packets) == []


NOVELTIES = {
    "new_service": lambda at: visit(at, STRANGER, 6667),
    "new_servers": lambda at: [p for n in range(20) for p in visit(at + n, f"198.51.100.{n + 1}")],
    "missing_names": lambda at: [p for n in range(30) for p in lookup(at + n, f"qxz{n}kw.com")],
    "large_upload": lambda at: visit(at, CLOUD, turns=(60_000, 0) * 200),
}


@pytest.mark.parametrize("kind", NOVELTIES)
def test_a_settled_device_that_does_something_new_is_one_lead(leads, kind):
    (lead,) = leads(habits(6) + NOVELTIES[kind](6 * DAY))
    assert (lead["class"], lead["evidence"]["facts"], lead["src_ip"]) == ("novelty", kind, LAPTOP)


def test_a_device_that_begins_to_serve_is_the_source_of_its_lead(leads):
    (lead,) = leads(habits(6) + visit(6 * DAY, LAPTOP, 23, client=STRANGER))
    assert lead["src_ip"] == LAPTOP
    assert "served TCP port 23" in lead["evidence"]["summary"]


def test_nothing_is_new_while_it_is_learning(leads):
    assert leads(habits(3) + [p for make in NOVELTIES.values() for p in make(2.9 * DAY)]) == []


def test_a_laptop_never_settles(leads):
    browsing = [p for n in range(140) for p in visit(n * HOUR, f"203.0.114.{n + 1}")]
    novelties = [p for make in NOVELTIES.values() for p in make(5.7 * DAY)]
    assert leads(habits(6) + browsing + novelties) == []


def test_batches_and_threads_change_no_lead(leads):
    packets = habits(6) + check_ins(5 * DAY) + [p for f in NOVELTIES.values() for p in f(6 * DAY)]
    found = leads(packets, "--batch-size", 1, "--threads", 1)
    assert len(found) == 5
    assert leads(packets, "--batch-size", 200, "--threads", 2) == found


@pytest.mark.needs("shared")
def test_public_tunnels_alert():
    assert sum(bool(scores.tunnel_found(rule)) for rule in scores.rules("tunnel")) >= 9


@pytest.mark.needs("shared")
def test_public_beacons_are_leads_alone_and_on_a_devices_eighth_day():
    rules = scores.rules("beacon")
    assert sum(scores.place_alone(rule) in (1, 2, 3) for rule in rules) >= 13
    devices = scores.DEVICES * len(rules)
    assert sum(map(bool, map(scores.place_on_day_8, rules, devices))) >= 15


@pytest.mark.needs("shared")
def test_public_benign_traffic_raises_no_such_alert_and_clean_devices_few_leads():
    found = {path: scores.findings(path) for path in SHARED.glob("[cn]a*/benign/*")}
    assert len(found) == 49
    assert not any(scores.alerts_of(events, "tunnel", "beacon") for events in found.values())
    assert sum(len(scores.leads_of(found[device])) for device in scores.DEVICES) <= 20
