"""What waits for the database: how much may wait, and when it is written.

A commit costs tens of kilobytes however little it holds, and that wears out an SD card. So:

- An incident's start or end is written at once, with its two devices, as is a change in health.
- News is written at once while an allowance of bytes lasts. That is a lead's start, and a device's
  new name or address. A new peer and a lead's update may use only the upper half of the allowance.
- Every ten minutes all devices and news are written, with a sixth of the other totals.
"""

import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from nidsd.daemon.inventory.records import DeviceRecord, Records
from nidsd.daemon.state.changes import Changes, FindingRow, SensorRow

ROUND_SECONDS, ROUNDS = 600, 6
NEWS_BYTES_PER_DAY, NEWS_BYTES_AT_ONCE = 6_000_000, 150_000
# A commit also writes the log's last block again. It changes the log's index too, which the kernel
# writes back once for all the commits of half a minute.
BLOCK_BYTES, INDEX_BYTES, WRITEBACK_SECONDS = 4096, 32_768, 30
# Bounds on memory. As much again may be in the writer's hand.
MAX_FINDING_BYTES, MAX_INVENTORY_BYTES = 6 << 20, 5 << 20
# The most that a row takes in memory, besides a finding's record and a device's addresses.
FINDING_BYTES, DEVICE_BYTES, ADDRESS_BYTES, OTHER_BYTES = 1200, 900, 100, 550

Key = TypeVar("Key")
Row = TypeVar("Row")


