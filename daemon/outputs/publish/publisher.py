"""The thread that sends the spool, and the heartbeat. Capture never waits for it."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from sqlite3 import Connection

from nats.aio.client import Client
from nats.js import JetStreamContext
from nats.js.errors import NoStreamResponseError
from pydantic import BaseModel

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.record import parse_line
from nidsd.daemon.inventory.records import PeerRecord
from nidsd.daemon.outputs.publish import messages
from nidsd.daemon.outputs.publish.broker import (
    ANSWER_SECONDS,
    Broker,
    cause_of,
    retry_seconds,
)
from nidsd.daemon.outputs.publish.confirmation import Confirmation
from nidsd.daemon.pipeline.stats import PublishStats
from nidsd.daemon.state import spool
from nidsd.daemon.state.access import opened
from nidsd.daemon.state.changes import SensorRow
from nidsd.daemon.state.database import device_in
from nidsd.daemon.state.health import UNPUBLISHED
from nidsd.features.units import SECOND

log = logging.getLogger(__name__)

AT_ONCE = 64  # messages that wait for their acknowledgements
POLL_SECONDS = 0.1
LOOK_SECONDS = 5  # between looks at a spool that is said to be empty
# How long the end waits while nothing is acknowledged. A replay has no next start.
PATIENCE_SECONDS = {"live": 3, "replay": 15}


class Publisher:
    """A sensor's way to its hub. The state's writer keeps `spool`."""

    def __init__(self, config: Config, folder: Path) -> None:
        self.broker = Broker(config, "publish")
        self.spool = spool.Spool(f"{config.sensor_name} {self.broker}")
        self._confirmation = Confirmation(self.spool, config.sensor_name)
        self._name, self._folder = config.sensor_name, folder
        self._mode = "live" if config.iface else "replay"
        self._health = SensorRow(self._name, wall_clock(), wall_clock(), 0, "")
        self._told: SensorRow | None = None
        self._is_up = self._is_finishing = self._is_closed = self._is_whole = False
        self._fault: str | None = None
        self._sent, self._failures, self._progress_at = 0, 0, 0.0
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._run()), name="publish", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def note_health(self, row: SensorRow) -> None:
        self._health = row

    def stats(self) -> PublishStats:
        counts = self._sent, self.spool.backlog, self.spool.lost
        fault = self._fault or self._confirmation.fault
        return PublishStats(not fault and self._is_up, fault, *counts)

    def finish(self, is_stopped: Callable[[], bool]) -> bool:
        """Send the rest and a last heartbeat. Returns whether all of it was acknowledged."""
        self._is_finishing, self._progress_at = True, time.monotonic()
        began = time.monotonic()
        while self._thread.is_alive() and not is_stopped():
            since = began if self._mode == "live" else self._progress_at
            if time.monotonic() - since > PATIENCE_SECONDS[self._mode]:
                break
            self._thread.join(POLL_SECONDS)
        self._is_closed = True
        return self._is_whole

    async def _run(self) -> None:
        while not self._is_closed:
            try:
                async with self.broker.connected(f"nidsd {self._name}") as client:
                    await self._publish(client)
                    return
            except Exception as error:
                if isinstance(error, NoStreamResponseError):
                    self._confirmation.note_no_stream()
                self._is_up, self._failures, cause = False, self._failures + 1, cause_of(error)
                if cause != self._fault and self._mode == "live":
                    log.error("publish: %s: %s. It is kept, and tried again", self.broker, cause)
                self._fault = cause
                await asyncio.sleep(retry_seconds(self._failures))

    async def _publish(self, client: Client) -> None:
        stream, confirmation = client.jetstream(timeout=ANSWER_SECONDS), self._confirmation
        self._told, looked_after, look_at = None, None, 0.0
        await confirmation.connect(client)
        while not self._is_closed:
            is_finishing, entries, payloads = self._is_finishing, [], []
            if not client.is_connected:
                raise ConnectionError("the connection was closed")
            if self.spool.is_open:
                await confirmation.follow()
            if self._health is not self._told:
                await self._beat(stream, self._mode)
            receipt = self.spool.receipt
            is_due = self.spool.backlog or is_finishing or time.monotonic() >= look_at
            if self.spool.is_open and (is_due or receipt.sent != looked_after):
                with opened(self._folder) as state:
                    entries = spool.entries_after(state, receipt.sent, AT_ONCE)
                    payloads = [payload_of(state, entry, receipt.reported) for entry in entries]
                looked_after, look_at = receipt.sent, time.monotonic() + LOOK_SECONDS
            if payloads:
                await self._send(stream, entries, payloads)
            self._note_success()
            if is_finishing and not payloads:
                sent = self.spool.receipt.sent
                await self._beat(stream, "stopped" if self._mode == "live" else self._mode, 0)
                self._is_whole = self.spool.receipt.sent == sent
                await confirmation.finish()
                self._is_whole = self.spool.receipt.sent == sent
                if self._is_whole:
                    return
            if not payloads:
                await asyncio.sleep(POLL_SECONDS)

    async def _send(
        self,
        stream: JetStreamContext,
        entries: Sequence[spool.Entry],
        payloads: Sequence[bytes | None],
    ) -> None:
        """All up to the first that fails count as sent, so even a thin link makes progress."""
        subject = messages.SUBJECT.format(self._name)
        sends = [stream.publish(subject, one) if one else asyncio.sleep(0) for one in payloads]
        answers = await asyncio.gather(*sends, return_exceptions=True)
        for entry, answer in zip(entries, answers, strict=True):
            if isinstance(answer, BaseException):
                raise answer if isinstance(answer, Exception) else ConnectionError("it went away")
            self._sent, self._progress_at = self._sent + bool(answer), time.monotonic()
            if answer and not self._confirmation.is_same_stream(answer.seq):
                return
            receipt = self.spool.receipt
            sequence = answer.seq if answer else receipt.sequence
            self.spool.receipt = receipt._replace(sent=entry.revision, sequence=sequence)

    async def _beat(
        self, stream: JetStreamContext, status: str, backlog: int | None = None
    ) -> None:
        health = self._health
        problems = [one for one in health.problems.splitlines() if not one.startswith(UNPUBLISHED)]
        beat = messages.Heartbeat.model_validate(
            {
                "status": status,
                "uptime": max(wall_clock() - health.started, 0) // SECOND,
                "packets": health.packets,
                "backlog": self.spool.backlog if backlog is None else backlog,
                "problems": problems[: messages.MAX_PROBLEMS],
            }
        )
        answer = await stream.publish(messages.SUBJECT.format(self._name), messages.encoded(beat))
        self._confirmation.is_same_stream(answer.seq)
        self._told = health

    def _note_success(self) -> None:
        if self._fault and self._mode == "live":
            log.info("publish: %s takes it again", self.broker)
        self._is_up, self._fault, self._failures = True, None, 0


def payload_of(state: Connection, entry: spool.Entry, reported: int = 0) -> bytes | None:
    """None for a finding that has gone, or that cannot be sent and would hold up all after it."""
    try:
        is_device = entry.kind == spool.Kind.DEVICE
        message = _device(state, entry) if is_device else _finding(state, entry, reported)
        if message and len(payload := messages.encoded(message)) <= messages.MAX_BYTES:
            return payload
    except ValueError:
        pass
    log.warning("publish: %s is gone, damaged or too large, and is left out", entry.id)
    return None


def _finding(state: Connection, entry: spool.Entry, reported: int) -> BaseModel | None:
    query = "SELECT raised, record, handled, note FROM findings WHERE id = ?"
    row = state.execute(query, [entry.id]).fetchone()
    is_old = entry.kind == spool.Kind.OLD_FINDING or entry.revision <= reported
    return row and messages.FindingMessage(
        revision=entry.revision,
        raised=row[0],
        record=parse_line(row[1]),
        is_old=is_old or None,
        handled=row[2],
        note=row[3],
    )


def _device(state: Connection, entry: spool.Entry) -> BaseModel:
    if not (row := state.execute("SELECT * FROM devices WHERE id = ?", [entry.id]).fetchone()):
        return messages.DeviceGone(revision=entry.revision, id=entry.id)
    device = device_in(row)
    busiest = "SELECT * FROM peers WHERE device = ? ORDER BY sent + received DESC LIMIT ?"
    peers = map(PeerRecord._make, state.execute(busiest, [entry.id, messages.MAX_PEERS]))
    more = {"habits": device.habits._asdict(), "peers": [peer._asdict() for peer in peers]}
    return messages.Device.model_validate(device._asdict() | more | {"revision": entry.revision})
