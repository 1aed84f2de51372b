"""The thread that keeps the database. Whatever fails, it says so and tries again."""

import errno
import logging
import os
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.inventory.records import Records
from nidsd.daemon.pipeline.stats import StateStats
from nidsd.daemon.state import mutes, spool
from nidsd.daemon.state.changes import Changes, FindingRow, SensorRow
from nidsd.daemon.state.database import DamagedError, Database, check_reserve, is_hub, lock
from nidsd.daemon.state.schema import FILE_NAME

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
    """The writer of one folder's database."""

    def __init__(self, folder: Path, max_bytes: int, outgoing: spool.Spool | None = None) -> None:
        self._saved: list[Saved] = []  # from the first reading until it is taken
        self._was_read = False
        self._spool = outgoing
        self.edits = mutes.Edits()
        self.now = 0  # capture time
        self._path, self._max_bytes = folder / FILE_NAME, max_bytes
        self._database: Database | None = None
        self._lock_file: int | None = None
        self._waiting, self._in_hand = Changes(), Changes()
        self._guard = threading.Condition()
        self._tries_begun = self._tries_done = 0
        self._is_hurried = self._is_flushing = self._is_closing = False
        self._fault: str | None = None
        self._errors = Counter(dict.fromkeys(RETRY_SECONDS, 0))
        self._lost = self._displaced = self._size = 0
        self._prune_at = 0.0
        self._edits_as_of: object = None
        self._thread = threading.Thread(target=self._run, name="state", daemon=True)

    def start(self, patience: float | None) -> None:
        """Returns after the first try to read it, or after so many seconds."""
        self._thread.start()
        self._await(1, patience)

    def take_saved(self) -> Saved | None:
        """Once, as soon as the database could be read."""
        return self._saved.pop() if self._saved else None

    def hurry(self, patience: float) -> Callable[[], None]:
        """Write now. Returns a function that waits for it, until so many seconds from now."""
        if self._fault:
            return lambda: None
        with self._guard:
            wanted, deadline = self._tries_begun + 1, time.monotonic() + patience
            self._is_hurried = True
            self._guard.notify_all()
        return lambda: self._await(wanted, deadline - time.monotonic())

    def flush(self) -> None:
        """At the end: write all that waits, and spool the devices' totals."""
        self._is_flushing = True
        self.hurry(CLOSING_SECONDS)()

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
        is_up = self._was_read and not self._fault
        return StateStats(is_up, self._size, dict(self._errors), self._lost, self._displaced)

    def close(self) -> None:
        with self._guard:
            self._is_closing = True
            self._guard.notify_all()
        if self._thread.ident:
            self._thread.join(CLOSING_SECONDS)
        self._lost += len(self._waiting) + len(self._in_hand)

    def _await(self, tries: int, patience: float | None) -> None:
        with self._guard:
            self._guard.wait_for(lambda: self._tries_done >= tries, patience)

    def _run(self) -> None:
        while True:
            with self._guard:
                is_last, self._is_hurried = self._is_closing, False
                self._tries_begun += 1
            self._try(is_last)
            with self._guard:
                self._tries_done += 1
                self._guard.notify_all()
                if is_last:
                    break
                pause = RETRY_SECONDS[self._fault] if self._fault else PAUSE_SECONDS
                self._guard.wait_for(lambda: self._is_closing or self._is_hurried, pause)
        self._disconnect()
        if self._lock_file is not None:
            os.close(self._lock_file)

    def _try(self, is_last: bool) -> None:
        try:
            self._database = self._database or self._connect()
            self._read_edits(self._database)
            for _ in range(2):  # what failed before, and what has come since
                self._write(self._database)
            if self._spool and self._spool.is_due(self._is_flushing):
                with self._database.transaction() as state:
                    self._spool.settle(state, self._is_flushing)
            if self.now and (is_last or time.monotonic() >= self._prune_at):
                # A capture that is stamped in the future must not make all else old.
                self._database.prune(min(self.now, wall_clock()))
                self._forget_deleted(self._database)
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
            self._lock_file = lock(self._path.parent)
        database = Database.open(self._path, self._max_bytes)
        try:
            if is_hub(database.connection):
                raise DamagedError("it is a hub's, and a sensor needs a state of its own")
            with database.transaction() as state:
                (self._spool.open if self._spool else spool.clear)(state)
            if not self._was_read:
                self._saved.append(Saved(database.records(), database.open_findings()))
                self._was_read = True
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
            check_reserve(self._path.parent)
            findings = list(self._in_hand.findings.items())
            first = replace(self._in_hand, findings=dict(findings[:FINDINGS_AT_ONCE]))
            if displaced := database.make_room(first.size):
                self._displaced += displaced
                self._forget_deleted(database)
            with database.transaction() as state:
                database.write(first)
                if self._spool:
                    self._spool.add(state, first)
            if self._spool:
                self._spool.note_written(first)
            self._in_hand = Changes(dict(findings[FINDINGS_AT_ONCE:]))

    def _forget_deleted(self, database: Database) -> None:
        if self._spool:
            with database.transaction() as state:
                self._spool.forget_deleted(state)
