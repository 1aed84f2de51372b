"""The queue of what is yet to be sent to a hub. It holds ids, and the state holds the rest.

A later change to a row takes the place of an earlier, so the spool is no longer than the state. A
row's revision only ever rises, which lets a hub tell a late copy from news. A receipt says that a
server has acknowledged every revision up to its own. That server may lose its last two minutes in
a power cut, so those stay here, and go again if another run of the server answers.
"""

import time
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.inventory.devices import MAX_DEVICES
from nidsd.daemon.inventory.records import DeviceRecord
from nidsd.daemon.state.changes import Changes
from nidsd.features.units import SECOND

UNSYNCED = 150 * SECOND
TOTALS_SECONDS = 900  # between a device's totals; a new name or address goes at once


class Receipt(NamedTuple):
    """`server` is the id of one run of it."""

    revision: int
    time: int
    server: str


class Entry(NamedTuple):
    """A finding or a device that has changed."""

    revision: int
    is_device: bool
    id: str


def resume_at(state: Connection, server: str) -> int:
    """The revision after which this server is to be sent the rest."""
    receipts = state.execute("SELECT revision, server FROM receipts ORDER BY 1").fetchall()
    return int(receipts[-1 if receipts[-1][1] == server else 0][0])


def entries_after(state: Connection, revision: int, limit: int) -> list[Entry]:
    query = "SELECT * FROM spool WHERE revision > ? ORDER BY revision LIMIT ?"
    return list(map(Entry._make, state.execute(query, [revision, limit])))


def clear(state: Connection) -> None:
    state.execute("DELETE FROM spool")
    state.execute("DELETE FROM receipts")


class Spool:
    """The writer's side. Its methods run within a transaction; the publisher sets `receipt`."""

    def __init__(self, destination: str) -> None:
        self.receipt: Receipt | None = None
        self.backlog = self.lost = 0
        self.is_open = False
        self._destination, self._revision = destination, 0
        self._settled: Receipt | None = None
        self._identities: dict[str, object] = {}
        self._grown: set[str] = set()
        self._totals_due = time.monotonic() + TOTALS_SECONDS

    def open(self, state: Connection) -> None:
        """A new destination is sent all that the state holds."""
        revisions = "SELECT revision FROM spool UNION ALL SELECT revision FROM receipts"
        self._revision = (
            state.execute(f"SELECT max(revision) FROM ({revisions})").fetchone()[0] or 0
        )
        self._settled = self.receipt
        known = state.execute("SELECT 1 FROM receipts WHERE destination = ?", [self._destination])
        if not known.fetchone():
            clear(state)
            state.execute("INSERT INTO receipts VALUES (0, 0, '', ?)", [self._destination])
            findings = state.execute("SELECT id FROM findings ORDER BY is_lead, raised")
            self._put(state, False, [id for (id,) in findings])
            self._put(state, True, [id for (id,) in state.execute("SELECT id FROM devices")])
        self._count(state)
        self.is_open = True

    def add(self, state: Connection, changes: Changes) -> None:
        devices = changes.devices.items()
        changed = [id for id, one in devices if self._identities.get(id) != _identity(one)]
        self._put(state, False, changes.findings)
        self._put(state, True, [*changes.gone_devices, *changed])
        if changes.gone_devices:
            self._bound_devices(state)

    def note_written(self, changes: Changes) -> None:
        """Once the transaction of `add` is whole."""
        self._grown -= changes.gone_devices
        for id in changes.gone_devices:
            self._identities.pop(id, None)
        for id, one in changes.devices.items():
            self._identities[id] = _identity(one)
            self._grown.add(id)

    def is_due(self, is_last: bool) -> bool:
        """Whether `settle` has anything to do."""
        return self.receipt != self._settled or self._has_totals(is_last)

    def settle(self, state: Connection, is_last: bool) -> None:
        """Store the latest receipt, and add the devices' totals if it is their time."""
        if self._has_totals(is_last):
            self._put(state, True, sorted(self._grown))
            self._identities = {id: self._identities[id] for id in self._grown}
            self._grown, self._totals_due = set(), time.monotonic() + TOTALS_SECONDS
        if (receipt := self.receipt) and receipt != self._settled:
            self._store(state, receipt)
            self._settled = receipt
        self._count(state)

    def forget_deleted(self, state: Connection) -> None:
        """Findings that have left the state. Those that were never sent are lost."""
        deleted = "NOT is_device AND id NOT IN (SELECT id FROM findings)"
        revisions = state.execute(f"DELETE FROM spool WHERE {deleted} RETURNING revision")
        sent = state.execute("SELECT max(revision) FROM receipts").fetchone()[0]
        self.lost += sum(revision > sent for (revision,) in revisions)
        self._count(state)

    def _has_totals(self, is_last: bool) -> bool:
        return bool(self._grown) and (is_last or time.monotonic() >= self._totals_due)

    def _store(self, state: Connection, receipt: Receipt) -> None:
        values = receipt._asdict() | {"before": receipt.time - UNSYNCED, "to": self._destination}
        for statement in (
            "DELETE FROM receipts WHERE server != :server"
            " AND revision > (SELECT min(revision) FROM receipts)",
            "INSERT OR IGNORE INTO receipts VALUES (:revision, :time, :server, :to)",
            "DELETE FROM receipts"
            " WHERE revision < (SELECT max(revision) FROM receipts WHERE time <= :before)",
            "DELETE FROM spool WHERE revision <= (SELECT min(revision) FROM receipts)",
        ):
            state.execute(statement, values)

    def _put(self, state: Connection, is_device: bool, ids: Iterable[str]) -> None:
        # By the clock, so that a new state goes on above the revisions of an old one.
        first = max(self._revision + 1, wall_clock())
        if entries := [(revision, is_device, id) for revision, id in enumerate(ids, first)]:
            state.executemany("REPLACE INTO spool VALUES (?, ?, ?)", entries)
            self._revision = entries[-1][0]
            self._count(state)

    def _bound_devices(self, state: Connection) -> None:
        gone = "SELECT revision FROM spool WHERE is_device AND id NOT IN (SELECT id FROM devices)"
        surplus = f"{gone} ORDER BY 1 DESC LIMIT -1 OFFSET ?"
        state.execute(f"DELETE FROM spool WHERE revision IN ({surplus})", [MAX_DEVICES])

    def _count(self, state: Connection) -> None:
        query = "SELECT count(*) FROM spool WHERE revision > (SELECT max(revision) FROM receipts)"
        self.backlog = state.execute(query).fetchone()[0]


def _identity(device: DeviceRecord) -> object:
    return device.label, device.name, device.mac, set(device.addresses)
