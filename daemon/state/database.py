"""Opens, reads and writes the database. One that is not plainly ours is never changed."""

import errno
import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from nidsd.daemon.inventory.records import DeviceRecord, Habits, PeerRecord, Records
from nidsd.daemon.paths import create, free_space, reserve_of
from nidsd.daemon.state.changes import Changes, FindingRow
from nidsd.daemon.state.mute_times import time_left
from nidsd.daemon.state.schema import APPLICATION_ID, HUB, MIGRATIONS, VERSION

BUSY_SECONDS = 1
MAX_REBUILT_BYTES = 64 << 20  # a rebuild holds up all writing, so a larger file is spared it
KEYS = {
    "devices": "id",
    "peers": "device, server, protocol, port",
    "domains": "address",
    "routers": "mac",
}
# An incident that starts again under its id, as it does when its mute has run out.
RENEWED = "NOT is_lead AND excluded.is_open > is_open AND excluded.last_seen > last_seen"
SETTINGS = "journal_mode = WAL", "synchronous = FULL", "journal_size_limit = 0"

# These bind as they would anyway, but sqlite3 then stops looking for an adapter for each value.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), lambda nothing: nothing)


class DamagedError(sqlite3.DatabaseError):
    """The file is damaged, of another program, or of a later nidsd."""


def connect(path: Path, *, read_only: bool, without_log: bool = False) -> sqlite3.Connection:
    """To a file that exists, once it has shown itself to be ours or empty.

    `without_log` reads the file alone, as of its last checkpoint, and needs no room on the disk.
    """
    mode = f"mode={'ro' if read_only else 'rw'}{'&immutable=1' * without_log}"
    connection = _connection(f"{path.absolute().as_uri()}?{mode}")
    try:
        owner, version = (pragma(connection, name) for name in ("application_id", "user_version"))
        if owner != APPLICATION_ID and pragma(connection, "schema_version"):
            raise DamagedError("it is another program's database")
        if version > VERSION:
            raise DamagedError(f"its version is {version}, which a later nidsd wrote")
    except BaseException:
        connection.close()
        raise
    return connection


def reader_of(path: Path) -> sqlite3.Connection:
    """A connection that only reads. Of an earlier version, it reads a copy brought up to date."""
    try:
        connection = connect(path, read_only=True)
    except sqlite3.OperationalError:
        if not is_disk_full(path.parent):
            raise
        connection = connect(path, read_only=True, without_log=True)
    if pragma(connection, "user_version") == VERSION:
        return connection
    with closing(connection):
        connection.backup(copy := _connection(""))
    return Database(copy).connection


def is_disk_full(folder: Path) -> bool:
    nearest = next(one for one in (folder, *folder.absolute().parents) if os.access(one, os.F_OK))
    free, total = free_space(nearest)
    return free < reserve_of(total)


def check_reserve(folder: Path) -> None:
    if is_disk_full(folder):
        raise OSError(errno.ENOSPC, "the disk is nearly full, and the rest is for alerts")


def is_hub(state: sqlite3.Connection) -> bool:
    return bool(state.execute("SELECT 1 FROM sensors WHERE name = ?", [HUB]).fetchone())


def check(path: Path) -> None:
    """Read all of it, without the right to write."""
    with closing(connect(path, read_only=True)) as connection:
        if (verdict := pragma(connection, "quick_check(1)")) != "ok":
            raise DamagedError(f"it is damaged ({verdict.splitlines()[-1]})")


