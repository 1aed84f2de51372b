"""Retention, learning and mutes under a clock that jumps."""

import json
import os
import sqlite3
import time
from contextlib import closing

import pytest

from nidsd.daemon.state import mute_times
from nidsd.features import units
from tests.daemon.hub.running import query, status_of
from tests.daemon.state.conftest import MAC, MACS
from tests.lab.office import NEEDS
from tests.messages import (
    CLOUD,
    DAY,
    HOUR,
    LAPTOP,
    STRANGER,
    check_ins,
    habits,
    lease,
    visit,
    with_macs,
)
from tests.running import run_program
from tests.traffic import START, scan

YEAR, OTHER = 365 * DAY, "192.168.1.100"
JUMPS = {"a year ahead": YEAR, "in 1970": 600 - START}
KNOWN = lease(0, MAC, LAPTOP, b"pi") + habits(6) + scan(DAY)


def kept(state):
    tables = "findings", "devices", "peers", "domains", "routers"
    return {(one, row[0]) for one in tables for row in query(state, f"SELECT * FROM {one}")}


def one_after_another(*parts):
    """A capture that keeps their order, whatever their times."""
    first, *rest = (with_macs(part, MACS) for part in parts)
    return first + b"".join(capture[24:] for capture in rest)


def novelties(result):
    return [one["dest_port"] for one in result.records if one["nidsd"]["class"] == "novelty"]


def left_of(state):
    """In seconds, by the right clock."""
    query = "SELECT until / 1e6 - ? FROM mutes"
    with closing(sqlite3.connect(state / "nidsd.db")) as connection:
        return [left for (left,) in connection.execute(query, [time.time()])]


@pytest.mark.parametrize("jump", JUMPS.values(), ids=JUMPS)
@pytest.mark.parametrize("runs", [1, 3])
def test_a_jump_deletes_nothing_and_learning_goes_on(nidsd, save, state, jump, runs):
    """The device is still learning when the clock jumps."""
    before = lease(0, MAC, LAPTOP, b"pi") + habits(2) + scan(DAY) + visit(9, CLOUD, client=OTHER)
    after = habits(4, 2 * DAY) + visit(6 * DAY, STRANGER, 6667)
    parts = before, visit(jump, CLOUD) + visit(jump + 30, CLOUD), after
    for capture in [one_after_another(*parts)] if runs == 1 else map(one_after_another, parts):
        result = nidsd("-r", save(capture), "--state", state, "--leads", "-")
    assert novelties(result) == [6667]
    assert query(state, "SELECT class FROM findings WHERE NOT is_lead") == [("portscan",)]
    assert ("devices", MACS[OTHER]) in kept(state)
    seen = f"SELECT first_seen / 1000000, last_seen / 1000000 FROM devices WHERE id = '{MAC}'"
    assert query(state, seen) == [(START, pytest.approx(START + 6 * DAY, abs=2))]


def test_a_start_in_1970_is_not_taken_for_decades_of_learning(nidsd, save, state):
    early = JUMPS["in 1970"]
    capture = one_after_another(scan(early) + visit(early, CLOUD, client=OTHER), check_ins())
    lead = nidsd("-r", save(capture), "--state", state, "--leads", "-").records[-1]["nidsd"]
    assert lead["class"] == "beacon"
    assert "new to this network" not in lead["evidence"]["summary"]
    assert ("devices", MACS[OTHER]) in kept(state)
    assert query(state, "SELECT count(*) FROM findings") == [(2,)]


def test_short_runs_on_many_dates_settle_no_device(replay):
    for day in range(6):
        replay(visit(day * DAY, CLOUD))
    assert novelties(replay(visit(6 * DAY, CLOUD) + visit(6 * DAY + 9, STRANGER, 6667))) == []


def test_an_empty_replay_changes_no_row(replay, state):
    replay(KNOWN)
    tables = "findings", "devices", "peers", "domains", "routers"
    before = [query(state, f"SELECT * FROM {table}") for table in tables]
    replay([])
    assert all(before)
    assert [query(state, f"SELECT * FROM {table}") for table in tables] == before


