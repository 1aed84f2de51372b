"""The sink that feeds the state, and gives an earlier run's inventory back."""

import json
import time
from collections.abc import Callable
from typing import Any

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.events import Incident, IncidentEvent
from nidsd.daemon.findings.eve import Fields, ended_by_crash, fields_of, line_of
from nidsd.daemon.inventory.records import Records
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats
from nidsd.daemon.state.access import wall_clock
from nidsd.daemon.state.changes import FindingRow, SensorRow, row_of
from nidsd.daemon.state.health import problems_between
from nidsd.daemon.state.writer import Saved, StateWriter
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs

# Seconds between savings of the inventory: when something is new, and when only totals have grown.
NEWS_SECONDS, TOTALS_SECONDS = 1, 60
REPLAY_SECONDS = 10  # for news, and for leads. A replay passes minutes of changes in a second.
MAX_HELD = 2048  # leads that wait for that
START_SECONDS = 5  # that live capture waits for the database to be read


class Recorder(Sink):
    """`write_end` gets the record that ends each incident which a crash has left open.

    Until the saved inventory has been loaded, none is saved over it.
    """

    def __init__(
        self, config: Config, writer: StateWriter, write_end: Callable[[Fields], None]
    ) -> None:
        self.writer = writer
        self._config, self._write_end = config, write_end
        self._saved_at, self._started = 0.0, wall_clock()
        self._stats: Stats | None = None
        self._held: dict[Incident, tuple[int, IncidentEvent]] = {}  # when raised, and the latest

    @property
    def needs(self) -> Needs:
        return Needs.SIGHTINGS

    def follow(self, inventory: Any) -> None:
        self._inventory = inventory

    def open(self) -> None:
        self.writer.start(START_SECONDS if self._config.iface else None)
        self._is_loaded()

    def note_health(self, stats: Stats) -> SensorRow:
        problems, self._stats = "\n".join(problems_between(self._stats or stats, stats)), stats
        times = self._started, wall_clock()
        backlog = stats.publish.backlog if stats.publish else 0
        row = SensorRow(self._config.sensor_name, *times, stats.packets.read, problems, backlog)
        if self._config.iface:
            self.writer.add_sensor(row)
        return row

    def write_event(self, event: IncidentEvent) -> None:
        if event.withheld:
            return
        self._held[event.incident] = self._held.get(event.incident, (event.time,))[0], event
        self._inventory.devices.has_news |= event.state == "start"
        self.writer.now = event.time
        if self._config.iface or not event.incident.is_lead:
            self._save(event.incident)
        elif len(self._held) > MAX_HELD:
            self._save(next(iter(self._held)))

    def write_flows(self, batch: FlowBatch) -> None:
        soon = NEWS_SECONDS if self._config.iface else REPLAY_SECONDS
        wait = soon if self._inventory.devices.has_news or self._held else TOTALS_SECONDS
        if time.monotonic() >= self._saved_at + wait:
            self.flush()

    def flush(self) -> None:
        for incident in list(self._held):
            self._save(incident)
        self._saved_at = time.monotonic()
        if self._is_loaded():
            self.writer.now = max(self._inventory.now - self._inventory.skew, 0)
            self.writer.add_records(self._inventory.take_changes())

    def _save(self, incident: Incident) -> None:
        raised, event = self._held.pop(incident)
        self.writer.add_finding(row_of(fields_of(event))._replace(raised=raised))

    def _is_loaded(self) -> bool:
        if not self._inventory.is_kept and (saved := self.writer.saved):
            self._inventory.load(saved.records)
            for row in saved.open_findings:
                self._end_after_crash(row)
            self.writer.saved = Saved(Records(), [])  # to free them
        return bool(self._inventory.is_kept)

    def _end_after_crash(self, row: FindingRow) -> None:
        record = ended_by_crash(json.loads(row.record), row.last_seen)
        if not row.is_lead:
            self._write_end(record)
        self.writer.add_finding(
            row._replace(is_open=False, record=line_of(record).decode().rstrip())
        )
