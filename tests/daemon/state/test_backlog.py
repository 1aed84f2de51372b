"""What waits for the database is bounded, and is written when it is due."""

import tracemalloc
from types import SimpleNamespace

import pytest

from nidsd.daemon.inventory.records import DeviceRecord, Habits, PeerRecord, Records
from nidsd.daemon.state import backlog
from nidsd.daemon.state.changes import FindingRow, SensorRow


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(backlog, "time", clock)
    return clock


def finding(number, source, is_lead=False):
    times, ends = [10**15 + number] * 3, (source, f"12.0.0.{number}")
    record = f"{number} \N{SNOWMAN}".ljust(3000)
    return FindingRow(
        str(number), is_lead, True, "dos", 1, 0, *times, *ends, *ends, None, None, record, ""
    )


def device(number, addresses=1):
    own = tuple(f"2001:db8:1234:5678:9abc:def0:{number:x}:{n:x}" for n in range(addresses))
    return DeviceRecord(f"d{number}", None, None, None, False, own, 1, 2, 3, 4, Habits())


def peer(number, contacts=9):
    counts = [10**15 + number + n for n in range(4)]
    return PeerRecord(
        f"d{number % 50}",
        f"site{number}.example",
        6,
        443,
        True,
        *counts[:2],
        1,
        contacts,
        *counts[2:],
        False,
    )


def all_taken(waiting, is_all=False):
    return list(iter(lambda: waiting.take(is_all) or None, None))


def test_it_is_bounded_in_bytes_and_a_flood_displaces_only_its_source():
    waiting = backlog.Backlog()
    tracemalloc.start()
    for number in range(6000):
        waiting.add_finding(finding(number, "flood" if number % 20 else f"host{number}"), True)
    for start in range(0, 40_000, 1000):
        devices = tuple(device(start + n, 16) for n in range(100))
        waiting.add_records(Records(devices, tuple(map(peer, range(start, start + 1000)))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 13e6
    rows = [row for changes in all_taken(waiting, True) for row in changes.findings.values()]
    assert sum(row.src_ip != "flood" for row in rows) == 300
    assert waiting.lost >= 6000 - len(rows) > 0


def test_totals_wait_for_at_most_an_hour_and_incidents_and_bad_health_for_nothing(clock):
    waiting, well = backlog.Backlog(), SensorRow("gateway", 0, 0, 0, "")
    totals = Records(tuple(map(device, range(50))), tuple(map(peer, range(500))))
    waiting.add_records(totals)
    waiting.add_sensor(well)
    all_taken(waiting)
    waiting.add_records(Records(peers=(peer(1, contacts=1),)))
    waiting.take(False)
    waiting.note_cost(10**9)
    waiting.add_records(totals)
    waiting.add_sensor(well._replace(packets=9))
    waiting.add_finding(finding(1, "d1", is_lead=True), False)
    assert all_taken(waiting) == []

    waiting.add_finding(finding(2, "d2"), True)
    waiting.add_sensor(well._replace(problems="eth0 is down"))
    (urgent,) = all_taken(waiting)
    assert (list(urgent.findings), list(urgent.devices)) == (["2"], ["d2"])
    assert (len(urgent.peers), len(urgent.sensors)) == (10, 1)

    for clock.now in range(600, 3601, 600):
        (part,) = all_taken(waiting)
        assert len(part.devices) == (49 if clock.now == 600 else 0)
        assert len(part.peers) < 200
    assert not waiting


def test_news_is_written_at_once_until_it_has_cost_too_much(clock):
    waiting, written = backlog.Backlog(), 0
    for clock.now in range(0, 86_400, 10):
        waiting.add_records(Records(peers=(peer(clock.now, contacts=1),)))
        if waiting.take(False):
            written += 40_000
            waiting.note_cost(40_000 - backlog.BLOCK_BYTES - backlog.INDEX_BYTES)
        assert clock.now > 10 or not waiting
    assert 6e6 < written < 13e6
    waiting.add_finding(finding(1, "d1", is_lead=True), True)
    assert waiting.take(False).findings, "new peers leave some of the allowance for leads"
