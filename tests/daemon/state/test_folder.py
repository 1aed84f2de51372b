"""The state's files: deleted or replaced while in use, on a full disk, and another user's."""

import os
import pwd
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from nidsd.daemon.state.folder import SENSOR_SIZES, Folder
from tests.daemon.hub.running import query, status_of
from tests.daemon.state.conftest import MAC
from tests.lab.office import NEEDS
from tests.messages import CLOUD, LAPTOP, lease, visit
from tests.paths import DEMO, NIDSD
from tests.running import alerts_in, records_in
from tests.traffic import in_order, pcap, scan

NOBODY = pwd.getpwnam("nobody").pw_uid
MISHAPS = {
    "deleted": lambda state, _: (state / "nidsd.db").unlink(),
    "its folder removed": lambda state, _: shutil.rmtree(state),
    "emptied": lambda state, _: os.truncate(state / "nidsd.db", 0),
    "replaced": lambda state, backup: shutil.copy(backup, state / "new").replace(
        state / "nidsd.db"
    ),
    "overwritten": lambda state, backup: shutil.copy(backup, state / "nidsd.db"),
    "its log deleted": lambda state, _: (state / "nidsd.db-wal").unlink(),
}


def sources_in(state):
    with suppress(sqlite3.OperationalError):
        return {source for (source,) in query(state, "SELECT src_ip FROM findings WHERE is_open")}


@pytest.mark.needs(*NEEDS)
def test_whatever_is_done_to_the_file_it_is_opened_anew_with_what_is_known(
    office, nidsd, replay, state, tmp_path
):
    replay([])
    backup = Path(shutil.copy(state / "nidsd.db", tmp_path / "backup"))
    replay(lease(0, MAC, LAPTOP, b"pi") + visit(1, CLOUD))
    nidsd("mute", "class=dos", "--state", state)
    sensor, scanner = office.watch("--state", state), office.scan()
    sensor.wait_for_alerts()
    (state / "nidsd.db").touch()
    for number, (name, mishap) in enumerate(MISHAPS.items(), 1):
        mishap(state, backup)
        sensor.wait_for(lambda: sensor.metric("nidsd_state_up") == 0, f"it to be seen {name}")
        sensor.wait_for_log("is being written again", number)
        sensor.wait_for(lambda: sources_in(state) == {scanner}, "the open incident")
        sensor.wait_for(lambda: (CLOUD,) in query(state, "SELECT server FROM peers"), "the peer")
        assert query(state, f"SELECT name FROM devices WHERE id = '{MAC}'") == [("pi",)]
        assert query(state, "PRAGMA integrity_check") == [("ok",)]
        assert sensor.process.stderr.count("deleted or replaced") == number
        assert len(query(state, "SELECT * FROM mutes")) == (number <= 3), "a backup has its own"
    assert (sensor.metric("nidsd_state_up"), status_of(state)["sensors"][0]["health"]) == (
        1,
        "well",
    )
    nidsd("mute", f"src={scanner}", "--state", state)
    sensor.wait_for(lambda: '"end_reason":"muted"' in sensor.process.stdout, "the mute to work")
    assert "crash" not in sensor.process.stdout


@pytest.mark.needs(*NEEDS)
def test_live_an_alert_is_in_the_state_before_the_log_and_the_status_is_well(office, state):
    sensor = office.watch("--state", state)
    for count in 1, 2:
        scanner = office.scan()
        sensor.wait_for_alerts(count)
        assert scanner in sources_in(state)
        assert status_of(state)["sensors"][0]["problems"] == []


def test_after_a_kill_every_logged_alert_gets_its_end(nidsd, save, state):
    scans = [scan(n, f"11.0.{n}.1", f"12.0.{n}.1", 60) for n in range(200)]
    capture, options = save(pcap(in_order(*scans))), ("--max-alerts-per-minute", "999")
    with subprocess.Popen(
        [NIDSD, "-r", capture, "--state", state, *options], stdout=subprocess.PIPE
    ) as first:
        log = b"".join(first.stdout.readline() for _ in range(9))
        first.send_signal(signal.SIGKILL)
        log += first.stdout.read()
    log = log.decode() + nidsd("-r", save(pcap([])), "--state", state).stdout
    ended = {one["flow_id"] for one in records_in(log) if one["nidsd"]["state"] == "end"}
    assert len(alerts_in(log)) >= 9
    assert {alert["flow_id"] for alert in alerts_in(log)} <= ended


@pytest.mark.needs("root")
def test_on_a_full_disk_mutes_hold_and_the_cause_is_named(small_disk, nidsd, state):
    assert nidsd("-r", DEMO, "--state", state).alerts
    nidsd("mute", "class=portscan", "--state", state)
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(5 << 20))
    result = nidsd("-r", DEMO, "--state", state)
    assert (result.status, result.alerts) == (1, [])
    assert "the disk is full" in result.stderr
    assert "owner" not in result.stderr
    assert len(status_of(state)["mutes"]) == 1
    assert "the disk is full" in nidsd("mute", "class=dos", "--state", state).complaint()


def test_a_replay_whose_state_cannot_be_made_fails(nidsd, save):
    result = nidsd("-r", DEMO, "--state", save("", "file") / "state")
    assert (result.status, len(result.alerts)) == (1, 1)


@pytest.mark.needs("root")
@pytest.mark.parametrize("given", ["the folder", "its parent", "the user"])
def test_what_root_makes_is_the_daemons_users(nidsd, state, given):
    if given == "the folder":
        state.mkdir()
    if given != "the user":
        os.chown(state if state.exists() else state.parent, NOBODY, -1)
    assert nidsd("-r", DEMO, "--state", state, *["--user", "nobody"] * (given == "the user")).alerts
    assert {path.stat().st_uid for path in (state, *state.iterdir())} == {NOBODY}


@pytest.mark.needs("root")
def test_no_folder_with_other_uses_and_no_linked_file_is_given_away(nidsd, save, state):
    notes = save("", "state/notes")
    nidsd("-r", DEMO, "--state", state, "--user", "nobody")
    assert {path.stat().st_uid for path in (state, *state.iterdir())} == {0}
    os.chown(state, NOBODY, -1)
    (state / "outbox-1").hardlink_to(notes)
    (state / "outbox-2").symlink_to(notes)
    nidsd("-r", DEMO, "--state", state, "--user", "nobody")
    assert notes.stat().st_uid == 0


def test_another_programs_use_of_the_file_is_not_taken_for_a_replacement(state):
    folder = Folder(state, 1 << 20, SENSOR_SIZES, lambda _: None)
    database = folder.database()
    with closing(folder), closing(sqlite3.connect(state / "nidsd.db")) as other:
        other.executescript("INSERT INTO labels VALUES ('a', 'b'); VACUUM; PRAGMA wal_checkpoint")
        assert folder.database() is database
