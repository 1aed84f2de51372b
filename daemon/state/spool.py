"""The order in which a hub is sent the state. It holds ids, and the state holds the rest.

Every finding and device has one entry, which a later change replaces, so the spool is no longer
than the state. An entry's revision only ever rises, which lets a hub tell a late copy from news.
Entries stay after they are sent, so to send them again is only to move the receipt back.
"""

import json
import time
from collections.abc import Iterable
from enum import IntEnum
from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.inventory.devices import MAX_DEVICES
from nidsd.daemon.inventory.records import DeviceRecord
from nidsd.daemon.state.changes import Changes

TOTALS_SECONDS = 900  # between a device's totals; a new name or address goes at once


class Receipt(NamedTuple):
    """How far the spool has got. The first three are revisions, and cover all below them."""

    sent: int = 0  # the server has acknowledged it
    stored: int = 0  # the hub has confirmed it, in this epoch
    reported: int = 0  # a hub has confirmed it, in any epoch
    sequence: int = 0  # the stream's number for the last message that was acknowledged
    server: str = ""  # the id of one run of it
    epoch: str = ""  # the hub's; empty if no hub has answered

    def rewound(self) -> "Receipt":
        """For when the server may have lost what the hub has not confirmed."""
        return self._replace(sent=self.stored, sequence=0)


class Kind(IntEnum):
    """What the column `is_device` holds."""

    FINDING = 0
    DEVICE = 1
    OLD_FINDING = 2  # a hub has had it, or it is from before the sensor had one


class Entry(NamedTuple):
    """A finding or a device, at its latest change."""

    revision: int
    kind: int
    id: str


def entries_after(state: Connection, revision: int, limit: int) -> list[Entry]:
    query = "SELECT * FROM spool WHERE revision > ? ORDER BY revision LIMIT ?"
    return list(map(Entry._make, state.execute(query, [revision, limit])))


def clear(state: Connection) -> None:
    state.execute("DELETE FROM spool")
    state.execute("DELETE FROM receipts")


GONE_DEVICES = f"is_device = {Kind.DEVICE} AND id NOT IN (SELECT id FROM devices)"


class Spool:
    """The writer's side. Its methods run within a transaction; the publisher sets `receipt`."""

    def __init__(self, destination: str) -> None:
        self.receipt = Receipt()
        self.backlog = self.lost = 0
        self.is_open = False
        self._destination, self._revision = destination, 0
        self._settled = self._seen = self.receipt
        self._identities: dict[str, object] = {}
        self._grown: set[str] = set()
        self._totals_due = time.monotonic() + TOTALS_SECONDS

    def open(self, state: Connection) -> None:
        """A new destination is sent all that the state holds."""
        saved = _saved_receipt(state, self._destination)
        if not self.is_open:
            self.receipt = saved
        latest = state.execute("SELECT max(revision) FROM spool").fetchone()[0] or 0
        self._revision = max(self._revision, latest, saved.sent, saved.reported)
        self.add_absent(state)
        self._store(state, self.receipt)
        self._count(state)
        self.is_open = True

    def add_absent(self, state: Connection) -> None:
        for kind, table in (Kind.OLD_FINDING, "findings"), (Kind.DEVICE, "devices"):
            absent = state.execute(f"SELECT id FROM {table} WHERE id NOT IN (SELECT id FROM spool)")
            self._put(state, kind, [id for (id,) in absent])

    def add(self, state: Connection, changes: Changes) -> None:
        devices = changes.devices.items()
        changed = [id for id, one in devices if self._identities.get(id) != _identity(one)]
        self._put(state, Kind.FINDING, changes.findings)
        self._put(state, Kind.DEVICE, [*changes.gone_devices, *changed])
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
        return self.receipt != (self._settled if is_last else self._seen) or self._has_totals(
            is_last
        )

    def settle(self, state: Connection, is_last: bool) -> None:
        """Store the latest receipt, and add the devices' totals if it is their time."""
        receipt, has_totals = self.receipt, self._has_totals(is_last)
        if has_totals:
            self._put(state, Kind.DEVICE, sorted(self._grown))
            self._identities = {id: self._identities[id] for id in self._grown}
            self._grown, self._totals_due = set(), time.monotonic() + TOTALS_SECONDS
        # An acknowledgement alone is not worth a write: to forget it only sends a copy.
        is_news = (receipt.stored, receipt.epoch) != (self._settled.stored, self._settled.epoch)
        if is_news or has_totals or is_last or receipt.sent < self._settled.sent:
            self._store(state, receipt)
        self._seen = receipt
        self._count(state)

    def forget_deleted(self, state: Connection) -> None:
        """What has left the state. Findings that were never sent are lost."""
        deleted = f"is_device != {Kind.DEVICE} AND id NOT IN (SELECT id FROM findings)"
        revisions = state.execute(f"DELETE FROM spool WHERE {deleted} RETURNING revision")
        sent = max(self.receipt.sent, self.receipt.reported)
        self.lost += sum(revision > sent for (revision,) in revisions)
        state.execute(f"DELETE FROM spool WHERE {GONE_DEVICES} AND revision <= ?", [sent])
        self._count(state)

    def _has_totals(self, is_last: bool) -> bool:
        return bool(self._grown) and (is_last or time.monotonic() >= self._totals_due)

    def _store(self, state: Connection, receipt: Receipt) -> None:
        row = receipt.sent, wall_clock(), json.dumps(receipt._asdict()), self._destination
        state.execute("DELETE FROM receipts")
        state.execute("INSERT INTO receipts VALUES (?, ?, ?, ?)", row)
        self._settled = receipt

    def _put(self, state: Connection, kind: Kind, ids: Iterable[str]) -> None:
        # By the clock, so that a new state goes on above the revisions of an old one.
        first = max(self._revision + 1, wall_clock())
        numbered = enumerate(ids, first)
        if entries := [(revision, kind, id, self.receipt.reported) for revision, id in numbered]:
            state.executemany(
                "INSERT INTO spool VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE"
                " SET revision = excluded.revision, is_device = iif("
                f"is_device = {Kind.FINDING} AND revision <= ?, {Kind.OLD_FINDING}, is_device)",
                entries,
            )
            self._revision = entries[-1][0]
            self._count(state)

    def _bound_devices(self, state: Connection) -> None:
        surplus = (
            f"SELECT revision FROM spool WHERE {GONE_DEVICES} ORDER BY 1 DESC LIMIT -1 OFFSET ?"
        )
        state.execute(f"DELETE FROM spool WHERE revision IN ({surplus})", [MAX_DEVICES])

    def _count(self, state: Connection) -> None:
        query = "SELECT count(*) FROM spool WHERE revision > ?"
        self.backlog = state.execute(query, [self.receipt.sent]).fetchone()[0]


def _saved_receipt(state: Connection, destination: str) -> Receipt:
    query = "SELECT revision, server, destination FROM receipts ORDER BY 1 DESC"
    revision, text, sent_to = state.execute(query).fetchone() or (0, "", "")
    # A state of 0.2.0 has only the server's id there.
    receipt = Receipt(**json.loads(text)) if text.startswith("{") else Receipt(reported=revision)
    return receipt if sent_to == destination else Receipt(reported=receipt.reported)


def _identity(device: DeviceRecord) -> object:
    return device.label, device.name, device.mac, set(device.addresses)
