"""The hub's state: its lock, its size, its retention, and the alerts that are yet to be told."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.record import SEVERITIES
from nidsd.daemon.hub.batch import Batch, Delivery
from nidsd.daemon.inventory.records import RETENTION
from nidsd.daemon.state import mutes, views
from nidsd.daemon.state.changes import Changes, SensorRow
from nidsd.daemon.state.database import DamagedError, Database, check_reserve, is_hub, lock
from nidsd.daemon.state.schema import FILE_NAME, HUB


class Store:
    """The hub's state. Its methods raise sqlite3.Error and OSError, and may then be tried again."""

    def __init__(self, config: Config, now: int) -> None:
        self.folder, self._config, self._started = Path(config.state or ""), config, now
        self.displaced = 0
        self.alerts = Counter(dict.fromkeys(SEVERITIES, 0))
        self._lock_file = lock(self.folder)
        self.database = Database.open(self.folder / FILE_NAME, config.state_mib << 20)
        self._state = state = self.database.connection
        tables = "findings", "devices", "sensors"
        if not is_hub(state) and any(
            state.execute(f"SELECT 1 FROM {t}").fetchone() for t in tables
        ):
            self.close()
            raise DamagedError("it is a sensor's, and a hub needs a state of its own")
        state.execute("PRAGMA cache_size = -32768")  # ids are random, so writes are all over
        state.execute("PRAGMA wal_autocheckpoint = 8192")  # and each batch would fill the usual log
        self._rules: tuple[list[mutes.Mute], dict[int, Rule]] = [], {}
        self.note_health(now, "it is starting")

    def close(self) -> None:
        self.database.close()
        os.close(self._lock_file)

    def sensors(self) -> dict[str, SensorRow]:
        rows = self._state.execute("SELECT * FROM sensors WHERE name != ?", [HUB])
        return {row[0]: SensorRow._make(row) for row in rows}

    def note_health(self, now: int, problems: str) -> None:
        row = SensorRow(HUB, self._started, now, 0, problems, status="hub")
        with self.database.transaction():
            self.database.write(Changes(sensors={HUB: row}))

    def mark_silent(self, names: Sequence[str]) -> None:
        with self.database.transaction() as state:
            query = "UPDATE sensors SET status = 'silent' WHERE name = ? AND status = 'live'"
            state.executemany(query, [(name,) for name in names])

    def write(self, deliveries: Sequence[Delivery], now: int) -> Counter[str]:
        """Returns what came of them."""
        check_reserve(self.folder)
        needed = 3 * sum(delivery.size for delivery in deliveries)
        if len(deliveries) > 1 and needed > (self._config.state_mib << 20) // 8:
            half = len(deliveries) // 2
            return self.write(deliveries[:half], now) + self.write(deliveries[half:], now)
        if displaced := self.database.make_room(needed):
            self.displaced += displaced
            self._forget_deleted()
        with self.database.transaction():
            if (in_force := mutes.in_force(self._state, now)) != self._rules[0]:
                self._rules = in_force, mutes.rules_by_length(in_force)
            batch = Batch(self.database, self._config, self._rules[1], now)
            results = Counter[str](map(batch.take, deliveries))
            batch.write_leads()
        self.alerts.update(batch.alerts)
        return results

    def untold(self, limit: int) -> list[views.StoredFinding]:
        return views.findings(self._state, "id IN (SELECT id FROM untold)", limit)

    def mark_told(self, ids: Sequence[str]) -> None:
        with self.database.transaction() as state:
            state.executemany("DELETE FROM untold WHERE id = ?", [(id,) for id in ids])

    def prune(self, now: int) -> None:
        """By the time of arrival, since a sensor's clock may be wrong, or its capture old."""
        old, before = "SELECT id FROM received WHERE time < :it", {"it": now - RETENTION}
        with self.database.transaction() as state:
            for table, key in ("findings", "id"), ("devices", "id"), ("peers", "device"):
                state.execute(f"DELETE FROM {table} WHERE {key} IN ({old})", before)
            state.execute("DELETE FROM sensors WHERE last_seen < :it AND status != 'hub'", before)
        self._forget_deleted()

    def _forget_deleted(self) -> None:
        findings, devices = (f"NOT IN (SELECT id FROM {one})" for one in ("findings", "devices"))
        with self.database.transaction() as state:
            state.execute(f"DELETE FROM received WHERE id {findings} AND id {devices}")
            state.execute(f"DELETE FROM suspects WHERE finding {findings}")
            state.execute(f"DELETE FROM untold WHERE id {findings}")
