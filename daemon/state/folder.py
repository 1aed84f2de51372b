"""A state's folder, as its one writer holds it: locked, and watched in case its files are changed.

SQLite would go on writing to a file that has been deleted, and would mix its log into one that has
been overwritten. So the files are looked at before each use, and opened anew if they are not ours.
"""

import fcntl
import os
import secrets
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from nidsd.daemon.paths import create, make_folder
from nidsd.daemon.state import pulse
from nidsd.daemon.state.database import BUSY_SECONDS, MAX_REBUILT_BYTES, Database, connect, pragma
from nidsd.daemon.state.schema import FILE_NAME, LOCK_NAME

LOG_NAME, INDEX_NAME = f"{FILE_NAME}-wal", f"{FILE_NAME}-shm"
SETTLING_SECONDS = 1  # for whoever is deleting or copying to finish
LOG_SHARE = 16  # the log may grow to one part in so many of the cap
# A deleted row is overwritten, but SQLite may have left a copy when it moved it between pages.
# Only a rebuild removes those.
REBUILD_SECONDS = 86_400


class Sizes(NamedTuple):
    """In bytes."""

    page: int
    log: int  # at which it is emptied into the file


# A sensor's commits change a row or two in each of many indexes; a hub's are batches.
SENSOR_SIZES, HUB_SIZES = Sizes(1024, 4 << 20), Sizes(4096, 32 << 20)


class GoneError(sqlite3.OperationalError):
    """The files that were open are no longer the folder's."""


