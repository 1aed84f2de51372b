"""The thread that keeps the database. Whatever fails, it says so and tries again."""

import errno
import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from nidsd.daemon.clock import uptime, wall_clock
from nidsd.daemon.inventory.records import Records
from nidsd.daemon.pipeline.stats import StateStats
from nidsd.daemon.state import mute_times, mutes, pruning, spool
from nidsd.daemon.state.backlog import Backlog
from nidsd.daemon.state.changes import Changes, FindingRow, SensorRow
from nidsd.daemon.state.database import (
    DamagedError,
    Database,
    check_reserve,
    is_disk_full,
    is_hub,
    pragma,
    reader_of,
)
from nidsd.daemon.state.folder import SENSOR_SIZES, SETTLING_SECONDS, Folder, GoneError
from nidsd.daemon.state.history.keeper import Keeper
from nidsd.daemon.state.packets.keeper import Keeper as PacketKeeper
from nidsd.daemon.state.pulse import Pulse, Question
from nidsd.daemon.state.schema import FILE_NAME
from nidsd.features.units import MINUTE

log = logging.getLogger(__name__)

PAUSE_SECONDS = 0.5  # between writes
RETRY_SECONDS = {"locked": 1, "full": 5, "damaged": 5, "gone": SETTLING_SECONDS, "other": 5}
PRUNE_SECONDS = 4 * 3600
CLOSING_SECONDS = 10
PIECES = 16  # a commit fills at most one part in so many of the cap
ADVICE = {
    "locked": "another program is using it",
    "full": "free some of its disk, or raise state_mib",
    "damaged": "it is left as it is; move it away, and a new one is made",
    "gone": "it is opened anew",
    "other": "check its folder and its owner",
}


def reason_for(error: Exception) -> str:
    name = getattr(error, "sqlite_errorname", None) or ""
    number = getattr(error, "errno", None)
    if isinstance(error, GoneError):
        return "gone"
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")) or number == errno.EWOULDBLOCK:
        return "locked"
    if name == "SQLITE_FULL" or number in (errno.ENOSPC, errno.EDQUOT):
        return "full"
    is_outside = name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY"))
    return "other" if is_outside or isinstance(error, OSError) else "damaged"


def cause_of(path: Path, error: Exception) -> Exception:
    """SQLite may call a full disk an I/O error, or a file that cannot be opened."""
    if reason_for(error) == "other" and isinstance(error, sqlite3.Error):
        with suppress(OSError):
            if is_disk_full(path.parent):
                return OSError(errno.ENOSPC, "the disk is full")
    return error


def explain(path: Path, error: Exception) -> str:
    error = cause_of(path, error)
    return f"{path}: {getattr(error, 'strerror', None) or error}; {ADVICE[reason_for(error)]}"


