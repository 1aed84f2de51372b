"""What is kept from one run to the next, and that no trouble with it stops detection."""

import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from nidsd.daemon.state import pruning, writer
from nidsd.daemon.state.changes import Changes
from nidsd.daemon.state.database import Database
from tests.lab import wait_until
from tests.messages import (
    CLOUD,
    DAY,
    LAPTOP,
    RESOLVER,
    STRANGER,
    check_ins,
    habits,
    lease,
    lookup,
    visit,
    with_macs,
)
from tests.paths import NIDSD
from tests.running import records_in
from tests.traffic import CLIENT, SERVER, in_order, pcap, scan, udp

MAC, OTHER = "02:00:00:00:00:66", "192.168.1.9"


@pytest.fixture
def database(tmp_path):
    return tmp_path / "state" / "nidsd.db"


@pytest.fixture
def run(nidsd, save, database):
    """Leads come with the alerts."""

    def replay(packets, *options, status=0):
        capture = save(with_macs(packets, {LAPTOP: MAC}))
        result = nidsd("-r", capture, "--state", database.parent, "--leads", "-", *options)
        assert result.status == status, result.stderr
        return result

    return replay


def rows(database, query):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


def test_it_holds_findings_devices_and_totals_by_domain_and_is_private(run, database):
    packets = lease(0, MAC, LAPTOP, b"pi") + lookup(1, "secret-page.example.com", CLOUD)
    run(packets + visit(2, CLOUD) + visit(3, CLOUD) + check_ins(9) + scan(5, LAPTOP, "10.0.0.2"))
    assert rows(
        database, "SELECT class, is_lead, is_open, src_device FROM findings ORDER BY 1"
    ) == [
        ("beacon", 1, 0, MAC),
        ("portscan", 0, 0, MAC),
    ]
    assert rows(database, "SELECT name, addresses FROM devices ORDER BY id") == [
        (None, RESOLVER),
        ("pi", LAPTOP),
    ]
    assert rows(database, "SELECT contacts, sent FROM peers WHERE server = 'example.com'") == [
        (2, 600)
    ]
    for path in (database.parent, *database.parent.iterdir()):
        assert not path.stat().st_mode & 0o007
        assert path.is_dir() or b"secret-page" not in path.read_bytes()


def test_after_a_restart_nothing_usual_is_new_and_what_is_new_is(run):
    first = run(lease(0, MAC, LAPTOP, b"pi") + habits(6) + check_ins(DAY))
    assert [record["nidsd"]["class"] for record in first.records] == ["beacon"]
    without_a_look_up = visit(6 * DAY, CLOUD)
    assert run(without_a_look_up + habits(1, 6 * DAY + 9) + check_ins(6 * DAY)).records == []
    (lead,) = run(visit(7.1 * DAY, STRANGER, 6667)).records
    assert (lead["nidsd"]["class"], lead["nidsd"]["src_device"]["name"]) == ("novelty", "pi")


def test_an_incident_that_a_crash_left_open_gets_its_end_once(run, database):
    command = [NIDSD, "-r", "-", "--state", database.parent]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as first:
        first.stdin.write(pcap([*scan(), udp(9, CLIENT, SERVER)]))
        (alert,) = records_in(first.stdout.readline().decode())
        wait_until(lambda: rows(database, "SELECT * FROM findings"), "the incident")
        first.send_signal(signal.SIGKILL)
    (end,) = run(visit(100, CLOUD)).records
    assert (end["flow_id"], end["event_type"]) == (alert["flow_id"], "incident")
    assert (end["nidsd"]["state"], end["nidsd"]["end_reason"]) == ("end", "crash")
    assert run(visit(200, CLOUD)).records == []
    assert rows(database, "SELECT is_open FROM findings") == [(0,)]