class Folder:
    """The files of a state. Its methods raise sqlite3.Error and OSError, and may be tried again.

    `prepare` is called with each database that it opens, and may refuse it.
    """

    def __init__(
        self, path: Path, max_bytes: int, sizes: Sizes, prepare: Callable[[Database], None]
    ) -> None:
        self.path, self._file, self._max_bytes = path, path / FILE_NAME, max_bytes
        self._max_log, self._prepare = min(sizes.log, max_bytes // LOG_SHARE), prepare
        self._page_bytes = sizes.page
        self._lock: int | None = None
        self._database: Database | None = None
        self._lost: Database | None = None  # still readable, to fill a new file from
        self._inodes: dict[str, int | None] = {}
        self._changed_at: int | None = None
        self._marks: set[int] = set()  # of which the file must have one
        self._open_at = self._rebuild_at = 0.0
        self._has_deleted = False

    @property
    def log_bytes(self) -> int:
        return (self.path / LOG_NAME).stat().st_size

    def database(self) -> Database:
        """It raises GoneError for a moment after the files have been changed."""
        if self._database and not self._is_in_place():
            self.disconnect()
            self._open_at = time.monotonic() + SETTLING_SECONDS
        if time.monotonic() < self._open_at:
            raise GoneError("it has been deleted or replaced")
        self._database = self._database or self._open()
        return self._database

    def give_pulse(self, latest: pulse.Pulse) -> None:
        if self._lock is not None:
            with suppress(OSError):  # the row among the sensors says the same, less often
                pulse.give(self._lock, latest)

    def is_asked(self, question: pulse.Question) -> bool:
        """Any thread may call it."""
        with suppress(OSError):
            return (lock := self._lock) is not None and pulse.is_asked(lock, question)
        return False

    def note_deleted(self) -> None:
        """`tidy` will leave no trace of what has expired."""
        self._has_deleted = True
        self._checkpoint()

    def tidy(self) -> None:
        """After writing: keep the file within its cap, and the log short."""
        database = self.database()
        is_rebuilt = self._has_deleted and time.monotonic() >= self._rebuild_at
        is_too_large = pragma(database.connection, "page_count") > database.max_pages
        if (is_rebuilt and database.size <= MAX_REBUILT_BYTES) or (
            is_too_large and database.used_pages <= database.max_pages
        ):
            self._has_deleted, self._rebuild_at = False, time.monotonic() + REBUILD_SECONDS
            database.connection.execute("VACUUM")
            pragma(database.connection, f"max_page_count = {database.max_pages}")
            self._checkpoint()
        elif self.log_bytes > self._max_log or len(self._marks) > 1:
            self._checkpoint()

    def disconnect(self) -> None:
        """Leave no log of ours beside a file that is not ours."""
        if not (database := self._database):
            return
        is_there = self._inode(FILE_NAME) == self._inodes[FILE_NAME]
        is_overwritten = is_there and not self._has_our_mark()
        self._database = None
        if is_overwritten and self._inode(LOG_NAME) == self._inodes[LOG_NAME]:
            with suppress(OSError):
                os.truncate(self.path / LOG_NAME, 0)  # or closing would write it into the file
        elif not is_overwritten:
            with suppress(sqlite3.Error):
                pragma(database.connection, "wal_checkpoint")  # a file that was moved is then whole
        if is_there:
            database.close()
        else:
            self._lost = database
        for name in (LOG_NAME, INDEX_NAME) if is_overwritten or not is_there else ():
            if self._inode(name) == self._inodes[name]:
                with suppress(OSError):
                    (self.path / name).unlink()

    def close(self) -> None:
        self.disconnect()
        self._close_lost()
        self._unlock()

    def _open(self) -> Database:
        self._take_lock()
        if self._lost and not (self._file.exists() and self._file.stat().st_size):
            os.close(create(self._file))
            with closing(connect(self._file, read_only=False)) as new:
                self._lost.connection.backup(new)
        self._close_lost()
        database = self._database = Database.open(self._file, self._max_bytes, self._page_bytes)
        self._note_files()
        self._has_deleted |= database.was_migrated  # version 2 left what had expired readable
        try:
            self._marks = {_mark_in(database.connection)}
            self._prepare(database)
            self._checkpoint()
        except BaseException:
            self._database = None
            database.close()
            raise
        return database

    def _take_lock(self) -> None:
        """It keeps other writers from the folder."""
        if self._lock is not None and os.fstat(self._lock).st_ino == self._inode(LOCK_NAME):
            return
        self._unlock()
        make_folder(self.path)
        descriptor = create(self.path / LOCK_NAME)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            raise
        self._lock = descriptor

    def _checkpoint(self) -> None:
        """The new mark tells the file from a backup of it. A reader puts it off until `tidy`."""
        assert self._database
        state, mark = self._database.connection, secrets.randbits(63)
        if len(self._marks) <= 1:
            self._marks.add(mark)
            state.execute("UPDATE clock SET mark = ?", [mark])
        pragma(state, "busy_timeout = 0")
        try:
            if not pragma(state, "wal_checkpoint(TRUNCATE)"):
                self._marks = {_mark_in(state)}
        finally:
            pragma(state, f"busy_timeout = {BUSY_SECONDS * 1000}")
            self._changed_at = self._file.stat().st_mtime_ns

    def _note_files(self) -> None:
        names = FILE_NAME, LOG_NAME, INDEX_NAME, LOCK_NAME
        self._inodes = {name: self._inode(name) for name in names}
        self._changed_at = self._file.stat().st_mtime_ns

    def _is_in_place(self) -> bool:
        is_same = all(self._inode(name) == inode for name, inode in self._inodes.items())
        return is_same and self._has_our_mark()

    def _has_our_mark(self) -> bool:
        """Another program's checkpoint changes the file's time too, but leaves the mark."""
        try:
            if (changed_at := self._file.stat().st_mtime_ns) != self._changed_at:
                with closing(connect(self._file, read_only=True, without_log=True)) as file:
                    if _mark_in(file) not in self._marks:
                        return False
                self._changed_at = changed_at
        except (sqlite3.Error, OSError):
            return False
        return True

    def _inode(self, name: str) -> int | None:
        with suppress(OSError):
            return (self.path / name).stat().st_ino
        return None

    def _close_lost(self) -> None:
        if self._lost:
            self._lost.close()
        self._lost = None

    def _unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None


def _mark_in(state: sqlite3.Connection) -> int:
    return int(state.execute("SELECT max(mark) FROM clock").fetchone()[0] or 0)
