"""The hub's state: its lock, its size, its retention, and the alerts that are yet to be told."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

from nidsd.daemon.clock import uptime
from nidsd.daemon.config.rules import Rule
from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.record import SEVERITIES
from nidsd.daemon.hub.batch import Batch, Delivery
from nidsd.daemon.state import mute_times, mutes, pruning, views
from nidsd.daemon.state.changes import Changes, SensorRow
from nidsd.daemon.state.database import DamagedError, Database, check_reserve, is_hub
from nidsd.daemon.state.folder import HUB_SIZES, Folder
from nidsd.daemon.state.pulse import Pulse
from nidsd.daemon.state.schema import HUB


class Store:
    """The hub's state. Its methods raise sqlite3.Error and OSError, and may then be tried again."""

    def __init__(self, config: Config, now: int) -> None:
        self.folder, self._config = Path(config.state or ""), config
        self.displaced = 0
        self.alerts = Counter(dict.fromkeys(SEVERITIES, 0))
        self._started, self._run_time_at_start = uptime(), 0
        self._health = SensorRow(HUB, now, now, 0, "it is starting", status="hub")
        self._rules: tuple[list[mutes.Mute], dict[int, Rule]] = [], {}
        self._files = Folder(self.folder, config.state_mib << 20, HUB_SIZES, self._prepare)
        try:
            self.note_health(now, self._health.problems)
        except BaseException:
            self.close()
            raise

    @property
    def database(self) -> Database:
        """The one that is in the folder now. Do not ask for it within a transaction."""
        return self._files.database()

    @property
    def _state(self) -> Connection:
        return self.database.connection

    def close(self) -> None:
        self._files.close()

    def sensors(self) -> dict[str, SensorRow]:
        rows = self._state.execute("SELECT * FROM sensors WHERE name != ?", [HUB])
        return {row[0]: SensorRow._make(row) for row in rows}

    def note_health(self, now: int, problems: str) -> None:
        database, started = self.database, now - (uptime() - self._started)
        self._health = SensorRow(HUB, started, now, 0, problems, status="hub")
        with database.transaction() as state:
            database.write(Changes(sensors={HUB: self._health}))
            database.run_time = self._run_time()
            mute_times.follow_clock(state, now)
            # Once the clock has been set back, a sensor's heartbeats would count as older.
            state.execute("UPDATE sensors SET last_seen = ?1 WHERE last_seen > ?1", [now])
        self._files.give_pulse(Pulse(self._started, uptime()))
        self._files.tidy()

    def mark_silent(self, names: Sequence[str]) -> None:
        with self.database.transaction() as state:
            query = "UPDATE sensors SET status = 'silent' WHERE name = ? AND status = 'live'"
            state.executemany(query, [(name,) for name in names])

    def write(self, deliveries: Sequence[Delivery], now: int) -> Counter[str]:
        """Returns what came of them."""
        database = self.database
        check_reserve(self.folder)
        needed = 3 * sum(delivery.size for delivery in deliveries)
        if len(deliveries) > 1 and needed > (self._config.state_mib << 20) // 8:
            half = len(deliveries) // 2
            return self.write(deliveries[:half], now) + self.write(deliveries[half:], now)
        self._make_room(database, needed)
        self._files.tidy()
        with database.transaction() as state:
            if (in_force := mutes.in_force(state, now)) != self._rules[0]:
                self._rules = in_force, mutes.rules_by_length(in_force)
            batch = Batch(database, self._config, self._rules[1], now)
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
        """By the time that the hub has run, whatever the machine's clock says."""
        database = self.database
        with database.transaction():
            expired = pruning.expire(database, self._run_time())
            pruning.forget_deleted(database)
        self._make_room(database, 0)
        if expired:
            self._files.note_deleted()
        self.note_health(now, self._health.problems)

    def _run_time(self) -> int:
        return self._run_time_at_start + uptime() - self._started

    def _prepare(self, database: Database) -> None:
        state, tables = database.connection, ("findings", "devices", "sensors")
        if not is_hub(state) and any(
            state.execute(f"SELECT 1 FROM {t}").fetchone() for t in tables
        ):
            raise DamagedError("it is a sensor's, and a hub needs a state of its own")
        state.execute("PRAGMA cache_size = -32768")  # ids are random, so writes are all over
        self._run_time_at_start = (
            self._run_time_at_start or database.run_time or self._health.started or 1
        )
        with database.transaction():
            database.write(Changes(sensors={HUB: self._health}))
            pruning.align(database, self._run_time())
        self._make_room(database, 0)

    def _make_room(self, database: Database, needed: int) -> None:
        if displaced := pruning.make_room(database, needed):
            self.displaced += displaced
            with database.transaction():
                pruning.forget_deleted(database)
