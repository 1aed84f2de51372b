"""Opens, reads, writes and prunes the database. One that is not plainly ours is never changed."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from nidsd.daemon.inventory.devices import MAX_DEVICES, MAX_ROUTERS
from nidsd.daemon.inventory.peers import MAX_PEERS
from nidsd.daemon.inventory.records import RETENTION, DeviceRecord, Habits, PeerRecord, Records
from nidsd.daemon.inventory.server_names import MAX_NAMES
from nidsd.daemon.outputs.paths import MODE
from nidsd.daemon.outputs.state.changes import Changes, FindingRow
from nidsd.daemon.outputs.state.schema import APPLICATION_ID, MIGRATIONS

BUSY_SECONDS = 1
NEARLY_FULL = 0.85  # of the cap
MAX_ROWS = {
    "devices": MAX_DEVICES,
    "peers": MAX_PEERS,
    "domains": MAX_NAMES,
    "routers": MAX_ROUTERS,
}
KEYS = {
    "devices": "id",
    "peers": "device, server, protocol, port",
    "domains": "address",
    "routers": "mac",
}


class DamagedError(sqlite3.DatabaseError):
    """The file is damaged, of another program, or of a later nidsd."""


def connect(path: Path, *, read_only: bool) -> sqlite3.Connection:
    """To a file that exists, once it has shown itself to be ours or empty."""
    uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
    connection = sqlite3.connect(uri, BUSY_SECONDS, uri=True, isolation_level=None)
    try:
        owner, version = (_pragma(connection, name) for name in ("application_id", "user_version"))
        if owner != APPLICATION_ID and _pragma(connection, "schema_version"):
            raise DamagedError("it is another program's database")
        if version > len(MIGRATIONS):
            raise DamagedError(f"its version is {version}, which a later nidsd wrote")
    except BaseException:
        connection.close()
        raise
    return connection


def check(path: Path) -> None:
    """Read all of it, without the right to write."""
    with closing(connect(path, read_only=True)) as connection:
        if (verdict := _pragma(connection, "quick_check(1)")) != "ok":
            raise DamagedError(f"it is damaged ({verdict.splitlines()[-1]})")


class Database:
    """A connection for the one writer. Its methods raise sqlite3.Error and OSError."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        version = _pragma(connection, "user_version")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
            connection.executescript(f"BEGIN IMMEDIATE; {script}; {marks}; COMMIT")

    @classmethod
    def in_memory(cls) -> Self:
        return cls(sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False))

    @classmethod
    def open(cls, path: Path, max_bytes: int) -> Self:
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, MODE))
        elif path.stat().st_size:
            check(path)
        connection = connect(path, read_only=False)
        try:
            pages = max_bytes // _pragma(connection, "page_size")
            settings = "journal_mode = WAL", "synchronous = FULL", "secure_delete = FAST"
            for setting in (*settings, f"max_page_count = {pages}", "journal_size_limit = 4194304"):
                _pragma(connection, setting)
            return cls(connection)
        except BaseException:
            connection.close()
            raise

    @property
    def size(self) -> int:
        return self._used_pages() * _pragma(self.connection, "page_size")

    def close(self) -> None:
        self.connection.close()

    def records(self) -> Records:
        devices = (
            DeviceRecord._make([*row[:5], tuple(row[5].split()), *row[6:10], Habits(*row[10:])])
            for row in self._all("devices")
        )
        peers = map(PeerRecord._make, self._all("peers"))
        return Records(*map(tuple, (devices, peers, self._all("domains"), self._all("routers"))))

    def open_findings(self) -> list[FindingRow]:
        return list(map(FindingRow._make, self._all("findings WHERE is_open")))

    def write(self, changes: Changes) -> None:
        """All of them, or none."""
        run = self.connection.executemany
        with self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            gone = [(id,) for id in changes.gone_devices]
            run("DELETE FROM devices WHERE id = ?", gone)
            run("DELETE FROM peers WHERE device = ?", gone)
            gone_peers = [key for key, peer in changes.peers.items() if not peer]
            run(f"DELETE FROM peers WHERE ({KEYS['peers']}) = (?, ?, ?, ?)", gone_peers)
            devices = changes.devices.values()
            self._put(
                "devices", [(*d[:5], " ".join(d.addresses), *d[6:10], *d.habits) for d in devices]
            )
            self._put("peers", list(filter(None, changes.peers.values())))
            self._put("domains", list(changes.domains.values()))
            self._put("sensors", list(changes.sensors.values()))
            self._put("routers", list(changes.routers.items()))
            changing = ("is_open", "rank", "first_seen", "last_seen", "record")
            run(
                f"INSERT INTO findings VALUES ({', '.join('?' * len(FindingRow._fields))})"
                f" ON CONFLICT DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in changing)}",
                changes.findings.values(),
            )

    def prune(self, now: int) -> None:
        """Forget what is past its retention, or more than an inventory holds."""
        run, before = self.connection.execute, now - RETENTION
        with self.connection:
            run("BEGIN IMMEDIATE")
            run("DELETE FROM findings WHERE is_lead IN (0, 1) AND last_seen < ?", [before])
            run("DELETE FROM sensors WHERE last_seen < ?", [before])
            for table, key in KEYS.items():
                run(f"DELETE FROM {table} WHERE last_seen < ?", [before])
                surplus = f"SELECT {key} FROM {table} ORDER BY last_seen DESC LIMIT -1 OFFSET ?"
                run(f"DELETE FROM {table} WHERE ({key}) IN ({surplus})", [MAX_ROWS[table]])

    def make_room(self, needed: int) -> int:
        """For some bytes. The commonest kind of finding gives way, so a flood displaces itself.

        Returns how many were deleted.
        """
        run, deleted = self.connection.execute, 0
        room = NEARLY_FULL * _pragma(self.connection, "max_page_count")
        while self._used_pages() + needed / _pragma(self.connection, "page_size") > room:
            commonest = run(
                "SELECT is_lead, class, severity, count(*) / 10 + 1 FROM findings"
                " GROUP BY 1, 2, 3 ORDER BY count(*) DESC LIMIT 1"
            ).fetchone()
            if not commonest:
                break
            deleted += run(
                "DELETE FROM findings WHERE rowid IN (SELECT rowid FROM findings"
                " WHERE (is_lead, class, severity) = (?, ?, ?) ORDER BY last_seen LIMIT ?)",
                commonest,
            ).rowcount
        return deleted

    def _used_pages(self) -> int:
        return _pragma(self.connection, "page_count") - _pragma(self.connection, "freelist_count")

    def _all(self, table: str) -> Iterable[Any]:
        return self.connection.execute(f"SELECT * FROM {table}")

    def _put(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self.connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", rows)


def _pragma(connection: sqlite3.Connection, text: str) -> Any:
    return (connection.execute(f"PRAGMA {text}").fetchone() or [None])[0]
