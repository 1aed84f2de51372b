"""Novelty. Made-up traffic shows behaviour, and is no evidence of accuracy."""

from datetime import datetime

import pytest

from tests.messages import CLOUD, DAY, HOUR, LAPTOP, STRANGER, check_ins, habits, lookup, visit
from tests.traffic import START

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


@pytest.mark.parametrize("kind", NOVELTIES)
def test_a_lead_was_first_seen_when_the_new_thing_began(leads, kind):
    began = noon(7) + 600
    (lead,) = leads(habits(6) + NOVELTIES[kind](began))
    first_seen = datetime.fromisoformat(lead["evidence"]["first_seen"]).timestamp()
    assert first_seen == pytest.approx(START + began, abs=1)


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


def kinds(found):
    return [lead["evidence"]["facts"] for lead in found]


def servers(at, count, first=0):
    return [p for n in range(count) for p in visit(at + 9 * n, f"198.51.100.{first + n + 10}")]


def missing(at, count):
    return [p for n in range(count) for p in lookup(at + n, f"qxz{n}kw.com")]


def upload(at, size):
    return visit(at, CLOUD, turns=(50_000, 0) * (size // 50_000))


def noon(day):
    """Of the device's days, which are UTC's and of which the first is 1."""
    return day * DAY - 12 * HOUR - START % DAY


def gadget(days):
    return [p for day in range(days) for p in habits(1, day * DAY)] + visit(0, CLOUD)


@pytest.mark.parametrize(("day", "found"), [(4, 0), (5, 1)])
def test_nothing_is_new_in_the_first_four_days(leads, day, found):
    assert len(leads(gadget(6) + visit(noon(day), STRANGER, 6667))) == found


@pytest.mark.parametrize(("new_peers", "found"), [(8, 1), (9, 0)])
def test_a_device_is_settled_with_up_to_8_new_peers_a_day(leads, new_peers, found):
    packets = gadget(7) + servers(noon(5), new_peers) + visit(noon(7), STRANGER, 6667)
    assert len(leads(packets)) == found


@pytest.mark.parametrize(("peers", "found"), [(100, 1), (101, 0)])
def test_and_with_up_to_100_in_all(leads, peers, found):
    """Its maker's cloud, by address and by name, and its resolver are three of them."""
    packets = gadget(7) + servers(noon(2), peers - 3) + visit(noon(7), STRANGER, 6667)
    assert len(leads(packets)) == found


@pytest.mark.parametrize(
    ("kind", "make", "under", "over"),
    [
        ("new_servers", servers, 11, 12),
        ("missing_names", missing, 11, 12),
        ("large_upload", upload, 9_950_000, 10_050_000),
    ],
)
def test_the_least_of_each_kind(leads, kind, make, under, over):
    assert kinds(leads(gadget(6) + make(noon(6), under))) == []
    assert kinds(leads(gadget(6) + make(noon(6), over))) == [kind]


@pytest.mark.parametrize(
    ("kind", "make", "usual", "under", "over"),
    [
        ("missing_names", missing, 10, 29, 30),
        ("large_upload", upload, 1_500_000, 14_900_000, 15_200_000),
    ],
)
def test_it_must_be_well_over_the_devices_own_most(leads, kind, make, usual, under, over):
    habit = gadget(6) + make(noon(2), usual)
    assert kinds(leads(habit + make(noon(6), under))) == []
    assert kinds(leads(habit + make(noon(6), over))) == [kind]


@pytest.mark.parametrize(("hours", "found"), [(23.9, 1), (24.1, 2)])
def test_a_kind_is_reported_once_a_day(leads, hours, found):
    packets = visit(noon(6), STRANGER, 6667) + visit(noon(6) + hours * HOUR, STRANGER, 25)
    assert len(leads(gadget(8) + packets)) == found


def pc(days):
    """It meets too many new servers each day to be settled."""
    return [
        p
        for day in range(days)
        for n in range(12)
        for p in visit(day * DAY, f"192.0.{day}.{n + 1}")
    ]


@pytest.mark.parametrize(
    ("days", "server", "turns", "found"),
    [
        (5, CLOUD, (50_000, 0) * 2100, 1),
        (5, CLOUD, (50_000, 0) * 1900, 0),
        (2, CLOUD, (50_000, 0) * 2100, 0),
        (5, "192.0.0.1", (50_000, 0) * 2100, 0),
        (5, "192.168.1.8", (50_000, 0) * 2100, 0),
        (5, CLOUD, (50_000, 20_000) * 2100, 0),
    ],
    ids=["large", "smaller", "while learning", "to a known server", "at home", "two-way"],
)
def test_a_pcs_large_upload_to_a_new_server_is_a_lead(leads, days, server, turns, found):
    packets = pc(days) + visit(days * DAY, server, turns=turns)
    expected = ["large_upload"] * found + ["new_device"] * server.startswith("192.168.")
    assert kinds(leads(packets, "--peer-model", "none")) == expected
