"""`nidsd history`, and what the state keeps for it."""

import os
import time

import pytest

from nidsd.daemon.state.history import files
from nidsd.daemon.state.history.spans import span_of
from nidsd.features.units import SECOND
from tests.daemon.state.conftest import MAC
from tests.lab import Lab
from tests.lab.office import NEEDS, Office
from tests.lab.servers import start_nginx
from tests.messages import CLOUD, DAY, HOUR, LAPTOP, STRANGER, habits, lookup, visit
from tests.running import records_in, run_program
from tests.traffic import START, conversation

OTHER = "192.168.1.100"


@pytest.fixture
def history(nidsd, state):
    def ask(*words):
        result = nidsd("history", *words, "--json", "--state", state)
        assert result.status == 0, result.stderr
        return result.records

    return ask


@pytest.fixture
def zone():
    def choose(name):
        os.environ["TZ"] = name
        time.tzset()

    yield choose
    choose("UTC")


def day_of_two():
    packets = lookup(0, "www.shop.example.com", CLOUD) + visit(1, CLOUD) + visit(9, CLOUD)
    packets += visit(2 * HOUR, CLOUD) + visit(5, STRANGER, 8080, client=OTHER)
    return packets + conversation(20, f"{STRANGER}:50000", f"{LAPTOP}:22", (70, 900))


def test_a_device_has_its_totals_with_each_server_in_each_hour(replay, history):
    replay(day_of_two())
    fields = "address", "name", "port", "is_inbound", "connections", "sent", "received"
    talks = [tuple(map(one.get, fields)) for one in history(LAPTOP) if one["port"] != 53]
    assert talks == [
        (CLOUD, "www.shop.example.com", 443, False, 2, 600, 1000),
        (STRANGER, None, 22, True, 1, 900, 70),
        (CLOUD, "www.shop.example.com", 443, False, 1, 300, 500),
    ]
    assert history(MAC.replace(":", "-").upper()) == history(LAPTOP)


@pytest.mark.parametrize(
    ("text", "count"),
    [("Example.COM.", 2), ("www.shop.example.com", 2), ("ample.com", 0), (STRANGER, 2)],
)
def test_who_talked_to_an_address_or_a_name(replay, history, text, count):
    replay(day_of_two())
    assert len(history(text)) == count


def test_a_time_is_in_the_readers_zone(nidsd, replay, state, history, zone):
    replay(day_of_two())  # which begins at 22:13 UTC
    zone("Asia/Tokyo")
    assert [len(history(CLOUD, "--at", at)) for at in ("7:30", "8:30", "2023-11-15")] == [1, 0, 2]
    text = nidsd("history", LAPTOP, "--at", "2023-11-14 22:30 UTC", "--state", state).stdout
    assert "from 2023-11-15 07:00 JST to" in text and "(its client)" in text
    assert span_of("23:00", START * SECOND)[0] < START * SECOND


@pytest.mark.parametrize("words", [["a b"], [""], [LAPTOP, "--at", "noon"], [LAPTOP, "--at", ""]])
def test_what_cannot_be_understood_is_refused(nidsd, replay, state, words):
    replay(day_of_two())
    nidsd("history", *words, "--state", state).complaint(2)


def test_a_capture_that_is_replayed_again_counts_once(replay, history):
    replay(day_of_two())
    once = history(LAPTOP)
    replay(day_of_two())
    assert history(LAPTOP) == once


@pytest.mark.parametrize(("days", "options"), [(7, ()), (2, ("--history-days", 2))])
def test_older_hours_are_deleted(replay, state, days, options):
    replay(habits(10), *options)
    starts = [hour.start / SECOND for hour in files.hours_in(state)]
    assert days - 0.5 < (starts[-1] - starts[0]) / DAY < days + 0.05


def test_with_no_days_what_was_kept_is_deleted_and_no_name_is_stored(nidsd, replay, state):
    replay(day_of_two())
    replay(day_of_two(), "--history-days", 0)
    assert "holds no history" in nidsd("history", LAPTOP, "--state", state).complaint()
    assert not any(b"www.shop" in one.read_bytes() for one in state.rglob("*") if one.is_file())


def many_servers(at, count):
    servers = (f"198.18.{n // 250}.{n % 250 + 1}" for n in range(count))
    return [packet for n, one in enumerate(servers) for packet in visit(at + n / 100, one)]


def test_a_device_with_very_many_servers_takes_no_others_room(replay, history):
    replay(many_servers(0, 4000) + visit(60, CLOUD, client=OTHER))
    talks = history(LAPTOP)
    assert 3000 < len(talks) < 4000 and sum(one["sent"] for one in talks) == 4000 * 300
    assert [one["address"] for one in talks].count(None) == 1
    assert [one["address"] for one in history(OTHER)] == [CLOUD]


def test_the_oldest_hours_give_way_to_the_cap_on_the_state(replay, state, history):
    packets = [packet for hour in range(160) for packet in many_servers(hour * HOUR, 2)]
    replay(packets, "--state-mib", 1)
    assert sum(one.stat().st_blocks * 512 for one in state.rglob("*")) <= 1 << 20
    hours = [hour.start // SECOND for hour in files.hours_in(state)]
    assert 100 < len(hours) < 160 and hours[-1] > START + 158 * HOUR


def test_a_damaged_hour_is_left_out_with_a_warning(nidsd, replay, state):
    replay(day_of_two())
    first, _ = files.paths_in(state)
    first.write_bytes(first.read_bytes()[:-9])
    result = nidsd("history", CLOUD, "--json", "--state", state)
    assert len(result.records) == 1 and f"{first} is damaged" in result.stderr


@pytest.mark.needs(*NEEDS, "nginx")
def test_a_running_sensor_gives_the_present_hour_when_it_is_asked(state):
    with Lab() as lab:
        office = Office(lab)
        start_nginx(office.server, {"page": 5000})
        sensor = office.watch("--state", state)
        office.client.run("curl", "--silent", f"http://{office.server.ipv4}/page")
        words = "history", office.server.ipv4, "--json", "--state", state
        sensor.wait_for(lambda: run_program(*words).stdout, "the visit")
        (talk,) = records_in(run_program(*words).stdout)
        assert (talk["port"], talk["connections"]) == (80, 1) and talk["received"] > 5000
