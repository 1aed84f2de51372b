"""The sink that feeds the state. It only reads the inventory; the driver loads that."""

import time
from typing import Any

from nidsd.daemon.findings.events import Event
from nidsd.daemon.findings.record import Record, parse_line, timestamp
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.state.changes import FindingRow, row_of
from nidsd.daemon.state.writer import StateWriter
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs

# Seconds between savings of the inventory: when something is new, and when only totals have grown.
NEWS_SECONDS, TOTALS_SECONDS = 1, 60
REPLAY_SECONDS = 10  # for news, and for leads. A replay passes minutes of changes in a second.
MAX_HELD = 2048  # leads that wait for that


class Recorder(Sink):
    """Until the saved inventory has been loaded, it saves none over it."""

    def __init__(self, writer: StateWriter, is_live: bool) -> None:
        self._writer, self._is_live = writer, is_live
        self._saved_at, self._has_news = 0.0, False
        self._held: dict[str, tuple[int, Event]] = {}  # by serial: when raised, and the latest

    @property
    def needs(self) -> Needs:
        return Needs.SIGHTINGS

    def follow(self, inventory: Any) -> None:
        self._inventory = inventory

    def write_event(self, event: Event) -> None:
        if event.withheld:
            return
        serial = event.finding.serial
        self._held[serial] = self._held.get(serial, (event.time,))[0], event
        self._has_news |= event.state == "start"
        self._writer.now = event.time
        if self._is_live or not event.finding.is_lead:
            self._save(serial)
        elif len(self._held) > MAX_HELD:
            self._save(next(iter(self._held)))

    def write_flows(self, batch: FlowBatch) -> None:
        has_news = self._has_news or self._inventory.devices.has_news or self._held
        soon = NEWS_SECONDS if self._is_live else REPLAY_SECONDS
        if time.monotonic() >= self._saved_at + (soon if has_news else TOTALS_SECONDS):
            self.flush()

    def flush(self) -> None:
        for serial in list(self._held):
            self._save(serial)
        self._saved_at, self._has_news = time.monotonic(), False
        if self._inventory.is_kept:
            self._writer.now = max(self._inventory.now - self._inventory.skew, 0)
            self._writer.add_records(self._inventory.take_changes())

    def end_after_crash(self, row: FindingRow) -> Record:
        """Saves and returns the end of a finding that an earlier run has left open."""
        record = parse_line(row.record)
        record.timestamp = max(record.timestamp, timestamp(row.last_seen))
        record.event_type = "lead" if row.is_lead else "incident"
        record.nidsd.state, record.nidsd.end_reason = "end", "crash"
        self._writer.add_finding(row_of(record)._replace(raised=row.raised))
        return record

    def _save(self, serial: str) -> None:
        raised, event = self._held.pop(serial)
        self._writer.add_finding(row_of(event.record)._replace(raised=raised))
