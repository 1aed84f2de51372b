"""Opens, reads, writes and prunes the database. One that is not plainly ours is never changed."""

import errno
import fcntl
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from nidsd.daemon.inventory.devices import MAX_DEVICES
from nidsd.daemon.inventory.link import MAX_ROUTERS
from nidsd.daemon.inventory.peers import MAX_PEERS
from nidsd.daemon.inventory.records import RETENTION, DeviceRecord, Habits, PeerRecord, Records
from nidsd.daemon.inventory.server_names import MAX_NAMES
from nidsd.daemon.paths import MODE, free_space, reserve_of
from nidsd.daemon.state.changes import Changes, FindingRow
from nidsd.daemon.state.schema import APPLICATION_ID, HUB, LOCK_NAME, MIGRATIONS, VERSION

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
KINDS = (
    "SELECT sensor, is_lead, class, severity, count(*) FROM findings GROUP BY 1, 2, 3, 4 UNION ALL"
    " SELECT sensor, NULL, NULL, NULL, count(*) FROM devices WHERE sensor NOT NULL GROUP BY 1"
)

# These bind as they would anyway, but sqlite3 then stops looking for an adapter for each value.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), lambda nothing: nothing)


class DamagedError(sqlite3.DatabaseError):
    """The file is damaged, of another program, or of a later nidsd."""


def connect(path: Path, *, read_only: bool) -> sqlite3.Connection:
    """To a file that exists, once it has shown itself to be ours or empty."""
    uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
    connection = sqlite3.connect(uri, timeout=BUSY_SECONDS, uri=True, isolation_level=None)
    try:
        owner, version = (_pragma(connection, name) for name in ("application_id", "user_version"))
        if owner != APPLICATION_ID and _pragma(connection, "schema_version"):
            raise DamagedError("it is another program's database")
        if version > VERSION:
            raise DamagedError(f"its version is {version}, which a later nidsd wrote")
    except BaseException:
        connection.close()
        raise
    return connection


def lock(folder: Path) -> int:
    """Makes the folder, and returns the descriptor that keeps other writers from it."""
    folder.mkdir(0o750, parents=True, exist_ok=True)
    descriptor = os.open(folder / LOCK_NAME, os.O_CREAT | os.O_RDWR, MODE)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def check_reserve(folder: Path) -> None:
    free, total = free_space(folder)
    if free < reserve_of(total):
        raise OSError(errno.ENOSPC, "the disk is nearly full, and the rest is for alerts")


def is_hub(state: sqlite3.Connection) -> bool:
    return bool(state.execute("SELECT 1 FROM sensors WHERE name = ?", [HUB]).fetchone())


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
        for number in [number for number in MIGRATIONS if number > version]:
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}"
            connection.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[number]}; {marks}; COMMIT")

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
        devices = map(device_in, self._all("devices"))
        peers = map(PeerRecord._make, self._all("peers"))
        domains, routers = tuple(self._all("domains")), tuple(self._all("routers"))
        return Records(tuple(devices), tuple(peers), domains, routers)

    def open_findings(self) -> list[FindingRow]:
        return list(map(FindingRow._make, self._all("findings WHERE is_open")))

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
        with self.transaction():
            run("DELETE FROM findings WHERE is_lead IN (0, 1) AND last_seen < ?", [before])
            run("DELETE FROM sensors WHERE last_seen < ?", [before])
            for table, key in KEYS.items():
                run(f"DELETE FROM {table} WHERE last_seen < ?", [before])
                surplus = run(f"SELECT count(*) FROM {table}").fetchone()[0] - MAX_ROWS[table]
                if surplus > 0:
                    oldest = f"SELECT {key} FROM {table} ORDER BY last_seen LIMIT ?"
                    run(f"DELETE FROM {table} WHERE ({key}) IN ({oldest})", [surplus])

    def make_room(self, needed: int) -> int:
        """For some bytes. Returns how many findings, and at a hub devices, were deleted.

        The commonest kinds of the sensors that hold most give way, so a flood displaces itself.
        """
        run, deleted = self.connection.execute, 0
        room = NEARLY_FULL * _pragma(self.connection, "max_page_count")
        while self._used_pages() + needed / _pragma(self.connection, "page_size") > room:
            if not (crowded := _commonest(run(KINDS).fetchall())):
                break
            with self.transaction():
                deleted += sum(self._thin(kind, count // 10 + 1) for *kind, count in crowded)
        return deleted

    def _thin(self, kind: Sequence[Any], count: int) -> int:
        """Delete the oldest of a row of KINDS."""
        run = self.connection.execute
        if kind[1] is None:
            oldest = "SELECT id FROM devices WHERE sensor = ? ORDER BY last_seen LIMIT ?"
            self.write(Changes(gone_devices={id for (id,) in run(oldest, [kind[0], count])}))
            return count
        return run(
            "DELETE FROM findings WHERE rowid IN (SELECT rowid FROM findings"
            " WHERE (sensor, is_lead, class, severity) = (?, ?, ?, ?) ORDER BY last_seen LIMIT ?)",
            [*kind, count],
        ).rowcount

    def _used_pages(self) -> int:
        return _pragma(self.connection, "page_count") - _pragma(self.connection, "freelist_count")

    def _all(self, table: str) -> Iterable[Any]:
        return self.connection.execute(f"SELECT * FROM {table}")

    def _put(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self.connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", rows)


def device_in(row: Sequence[Any]) -> DeviceRecord:
    return DeviceRecord._make(
        [*row[:5], tuple(row[5].split()), *row[6:10], Habits(*row[10:17]), None]
    )


def _commonest(kinds: Sequence[Any]) -> list[Any]:
    """All that are over half the largest, since finding them takes a pass over an index."""
    totals, largest = Counter[str](), Counter[str]()
    for sensor, *_, count in kinds:
        totals[sensor] += count
        largest[sensor] = max(largest[sensor], count)
    most = max(totals.values(), default=0)
    return [one for one in kinds if 2 * totals[one[0]] > most and 2 * one[-1] > largest[one[0]]]


def _pragma(connection: sqlite3.Connection, text: str) -> Any:
    return (connection.execute(f"PRAGMA {text}").fetchone() or [None])[0]