@pytest.mark.parametrize("start", [-9 * YEAR, 9 * YEAR])
def test_no_replay_however_long_ages_a_live_sensors_state(replay, state, start):
    replay(KNOWN)
    with closing(sqlite3.connect(state / "nidsd.db")) as connection, connection:
        connection.execute("INSERT INTO sensors VALUES ('gateway', 1, 1, 5, '', 0, 'own')")
    before = kept(state)
    replay([p for day in range(45) for p in visit(start + day * DAY, CLOUD, client=OTHER)])
    assert novelties(replay(visit(7 * DAY, STRANGER, 6667))) == [6667]
    assert before < kept(state)


@pytest.mark.needs("faketime")
@pytest.mark.parametrize("jump", [YEAR, 600 - int(time.time())], ids=JUMPS)
def test_a_mute_lasts_its_time_whichever_clock_made_it(nidsd, replay, state, clock, jump):
    replay(KNOWN)
    nidsd("mute", "class=dos", "--for", "1h", "--state", state)
    clock.set(jump)
    made = run_program(
        "mute", "class=portscan", "--for", "1h", "--state", state, env=os.environ | clock.env
    )
    assert made.status == 0
    assert (
        len(run_program("mute", "--state", state, env=os.environ | clock.env).stdout.splitlines())
        == 2
    )
    ends = [mute["until"] for mute in status_of(state)["mutes"]]
    soon = [time.strftime("%FT%T", time.gmtime(time.time() + HOUR + s)) for s in (-99, 1)]
    assert [soon[0] < end < soon[1] for end in ends] == [True, True]
    assert replay(scan(7 * DAY)).alerts == []
    assert left_of(state) == pytest.approx([HOUR, HOUR], abs=99)


@pytest.mark.parametrize(
    ("hours_ahead", "hours_up", "left", "is_kept"),
    [
        (1, 0.5, 7, True),
        (9, 0.5, -1, True),  # the clock may yet be set back
        (9, 8.5, -1, False),
        (-9999, 0.5, 7.5, True),
        (-9999, 8.5, -0.5, False),
    ],
)
def test_after_a_restart_of_the_machine_a_mute_of_8_hours_lasts_no_longer(
    nidsd, replay, state, monkeypatch, hours_ahead, hours_up, left, is_kept
):
    replay([])
    nidsd("mute", "class=dos", "--for", "8h", "--state", state)
    (row,) = query(state, "SELECT made, until, boot, ends FROM mutes")
    now = row[0] + hours_ahead * units.HOUR
    monkeypatch.setattr(mute_times, "boot_id", lambda: "another")
    monkeypatch.setattr(mute_times, "uptime", lambda: round(hours_up * units.HOUR))
    assert mute_times.time_left(*row, now) == left * units.HOUR
    monkeypatch.setattr("nidsd.daemon.state.writer.wall_clock", lambda: now)
    replay([])
    assert bool(left_of(state)) == is_kept


@pytest.mark.needs("faketime", *NEEDS)
def test_live_a_clock_that_jumps_either_way_changes_nothing(office, nidsd, replay, state, clock):
    now = time.time() - START
    replay(habits(6, now - 7 * DAY) + scan(now - DAY))
    nidsd("mute", "class=dos", "--for", "1h", "--state", state)
    before, sensor = kept(state), office.watch("--state", state, env=clock.env)
    first = office.scan()
    sensor.wait_for_alerts()
    for jump in YEAR, 600 - int(time.time()), 0:
        clock.set(jump)
        sensor.wait_for(lambda at=jump: abs(left_of(state)[0] - at - HOUR) < 99, "the mute to move")
        office.client.run("ping", "-c", 3, "-i", 0.2, office.server.ipv4)
    status = json.loads(nidsd("status", "--json", "--state", state).stdout)
    assert [one["src_ip"] for one in status["incidents"] if one["open"]] == [first]
    assert status["sensors"][0]["health"] == "well"
    sensor.stop()
    assert before < kept(state)
    assert left_of(state) == pytest.approx([HOUR], abs=99)
    assert query(state, "SELECT (run_time / 1e6 - ?) < 0 FROM clock", time.time()) == [(1,)]
