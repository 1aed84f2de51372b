"""The sink that feeds the state. It only reads the inventory; the driver loads that.

After a crash, each incident that the alert log has open must be open in the state. So an
incident's start goes to the state before the log, and its end after the log.
"""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from nidsd.daemon.findings.events import Event
from nidsd.daemon.findings.record import Record, parse_line, timestamp
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.state.changes import FindingRow, row_of
from nidsd.daemon.state.pulse import Question
from nidsd.daemon.state.writer import CLOSING_SECONDS, StateWriter
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs

# Seconds between takings of the inventory: when something is new, and when only totals have grown.
NEWS_SECONDS, TOTALS_SECONDS = 1, 60
REPLAY_SECONDS = 10  # for news, and for leads. A replay passes minutes of changes in a second.
HISTORY_SECONDS = 1200  # between writings of the present hour, which is what a crash may lose
MAX_HELD = 512  # leads that wait for that; each takes up to 10 kB
ROWS_AT_ONCE = 1000  # of each table of the inventory, where the rest waits at no cost
MAX_GONE = 8192  # devices and peers that the inventory has dropped, and holds until they are taken
LOG_SECONDS, MAX_ENDS = 5, 512  # for which, and how many, ends wait for a stalled alert log


class Latest(NamedTuple):
    """A finding's latest event, and the run time of that."""

    raised: int
    event: Event
    run_time: int


