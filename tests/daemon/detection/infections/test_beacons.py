"""Beacons. Made-up traffic shows behaviour, and is no evidence of accuracy."""

from itertools import accumulate

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.infections.infections import Infections
from nidsd.daemon.pipeline.pipeline import Pipeline
from tests.correlating import Events, seconds
from tests.messages import CLOUD, DAY, HOUR, LAPTOP, STRANGER, check_ins, end, lookup, visit
from tests.peer_models import HARMLESS, by_port
from tests.running import feed
from tests.traffic import conversation, in_order, tcp, udp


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
    with Pipeline(
        Config(threads=1), [Infections(Config(peer_model=by_port()))], [events := Events()]
    ) as pipeline:
        feed(pipeline.meter, in_order(check_ins(period=20 * DAY)))
        pipeline.finish()
    assert [event.state for event in events] == ["start", "end"]
    assert seconds(events[1]) == pytest.approx(16 * 20 * DAY + DAY, abs=9)


def test_an_open_lead_follows_its_check_ins_and_its_servers_other_users():
    own = check_ins() + check_ins(HOUR)
    other = visit(2 * HOUR - 60, STRANGER, client="192.168.1.77")
    with Pipeline(
        Config(), [Infections(Config(peer_model=by_port()))], [events := Events()]
    ) as pipeline:
        feed(pipeline.meter, in_order(own, other))
        pipeline.finish()
    start, *_, update, last = (event.evidence for event in events)
    assert start.flows < update.flows == last.flows
    assert ["no other device" in one.details.summary for one in (update, last)] == [True, False]


def test_the_filter_is_for_the_address_that_the_lead_names():
    packets = []
    for n in range(60):
        server = f"198.51.100.{n + 1}"
        packets += lookup(60 * n, "many.example.com", server) + visit(60 * n + 1, server)
    with Pipeline(
        Config(), [Infections(Config(peer_model=by_port()))], [events := Events()]
    ) as pipeline:
        feed(pipeline.meter, packets)
        pipeline.finish()
    records = [event.record for event in events]
    assert len(records) > 2
    assert all(f"== {one.dest_ip} " in one.nidsd.evidence.filter for one in records)


def test_the_model_ranks_them_and_drops_the_harmless(leads):
    packets = check_ins(server=CLOUD, period=40) + check_ins(1, port=80)
    first, second = leads(packets + check_ins(2, "198.51.100.77", port=HARMLESS))
    assert [one["evidence"]["top_ports"][0]["port"] for one in (first, second)] == [443, 80]
    assert 0.5 > first["rank"] > second["rank"]
    assert first["model"]["name"] == "by-port"


def test_a_lead_says_whether_its_server_is_new_and_nameless(leads):
    packets = lookup(0, "push.maker.com", CLOUD) + check_ins(1, CLOUD) + check_ins(5 * DAY)
    old, new = (lead["evidence"]["summary"] for lead in leads(packets))
    assert old.endswith("; no other device uses it")
    assert new.endswith("is new to this network; no other device uses it; no name led to it")


@pytest.mark.parametrize(("servers", "part"), [(2, 1 / 2), (4, 1 / 4), (5, None)])
def test_a_device_that_calls_many_servers_in_step_is_a_monitor(leads, servers, part):
    (alone,) = leads(check_ins())
    packets = [p for n in range(servers) for p in check_ins(n, f"198.51.100.{n + 1}")]
    found = leads(packets, "--model", "none")
    due = [pytest.approx(alone["rank"] * part, abs=1e-3)] * servers if part else []
    assert [lead["rank"] for lead in found] == due


def visits(gaps, sizes, client=LAPTOP):
    times = accumulate(gaps, initial=10)
    return [
        p
        for at, n in zip(times, sizes, strict=False)
        for p in visit(at, CLOUD, 443, (n, 9), client)
    ]


def unlike(count, least):
    """No two of them are near enough to be alike, in size or, with their sums, in time."""
    return [round(least * 1.7**n) for n in range(count)]


@pytest.mark.parametrize(("contacts", "found"), [(15, 0), (16, 1)])
def test_it_needs_16_contacts(leads, contacts, found):
    assert len(leads(visits([60] * 20, [200] * contacts))) == found


@pytest.mark.parametrize(("alike", "found"), [(11, 0), (12, 1)])
def test_three_quarters_must_be_alike(leads, alike, found):
    """They may be of two sizes."""
    sizes = [200] * 6 + [250] * (alike - 6) + unlike(16 - alike, 400)
    assert len(leads(visits(unlike(15, 2), sizes))) == found


@pytest.mark.parametrize(("gap", "found"), [(0.66, 0), (0.67, 1)])
def test_they_must_span_ten_seconds(leads, gap, found):
    assert len(leads(visits([gap] * 15, [200] * 16))) == found


@pytest.mark.parametrize(("devices", "found"), [(2, 2), (3, 0)])
def test_a_named_server_of_three_devices_gives_none(leads, devices, found):
    packets = lookup(0, "push.maker.com", CLOUD)
    for host in range(devices):
        packets += check_ins(1, CLOUD, client=f"192.168.1.{host + 10}")
    assert len(leads(packets)) == found