class Backlog:
    """The changes that wait. `lost` counts those that found no room. Its user holds a lock."""

    def __init__(self) -> None:
        self.lost = 0
        self._changes = Changes()
        self._finding_bytes = self._inventory_bytes = 0
        # Ids of findings and of devices, and names of sensors.
        self._urgent: set[str] = set()
        self._news: set[str] = set()
        self._lesser_news: set[str] = set()
        self._identities: dict[str, int] = {}
        self._routers: set[str] = set()  # that are in the file
        self._problems: str | None = None
        self._allowance, self._allowance_at = float(NEWS_BYTES_AT_ONCE), time.monotonic()
        self._round, self._round_due = 0, time.monotonic() + ROUND_SECONDS
        self._is_spending, self._written_at = False, time.monotonic()

    def __len__(self) -> int:
        return len(self._changes)

    @property
    def is_crowded(self) -> bool:
        """Then all is written at once, and no more of the inventory should be added."""
        has_findings = 2 * self._finding_bytes > MAX_FINDING_BYTES
        return has_findings or 2 * self._inventory_bytes > MAX_INVENTORY_BYTES

    def finding_ids(self) -> set[str]:
        return set(self._changes.findings)

    def add_finding(self, row: FindingRow, is_new: bool) -> None:
        if known := self._changes.findings.get(row.id):
            self._finding_bytes -= _bytes_of(known)
        self._changes.add_finding(row)
        self._finding_bytes += _bytes_of(row)
        if not row.is_lead:
            self._urgent.add(row.id)
            self._urgent.update(filter(None, (row.src_device, row.dest_device) * is_new))
        else:
            (self._news if is_new else self._lesser_news).add(row.id)
        if self._finding_bytes > MAX_FINDING_BYTES:
            self._shed_findings()

    def add_records(self, records: Records, is_urgent: bool = False) -> None:
        if self._inventory_bytes > MAX_INVENTORY_BYTES:
            self.lost += len(records.devices) + len(records.peers) + len(records.domains)
            return
        changes = self._changes
        for id in records.gone_devices:
            self._identities.pop(id, None)
        for device in records.devices:
            identity = hash((device.label, device.name, frozenset(device.addresses)))
            if identity != self._identities.get(device.id):
                self._identities[device.id] = identity
                self._news.add(device.id)
        self._lesser_news.update(peer.device for peer in records.peers if peer.contacts == 1)
        if is_urgent:
            self._urgent.update(device.id for device in records.devices)
            self._urgent.update(peer.device for peer in records.peers)
        changes.add_records(records)
        self._count_inventory()

    def add_sensor(self, row: SensorRow) -> None:
        self._changes.sensors[row.name] = row
        if row.problems != self._problems:
            self._problems = row.problems
            self._urgent.add(row.name)

    def take(self, is_all: bool) -> Changes:
        """What is to be written now."""
        now, changes = time.monotonic(), self._changes
        earned = (now - self._allowance_at) * NEWS_BYTES_PER_DAY / 86_400
        self._allowance, self._allowance_at = min(self._allowance + earned, NEWS_BYTES_AT_ONCE), now
        due = self._urgent
        if self._allowance > 0:
            due = due | self._news
        if self._allowance > NEWS_BYTES_AT_ONCE / 2:
            due = due | self._lesser_news
        self._is_spending = False
        if is_all or self.is_crowded:
            taken = self._take(lambda id: True, True)
        elif now >= self._round_due:
            self._round, self._round_due = (self._round + 1) % ROUNDS, now + ROUND_SECONDS
            taken = self._take(self._is_in_round, True)
            taken.devices |= _pop(changes.devices, lambda id: True)
        elif due:
            taken, self._is_spending = self._take(due.__contains__, False), due != self._urgent
        else:
            return Changes()
        self._urgent = set()
        self._news &= changes.findings.keys() | changes.devices.keys()
        self._lesser_news &= changes.findings.keys() | {key[0] for key in changes.peers}
        self._count_inventory()
        return taken

    def note_cost(self, logged: int) -> None:
        """The bytes that a commit of the last `take` has added to the log."""
        is_alone, self._written_at = (
            time.monotonic() > self._written_at + WRITEBACK_SECONDS,
            time.monotonic(),
        )
        self._allowance -= (logged + BLOCK_BYTES + INDEX_BYTES * is_alone) * self._is_spending

    def _is_in_round(self, id: str) -> bool:
        is_news = id in self._urgent or (id in self._news and id in self._changes.findings)
        return is_news or zlib.crc32(id.encode()) % ROUNDS == self._round

    def _take(self, is_due: Callable[[str], bool], with_the_rest: bool) -> Changes:
        """Rows that are neighbours in the file go together: a device's peers, a network's names."""
        changes = self._changes
        due = sorted(filter(is_due, changes.findings), key=lambda id: changes.findings[id].is_lead)
        taken = Changes(
            {id: changes.findings.pop(id) for id in due},
            _pop(changes.devices, is_due),
            _pop(changes.peers, lambda key: is_due(key[0])),
            _pop(changes.domains, lambda address: is_due(address[:2])),
            _pop(changes.routers, lambda mac: with_the_rest or mac not in self._routers),
            changes.gone_devices,
            _pop(changes.sensors, lambda name: with_the_rest or is_due(name)),
        )
        changes.gone_devices, self._routers = set(), {*taken.routers, *changes.routers}
        self._finding_bytes -= sum(map(_bytes_of, taken.findings.values()))
        return taken

    def _count_inventory(self) -> None:
        changes = self._changes
        others = len(changes.peers) + len(changes.domains) + len(changes.gone_devices)
        devices = sum(map(_bytes_of_device, changes.devices.values()))
        self._inventory_bytes = devices + others * OTHER_BYTES

    def _shed_findings(self) -> None:
        """A tenth. A source's second goes before another's first, and of equals the later."""
        findings, held, places = self._changes.findings, Counter[str | None](), {}
        for row in sorted(findings.values(), key=lambda row: row.is_lead):
            held[row.src_device] += 1
            places[row.id] = held[row.src_device]
        for id in sorted(places, key=places.__getitem__)[len(places) * 9 // 10 :]:
            row = findings.pop(id)
            self._finding_bytes -= _bytes_of(row)
            self._urgent -= {id, row.src_device, row.dest_device}
            self._news.discard(id)
            self._lesser_news.discard(id)
            self.lost += 1


def _pop(rows: dict[Key, Row], is_due: Callable[[Key], bool]) -> dict[Key, Row]:
    return {key: rows.pop(key) for key in list(filter(is_due, rows))}


def _bytes_of(row: FindingRow) -> int:
    return sys.getsizeof(row.record) + FINDING_BYTES


def _bytes_of_device(device: DeviceRecord) -> int:
    return DEVICE_BYTES + len(device.addresses) * ADDRESS_BYTES