class StateWriter:
    """The writer of one folder's database. Its users set `run_time`, and read `edits`.

    `gaps` rises whenever the file may lack something that it was given before.
    """

    def __init__(
        self,
        folder: Path,
        max_bytes: int,
        is_live: bool,
        outgoing: spool.Spool | None = None,
        history_days: int = 0,
        keeps_packets: bool = False,
    ) -> None:
        self.edits, self.history = mutes.Edits(), Keeper(folder, history_days)
        self.packets = PacketKeeper(folder, max_bytes, keeps_packets)
        max_bytes -= self.packets.reserved
        self.run_time = self.gaps = 0
        self._path, self._is_live, self._spool = folder / FILE_NAME, is_live, outgoing
        self._folder = Folder(folder, max_bytes, SENSOR_SIZES, self._prepare)
        self._max_bytes, self._piece_bytes = max_bytes, max_bytes // PIECES
        # From the first reading until they are taken.
        self._saved: list[Records] = []
        self._left_open: list[list[FindingRow]] = []
        self._was_read = self._was_opened = False
        self._is_guest = False  # a replay on a live sensor's state, which it must not age
        self._waiting, self._in_hand = Backlog(), Changes()
        self._guard = threading.Condition()
        self._tries_begun = self._tries_done = 0
        self._is_hurried = self._is_flushing = self._is_closing = False
        self._fault: str | None = None
        self._errors = Counter(dict.fromkeys(RETRY_SECONDS, 0))
        self._lost = self._lost_before = self._displaced = self._size = 0
        self._prune_at = 0.0
        self._edits_as_of: object = None
        self._owners_rows: dict[str, list[Any]] = {}  # for a file that has to be made anew
        self._pulse, self._health = Pulse(uptime(), uptime()), list[SensorRow]()
        self._thread = threading.Thread(target=self._run, name="state", daemon=True)

    @property
    def is_behind(self) -> bool:
        """Whether it should be given time before it is given more."""
        return (self._waiting.is_crowded or self.history.is_crowded) and not self._fault

    def is_asked(self, question: Question) -> bool:
        """Whether someone is about to look at that."""
        return self._folder.is_asked(question)

    def start(self, patience: float | None) -> None:
        """Returns after the first try to read it, or after so many seconds."""
        self._thread.start()
        self._await(1, patience)

    def take_saved(self) -> Records | None:
        """Once, as soon as the database could be read."""
        return self._saved.pop() if self._saved else None

    def take_left_open(self) -> list[FindingRow]:
        """The findings that were open in a database when it was opened for writing."""
        return self._left_open.pop() if self._left_open else []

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

    def add_finding(self, row: FindingRow, is_new: bool = False) -> None:
        with self._guard:
            self._waiting.add_finding(row, is_new)

    def add_records(self, records: Records, is_urgent: bool) -> None:
        with self._guard:
            self._waiting.add_records(records, is_urgent)

    def add_sensor(self, row: SensorRow) -> None:
        self._pulse = Pulse(self._pulse.started, uptime(), row.packets, row.backlog)
        self._health = [row]
        with self._guard:
            self._waiting.add_sensor(row)

    def stats(self) -> StateStats:
        is_up, lost = (
            self._was_opened and not self._fault,
            self._lost + self._waiting.lost + self.history.lost,
        )
        return StateStats(is_up, self._size, dict(self._errors), lost, self._displaced)

    def close(self) -> None:
        with self._guard:
            self._is_closing = True
            self._guard.notify_all()
        if self._thread.ident:
            self._thread.join(CLOSING_SECONDS)
        self.packets.close()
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
            if is_last and self._fault == "gone":
                time.sleep(SETTLING_SECONDS)
                self._try(is_last)
            if self._is_live:
                self._folder.give_pulse(self._pulse._replace(is_failing=bool(self._fault)))
            with self._guard:
                self._tries_done += 1
                self._guard.notify_all()
                if is_last:
                    break
                pause = RETRY_SECONDS[self._fault] if self._fault else PAUSE_SECONDS
                self._guard.wait_for(lambda: self._is_closing or self._is_hurried, pause)
        self._folder.close()

    def _try(self, is_last: bool) -> None:
        try:
            database = self._folder.database()
            self._read_edits(database)
            check_reserve(self._path.parent)
            for _ in range(2):  # what failed before, and what has come since
                self._write(database, is_last or self._is_flushing or not self._is_live)
            if self._spool and self._spool.is_due(self._is_flushing):
                with database.transaction() as state:
                    self._spool.settle(state, self._is_flushing)
            if is_last or time.monotonic() >= self._prune_at:
                self._prune(database)
            self._folder.tidy()
            self.packets.tend(database.connection, self._is_guest)
            self._keep_history(database)
            self._size = database.size + self.history.size
        except Exception as error:
            self._note_fault(cause_of(self._path, error))
        else:
            if self._fault:
                log.info("state: %s is being written again", self._path)
            self.gaps += self._waiting.lost > self._lost_before and bool(self._fault)
            self._fault, self._lost_before = None, self._waiting.lost

    def _note_fault(self, error: Exception) -> None:
        reason = reason_for(error)
        self._errors[reason] += 1
        if reason != self._fault:
            log.error("state: %s. Detection goes on", explain(self._path, error))
        self._fault = reason
        if reason in ("damaged", "other"):
            self._folder.disconnect()
        if reason in ("full", "other"):  # mutes, names and habits hold while it can only be read
            with suppress(sqlite3.Error, OSError), closing(reader_of(self._path)) as state:
                if not is_hub(state):
                    self._read_saved(Database(state))
                    self.edits, self._edits_as_of = mutes.edits_in(state, wall_clock()), None

    def _prepare(self, database: Database) -> None:
        """Of each file that is opened. One that has taken another's place is brought up to date."""
        if is_hub(database.connection):
            raise DamagedError("it is a hub's, and a sensor needs a state of its own")
        if not self._is_live:  # a replay can be run again after a power cut
            pragma(database.connection, "synchronous = NORMAL")
        with database.transaction() as state:
            pruning.align(database, 0 if self._is_guest else self.run_time)
            for table, rows in self._owners_rows.items() if database.is_new else ():
                database.put(table, rows)
            database.put("sensors", self._health)
            (self._spool.open if self._spool else spool.clear)(state)
        self._prune(database)
        self._read_saved(database)
        self.history.open()
        with self._guard:
            newer = self._in_hand.findings.keys() | self._waiting.finding_ids()
        self._left_open[:] = [[row for row in database.open_findings() if row.id not in newer]]
        self.gaps += self._was_opened
        self._was_opened = True

    def _read_saved(self, database: Database) -> None:
        if not self._was_read:
            has_sensor = database.connection.execute("SELECT 1 FROM sensors").fetchone()
            self._is_guest = bool(has_sensor) and not self._is_live
            self._saved.append(database.records()._replace(keeps_all=self._is_guest))
            self._was_read = True

    def _read_edits(self, database: Database) -> None:
        """When another program has written, a mute has run out, or the clock has jumped."""
        state, now = database.connection, wall_clock()
        count = state.execute(f"SELECT count(*) FROM ({mutes.IN_FORCE})", {"now": now}).fetchone()
        as_of = database, pragma(state, "data_version"), count, (now - uptime()) // MINUTE
        if as_of != self._edits_as_of:
            self.edits = mutes.edits_in(state, now)
            mute_times.follow_clock(state, now)
            self._owners_rows = {table: [*database.rows(table)] for table in ("mutes", "labels")}
            if self._spool:
                with database.transaction():
                    self._spool.add_absent(state)
            self._edits_as_of = as_of

    def _write(self, database: Database, is_all: bool) -> None:
        """In pieces, so that room can be made for each in a small database."""
        if not self._in_hand:
            with self._guard:
                self._in_hand = self._waiting.take(is_all)
        while self._in_hand:
            changes, rest = self._in_hand.split(self._piece_bytes)
            check_reserve(self._path.parent)
            self._make_room(database, changes.size)
            logged = self._folder.log_bytes
            with database.transaction() as state:
                database.write(changes)
                self._note_run_time(database)
                if self._spool:
                    self._spool.add(state, changes)
            if self._spool:
                self._spool.note_written(changes)
            self._in_hand = rest
            self._waiting.note_cost(self._folder.log_bytes - logged)
            self._folder.tidy()

    def _keep_history(self, database: Database) -> None:
        """It has the room that the database leaves, up to half of the cap."""
        run_time = database.run_time if self._is_guest else max(self.run_time, database.run_time)
        self.history.write(run_time)
        taken = self._path.stat().st_size + self._folder.log_bytes
        room = min(self._max_bytes // 2, self._max_bytes - taken)
        self.history.prune(None if self._is_guest else run_time, room)

    def _note_run_time(self, database: Database) -> None:
        if not self._is_guest:
            database.run_time = max(self.run_time, database.run_time)

    def _prune(self, database: Database) -> None:
        with database.transaction():
            self._note_run_time(database)
            expired = pruning.expire(database, database.run_time)
            pruning.bound_inventory(database)
            self._forget_deleted(database)
        self._make_room(database, 0)
        if expired:
            self._folder.note_deleted()
        self._prune_at = time.monotonic() + PRUNE_SECONDS

    def _make_room(self, database: Database, needed: int) -> None:
        if displaced := pruning.make_room(database, needed):
            self._displaced += displaced
            with database.transaction():
                self._forget_deleted(database)

    def _forget_deleted(self, database: Database) -> None:
        pruning.forget_deleted(database)
        self.packets.is_stale = True
        if self._spool:
            self._spool.forget_deleted(database.connection)
