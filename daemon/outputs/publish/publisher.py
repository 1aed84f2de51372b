"""The thread that sends the spool, and the heartbeat. Capture never waits for it."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from sqlite3 import Connection

from nats.js import JetStreamContext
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
    server_id,
)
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
        self._name, self._folder = config.sensor_name, folder
        self._mode = "live" if config.iface else "replay"
        self._health = SensorRow(self._name, wall_clock(), wall_clock(), 0, "")
        self._told: SensorRow | None = None
        self._is_up = self._is_finishing = self._is_closed = False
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
        return PublishStats(self._is_up, self._fault, *counts)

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
        return not self._thread.is_alive()

    async def _run(self) -> None:
        while not self._is_closed:
            try:
                async with self.broker.connected(f"nidsd {self._name}") as client:
                    await self._publish(client.jetstream(timeout=ANSWER_SECONDS), server_id(client))
                    return
            except Exception as error:
                self._is_up, self._failures, cause = False, self._failures + 1, cause_of(error)
                if cause != self._fault and self._mode == "live":
                    log.error("publish: %s: %s. It is kept, and tried again", self.broker, cause)
                self._fault = cause
                await asyncio.sleep(retry_seconds(self._failures))

    async def _publish(self, stream: JetStreamContext, server: str) -> None:
        self._told, revision, look_at = None, None, 0.0
        while not self._is_closed:
            is_finishing, entries, payloads = self._is_finishing, [], []
            if self._health is not self._told:
                await self._beat(stream, self._mode)
            is_due = self.spool.backlog or is_finishing or time.monotonic() >= look_at
            if is_due and self.spool.is_open:
                with opened(self._folder) as state:
                    revision = spool.resume_at(state, server) if revision is None else revision
                    entries = spool.entries_after(state, revision, AT_ONCE)
                    payloads = [payload_of(state, entry) for entry in entries]
                look_at = 0 if entries else time.monotonic() + LOOK_SECONDS
            if payloads:
                await self._send(stream, server, entries, payloads)
                revision = entries[-1].revision
            self._note_success()
            if is_finishing and not payloads:
                await self._beat(stream, "stopped" if self._mode == "live" else self._mode, 0)
                return
            if not payloads:
                await asyncio.sleep(POLL_SECONDS)

    async def _send(
        self,
        stream: JetStreamContext,
        server: str,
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
            self.spool.receipt = spool.Receipt(entry.revision, wall_clock(), server)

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
        await stream.publish(messages.SUBJECT.format(self._name), messages.encoded(beat))
        self._told = health

    def _note_success(self) -> None:
        if self._fault and self._mode == "live":
            log.info("publish: %s takes it again", self.broker)
        self._is_up, self._fault, self._failures = True, None, 0


def payload_of(state: Connection, entry: spool.Entry) -> bytes | None:
    """None for a finding that has gone, or that cannot be sent and would hold up all after it."""
    try:
        message = (_device if entry.is_device else _finding)(state, entry)
        if message and len(payload := messages.encoded(message)) <= messages.MAX_BYTES:
            return payload
    except ValueError:
        pass
    log.warning("publish: %s is gone, damaged or too large, and is left out", entry.id)
    return None


def _finding(state: Connection, entry: spool.Entry) -> BaseModel | None:
    row = state.execute("SELECT raised, record FROM findings WHERE id = ?", [entry.id]).fetchone()
    return row and messages.FindingMessage(
        revision=entry.revision, raised=row[0], record=parse_line(row[1])
    )


def _device(state: Connection, entry: spool.Entry) -> BaseModel:
    if not (row := state.execute("SELECT * FROM devices WHERE id = ?", [entry.id]).fetchone()):
        return messages.DeviceGone(revision=entry.revision, id=entry.id)
    device = device_in(row)
    busiest = "SELECT * FROM peers WHERE device = ? ORDER BY sent + received DESC LIMIT ?"
    peers = map(PeerRecord._make, state.execute(busiest, [entry.id, messages.MAX_PEERS]))
    more = {"habits": device.habits._asdict(), "peers": [peer._asdict() for peer in peers]}
    return messages.Device.model_validate(device._asdict() | more | {"revision": entry.revision})