@pytest.mark.parametrize(("days", "kept"), [(29, 1), (31, 0)])
def test_it_forgets_after_30_days_of_traffic(run, database, days, kept):
    run(visit(0, CLOUD) + scan(1))
    run([p for at in range(0, days * DAY, DAY // 2) for p in visit(at, STRANGER, client=OTHER)])
    for rest in (
        "findings WHERE NOT is_lead",
        f"devices WHERE id = '{MAC}'",
        f"peers WHERE server = '{CLOUD}'",
    ):
        assert len(rows(database, f"SELECT * FROM {rest}")) == kept


def test_forged_addresses_and_random_names_push_out_nothing_real(run, database):
    run(lease(0, MAC, LAPTOP, b"pi") + habits(6))
    flood = []
    for n in range(20_000):
        at, forged = 6 * DAY + n / 500, f"10.{n % 199}.{n // 199}.7"
        flood += lookup(at, f"x{n}.site{n}.com", f"11.{n % 199}.{n // 199}.1", client=forged)
        flood += lease(at, f"06:00:00:00:{n >> 8:02x}:{n & 255:02x}", forged, b"x%d" % n)[:1]
    run(flood + visit(6 * DAY + 50, CLOUD))
    assert rows(database, "SELECT count(*) FROM devices")[0][0] < 700
    assert rows(database, f"SELECT name, is_settled FROM devices WHERE id = '{MAC}'") == [("pi", 1)]
    assert rows(database, f"SELECT server FROM peers WHERE device = '{MAC}' AND port = 443") == [
        ("maker.com",)
    ]
    assert database.stat().st_size < 1e6


def test_at_its_cap_the_commonest_findings_give_way(run, database):
    crowd = [scan(99 + n, f"11.{n >> 8}.{n & 255}.1", f"12.{n % 251}.0.1", 45) for n in range(700)]
    run(check_ins(period=2) + in_order(*crowd), "--state-mib", 1, "--max-alerts-per-minute", 999)
    counts = dict(rows(database, "SELECT class, count(*) FROM findings GROUP BY 1"))
    assert counts["beacon"] == 1
    assert 100 < counts["portscan"] < 700
    assert rows(database, "SELECT 1 FROM findings WHERE src_ip = '11.2.187.1'")
    assert database.stat().st_size <= 1 << 20


def overwrite_a_page(database):
    with database.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xa5" * 8192)


DAMAGE = {
    "not a database": lambda path: path.write_text("notes\n" * 99),
    "damaged|malformed": overwrite_a_page,
    "malformed": lambda path: os.truncate(path, 9000),
    "later nidsd": lambda path: rows(path, "PRAGMA user_version = 99"),
    "another program": lambda path: rows(path, "PRAGMA application_id = 5"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_database_that_is_not_whole_and_ours_is_left_alone(nidsd, run, save, database, cause):
    run(scan())
    DAMAGE[cause](database)
    before = database.read_bytes()
    result = run(scan(900), status=1)
    assert len(result.alerts) == 1
    assert "the state could not be written" in result.stderr
    doctor = nidsd("doctor", "--pcap", save(pcap([])), "--state", database.parent)
    assert doctor.status == 1
    for text in (result.stderr, doctor.stdout):
        assert any(word in text for word in cause.split("|"))
        assert "move it away" in text
    assert database.read_bytes() == before


def test_a_locked_database_stops_nothing_and_loses_no_habit(run, database, monkeypatch):
    monkeypatch.setitem(writer.RETRY_SECONDS, "locked", 0)
    run(habits(6))
    before = rows(database, "SELECT * FROM devices")
    with closing(sqlite3.connect(database, isolation_level=None)) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        result = run(visit(6 * DAY, CLOUD) + scan(6 * DAY), status=1)
    assert len(result.alerts) == 1
    assert "another program is using it" in result.stderr
    assert rows(database, "SELECT * FROM devices") == before


def test_a_run_that_cannot_start_makes_no_state(nidsd, database):
    assert nidsd("-r", "gone.pcap", "--state", database.parent).status == 1
    assert not database.parent.exists()


@pytest.mark.parametrize(("most", "kept"), [(2, ["b", "d"]), (4, list("abcd")), (9, list("abcd"))])
def test_a_table_over_its_bound_keeps_the_rows_seen_last(monkeypatch, most, kept):
    monkeypatch.setitem(pruning.MAX_ROWS, "routers", most)
    with closing(Database.in_memory()) as state:
        state.write(Changes(routers={"a": 1, "b": 4, "c": 2, "d": 3}))
        pruning.bound_inventory(state)
        assert [mac for mac, _ in state.records().routers] == kept
