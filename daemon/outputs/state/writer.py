"""The thread that keeps the database. Whatever fails, it says so and tries again."""

import errno
import fcntl
import logging
import os
import sqlite3
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nidsd.daemon.inventory.records import Records
from nidsd.daemon.outputs.paths import MODE, free_space
from nidsd.daemon.outputs.state import mutes
from nidsd.daemon.outputs.state.access import wall_clock
from nidsd.daemon.outputs.state.changes import Changes, FindingRow, SensorRow
from nidsd.daemon.outputs.state.database import Database
from nidsd.daemon.outputs.state.schema import FILE_NAME, LOCK_NAME
from nidsd.daemon.outputs.writers import RESERVE_BYTES
from nidsd.daemon.pipeline.edits import Edits
from nidsd.daemon.pipeline.stats import StateStats

log = logging.getLogger(__name__)

PAUSE_SECONDS = 0.5  # between writes
RETRY_SECONDS = {"locked": 1, "full": 5, "damaged": 30, "other": 5}
PRUNE_SECONDS = 3600
CLOSING_SECONDS = 10
FINDINGS_AT_ONCE = 100  # so that room can be made in a small database
ADVICE = {
    "locked": "another program is using it",
    "full": "free some of its disk, or raise state_mib",
    "damaged": "it is left as it is; move it away, and a new one is made",
    "other": "check its folder and its owner",
}


class Saved(NamedTuple):
    """What an earlier run has left."""

    records: Records
    open_findings: list[FindingRow]


def reason_for(error: Exception) -> str:
    name = getattr(error, "sqlite_errorname", None) or ""
    number = getattr(error, "errno", None)
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")) or number == errno.EWOULDBLOCK:
        return "locked"
    if name == "SQLITE_FULL" or number in (errno.ENOSPC, errno.EDQUOT):
        return "full"
    is_outside = name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY"))
    return "other" if is_outside or isinstance(error, OSError) else "damaged"


def explain(path: Path, error: Exception) -> str:
    return f"{path}: {getattr(error, 'strerror', None) or error}; {ADVICE[reason_for(error)]}"


class StateWriter:
    """The writer of one folder's database. `saved` is set when that has first been read."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.saved: Saved | None = None
        self.edits = Edits()
        self.now = 0  # capture time
        self._path, self._max_bytes = folder / FILE_NAME, max_bytes
        self._database: Database | None = None
        self._lock_file: int | None = None
        self._waiting, self._in_hand = Changes(), Changes()
        self._guard = threading.Lock()
        self._tried, self._closing = threading.Event(), threading.Event()
        self._fault: str | None = None
        self._errors = Counter(dict.fromkeys(RETRY_SECONDS, 0))
        self._lost = self._displaced = self._size = 0
        self._prune_at = 0.0
        self._edits_as_of: object = None
        self._thread = threading.Thread(target=self._run, name="state", daemon=True)

    def start(self, patience: float | None) -> None:
        """Returns after the first try to read it, or after so many seconds."""
        self._thread.start()
        self._tried.wait(patience)

    def add_finding(self, row: FindingRow) -> None:
        with self._guard:
            self._lost += self._waiting.add_finding(row)

    def add_records(self, records: Records) -> None:
        with self._guard:
            self._lost += self._waiting.add_records(records)

    def add_sensor(self, row: SensorRow) -> None:
        with self._guard:
            self._waiting.sensors[row.name] = row

    def stats(self) -> StateStats:
        is_up = self.saved is not None and not self._fault
        return StateStats(is_up, self._size, dict(self._errors), self._lost, self._displaced)

    def close(self) -> None:
        self._closing.set()
        if self._thread.ident:
            self._thread.join(CLOSING_SECONDS)
        self._lost += len(self._waiting) + len(self._in_hand)

    def _run(self) -> None:
        while True:
            is_last = self._closing.is_set()
            self._try(is_last)
            self._tried.set()
            if is_last:
                break
            self._closing.wait(RETRY_SECONDS[self._fault] if self._fault else PAUSE_SECONDS)
        self._disconnect()
        if self._lock_file is not None:
            os.close(self._lock_file)

    def _try(self, is_last: bool) -> None:
        try:
            self._database = self._database or self._connect()
            self._read_edits(self._database)
            for _ in range(2):  # what failed before, and what has come since
                self._write(self._database)
            if self.now and (is_last or time.monotonic() >= self._prune_at):
                # A capture that is stamped in the future must not make all else old.
                self._database.prune(min(self.now, wall_clock()))
                self._prune_at = time.monotonic() + PRUNE_SECONDS
            self._size = self._database.size
        except Exception as error:
            reason = reason_for(error)
            self._errors[reason] += 1
            if reason != self._fault:
                log.error("state: %s. Detection goes on", explain(self._path, error))
            self._fault = reason
            if reason in ("damaged", "other"):
                self._disconnect()
        else:
            if self._fault:
                log.info("state: %s is being written again", self._path)
            self._fault = None

    def _connect(self) -> Database:
        if self._lock_file is None:
            self._path.parent.mkdir(0o750, parents=True, exist_ok=True)
            self._lock_file = os.open(self._path.with_name(LOCK_NAME), os.O_CREAT | os.O_RDWR, MODE)
        fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        database = Database.open(self._path, self._max_bytes)
        try:
            self.saved = self.saved or Saved(database.records(), database.open_findings())
        except BaseException:
            database.close()
            raise
        return database

    def _read_edits(self, database: Database) -> None:
        """When another program has written, or a mute has run out."""
        state, now = database.connection, wall_clock()
        count = state.execute(f"SELECT count(*) FROM ({mutes.IN_FORCE})", {"now": now}).fetchone()
        as_of = database, state.execute("PRAGMA data_version").fetchone(), count
        if as_of != self._edits_as_of:
            self.edits, self._edits_as_of = mutes.edits_in(state, now), as_of

    def _disconnect(self) -> None:
        if self._database:
            with suppress(sqlite3.Error):
                self._database.close()
        self._database = None

    def _write(self, database: Database) -> None:
        if not self._in_hand:
            with self._guard:
                self._in_hand, self._waiting = self._waiting, Changes()
        while self._in_hand:
            free, total = free_space(self._path.parent)
            if free < min(RESERVE_BYTES, total // 10):
                raise OSError(errno.ENOSPC, "the disk is nearly full, and the rest is for alerts")
            findings = list(self._in_hand.findings.items())
            first = replace(self._in_hand, findings=dict(findings[:FINDINGS_AT_ONCE]))
            self._displaced += database.make_room(first.size)
            database.write(first)
            self._in_hand = Changes(dict(findings[FINDINGS_AT_ONCE:]))