class Recorder(Sink):
    """Until the saved inventory has been loaded, it saves none over it."""

    def __init__(self, writer: StateWriter, is_live: bool, is_logged: Callable[[], bool]) -> None:
        """`is_logged` says whether the alert log has written all that it was given."""
        self._writer, self._is_live, self._is_logged = writer, is_live, is_logged
        self._taken_at, self._gaps, self._is_refilling = 0.0, 0, False
        self._gathered_at, self._history_at = 0.0, time.monotonic()
        # By the findings' serials. The policy keeps the events of open ones anyway.
        self._open: dict[str, Latest] = {}
        self._held: dict[str, Latest] = {}
        self._ends: deque[tuple[float, FindingRow]] = deque()

    @property
    def needs(self) -> Needs:
        return Needs.SIGHTINGS

    def follow(self, inventory: Any) -> None:
        self._inventory = inventory
        if self._writer.history.days:
            inventory.keep_history()

    def write_event(self, event: Event) -> None:
        if event.withheld:
            return
        serial, is_start = event.finding.serial, event.state == "start"
        if is_start:
            self._inventory.count_time()
        earlier = self._open.pop(serial, None)
        latest = Latest(earlier.raised if earlier else event.time, event, self._run_time())
        if event.state != "end":
            self._open[serial] = latest
        if event.finding.is_lead and not self._is_live:
            self._held[serial] = latest
            if len(self._held) > MAX_HELD:
                self._save(self._held.pop(next(iter(self._held))))
        elif event.state == "end" and not event.finding.is_lead:
            self._ends.append((time.monotonic(), self._row(latest)))
            self._save_ends(False)
        else:
            if is_start and not self._is_live:
                self._save_ends(True)  # a capture that is replayed again has the same ids
            elif is_start and not event.finding.is_lead and not self._writer.is_behind:
                self._take_inventory()
            self._save(latest, is_start)

    def write_flows(self, batch: FlowBatch) -> None:
        inventory = self._inventory
        if self._is_live:
            inventory.count_time()
            if time.monotonic() > self._gathered_at + NEWS_SECONDS and self._writer.is_asked(
                Question.LEADS
            ):
                self._gather_leads()
        if inventory.history:
            self._follow_history()
        if self._ends:
            self._save_ends(self._is_logged())
        if self._gaps != self._writer.gaps:
            self._save_all_again()
        soon = NEWS_SECONDS if self._is_live else REPLAY_SECONDS
        wait = soon if inventory.devices.has_news or self._held else TOTALS_SECONDS
        has_dropped = len(inventory.devices.gone) + len(inventory.peers.gone) > MAX_GONE
        if has_dropped or self._is_refilling or time.monotonic() >= self._taken_at + wait:
            if not self._is_live:
                self.flush()
            elif has_dropped or not self._writer.is_behind:
                self._take_inventory()

    def flush(self) -> None:
        self._save_ends(True)
        while self._held:
            self._save(self._held.pop(next(iter(self._held))))
        if self._inventory.history:
            self._save_history(True)
        self._wait_for_room()
        while self._take_inventory():
            self._wait_for_room()

    def end_after_crash(self, rows: list[FindingRow], log: Callable[[Record], None]) -> None:
        """End findings that a state has open. Those of this run are saved over theirs instead."""
        ours = {one.event.record.nidsd.incident_id for one in list(self._open.values())}
        ours.update(row.id for _, row in list(self._ends))
        for row in filter(lambda row: row.id not in ours, rows):
            record = parse_line(row.record)
            record.timestamp = max(record.timestamp, timestamp(row.last_seen))
            record.event_type = "lead" if row.is_lead else "incident"
            record.nidsd.state, record.nidsd.end_reason = "end", "crash"
            if not row.is_lead:
                log(record)
            ended = row_of(record)._replace(raised=row.raised, last_active=row.last_active)
            self._ends.append((time.monotonic(), ended))

    def _run_time(self) -> int:
        """0 until the state's own is known."""
        if self._inventory.is_kept:
            self._writer.run_time = self._inventory.devices.run_time
        return self._writer.run_time

    def _row(self, latest: Latest) -> FindingRow:
        row = row_of(latest.event.record)
        return row._replace(raised=latest.raised, last_active=latest.run_time or None)

    def _save(self, latest: Latest, is_new: bool = True) -> None:
        self._writer.add_finding(self._row(latest), is_new)
        if not self._is_live:
            self._wait_for_room()

    def _save_ends(self, are_logged: bool) -> None:
        ends, overdue = self._ends, time.monotonic() - LOG_SECONDS
        while ends and (are_logged or len(ends) > MAX_ENDS or ends[0][0] < overdue):
            self._writer.add_finding(ends.popleft()[1])

    def _follow_history(self) -> None:
        age = time.monotonic() - self._history_at
        is_asked = self._is_live and age > NEWS_SECONDS and self._writer.is_asked(Question.HISTORY)
        if is_due := is_asked or age > HISTORY_SECONDS:
            self._history_at += age
        self._save_history(is_due)
        if is_asked:
            self._writer.hurry(0)

    def _save_history(self, with_present: bool) -> None:
        for hour in self._inventory.history.take(with_present):
            self._run_time()
            self._writer.history.add(hour)
            if not self._is_live:
                self._wait_for_room()

    def _gather_leads(self) -> None:
        """Their reviews are many minutes apart, to spare the disk while nobody looks."""
        self._gathered_at = time.monotonic()
        for serial, (raised, event, _) in self._open.items():
            if event.gather and (evidence := event.gather()) and evidence != event.evidence:
                moment = max(event.time, evidence.last - event.finding.skew)
                update = replace(event, state="update", time=moment, evidence=evidence)
                self._open[serial] = Latest(raised, update, self._run_time())
                self._save(self._open[serial], False)
        self._writer.hurry(0)

    def _save_all_again(self) -> None:
        self._gaps, self._is_refilling = self._writer.gaps, True
        self._inventory.touch(True)
        for latest in self._open.values():
            self._save(latest)

    def _take_inventory(self) -> bool:
        """Returns whether some is left."""
        self._taken_at = time.monotonic()
        if not self._inventory.is_kept:
            return False
        self._run_time()
        self._writer.add_records(self._inventory.take_changes(ROWS_AT_ONCE), self._is_refilling)
        is_left = bool(self._inventory.devices.has_news)
        self._is_refilling &= is_left
        self._taken_at = 0.0 if is_left else self._taken_at
        return is_left

    def _wait_for_room(self) -> None:
        if self._writer.is_behind:
            self._writer.hurry(CLOSING_SECONDS)()