class Database:
    """A connection for the one writer. Its methods raise sqlite3.Error and OSError."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection, self.max_pages = connection, sys.maxsize
        version = pragma(connection, "user_version")
        self.is_new, self.was_migrated = not version, 0 < version < VERSION
        for number in [number for number in MIGRATIONS if number > version]:
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
            connection.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[number]}; {marks}; COMMIT")

    @classmethod
    def in_memory(cls) -> Self:
        return cls(_connection(":memory:"))

    @classmethod
    def open(cls, path: Path, max_bytes: int, page_bytes: int = 4096) -> Self:
        if not path.exists():
            os.close(create(path))
        elif path.stat().st_size:
            check(path)
        connection = connect(path, read_only=False)
        try:
            _set_page_size(connection, page_bytes, path.stat().st_size)
            for setting in SETTINGS:
                pragma(connection, setting)
            database = cls(connection)
            database.max_pages = max_bytes // pragma(connection, "page_size")
            pragma(connection, f"max_page_count = {database.max_pages}")
            return database
        except BaseException:
            connection.close()
            raise

    @property
    def used_pages(self) -> int:
        return pragma(self.connection, "page_count") - pragma(self.connection, "freelist_count")

    @property
    def size(self) -> int:
        return self.used_pages * pragma(self.connection, "page_size")

    @property
    def run_time(self) -> int:
        return int(self.connection.execute("SELECT run_time FROM clock").fetchone()[0])

    @run_time.setter
    def run_time(self, time: int) -> None:
        self.connection.execute("UPDATE clock SET run_time = ?", [time])

    def close(self) -> None:
        self.connection.close()

    def records(self) -> Records:
        devices = map(device_in, self.rows("devices"))
        peers = map(PeerRecord._make, self.rows("peers"))
        domains, routers = tuple(self.rows("domains")), tuple(self.rows("routers"))
        return Records(tuple(devices), tuple(peers), domains, routers, run_time=self.run_time)

    def open_findings(self) -> list[FindingRow]:
        return list(map(FindingRow._make, self.rows("findings WHERE is_open")))

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.connection

    def write(self, changes: Changes) -> None:
        """Within a transaction."""
        run = self.connection.executemany
        gone = [(id,) for id in changes.gone_devices]
        run("DELETE FROM devices WHERE id = ?", gone)
        run("DELETE FROM peers WHERE device = ?", gone)
        gone_peers = [key for key, peer in changes.peers.items() if not peer]
        run(f"DELETE FROM peers WHERE ({KEYS['peers']}) = (?, ?, ?, ?)", gone_peers)
        self.put("devices", list(map(_row_of_device, changes.devices.values())))
        self.put("peers", list(filter(None, changes.peers.values())))
        self.put("domains", list(changes.domains.values()))
        self.put("sensors", list(changes.sensors.values()))
        self.put("routers", list(changes.routers.items()))
        changing = ("is_open", "rank", "first_seen", "last_seen", "record", "last_active")
        run(
            f"INSERT INTO findings VALUES ({', '.join('?' * len(FindingRow._fields))})"
            f" ON CONFLICT DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in changing)},"
            " mute = iif(is_lead OR NOT excluded.is_open, mute, NULL),"  # it has outgrown the rule
            f" handled = iif({RENEWED}, NULL, handled)",
            changes.findings.values(),
        )

    def rows(self, table: str) -> Iterable[Any]:
        return self.connection.execute(f"SELECT * FROM {table}")

    def put(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self.connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", rows)


def device_in(row: Sequence[Any]) -> DeviceRecord:
    addresses, habits = tuple(row[5].split()), Habits(*row[10:17])
    return DeviceRecord._make([*row[:5], addresses, *row[6:10], habits, row[19], row[18]])


def _row_of_device(one: DeviceRecord) -> Sequence[object]:
    return *one[:5], " ".join(one.addresses), *one[6:10], *one.habits, one.last_active, one.via


def _set_page_size(connection: sqlite3.Connection, wanted: int, file_bytes: int) -> None:
    """Of a file that is in use, is large or has no room to be rebuilt, it stays as it is."""
    is_hubs = file_bytes and pragma(connection, "schema_version") and is_hub(connection)
    if pragma(connection, "page_size") > wanted and file_bytes <= MAX_REBUILT_BYTES and not is_hubs:
        with suppress(sqlite3.OperationalError):
            connection.executescript(
                f"PRAGMA journal_mode = DELETE; PRAGMA page_size = {wanted}; VACUUM"
            )


def _connection(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri, timeout=BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
    )
    connection.create_function("time_left", 5, time_left)
    pragma(connection, "secure_delete = ON")
    pragma(connection, "wal_autocheckpoint = 0")  # the writer does it, and so knows when
    return connection


def pragma(connection: sqlite3.Connection, text: str) -> Any:
    return (connection.execute(f"PRAGMA {text}").fetchone() or [None])[0]
