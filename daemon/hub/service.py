"""The hub's driver: its start, its loop and its end.

A message is acknowledged only once the state holds it, so whatever fails, it comes again.
"""

import asyncio
import logging
import signal
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path

import uvloop
from nats.aio.msg import Msg

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.schema import Config
from nidsd.daemon.histogram import Histogram
from nidsd.daemon.hub import position, validation
from nidsd.daemon.hub.batch import RESULTS, Delivery
from nidsd.daemon.hub.metrics import HubMetrics, HubStats
from nidsd.daemon.hub.silence import Silence
from nidsd.daemon.hub.store import Store
from nidsd.daemon.hub.stream import PROBE, Extent, Stream
from nidsd.daemon.monitoring.server import MetricsServer
from nidsd.daemon.outputs.notify.messages import notice_of
from nidsd.daemon.outputs.notify.notifier import Notifier
from nidsd.daemon.outputs.publish.broker import Broker, cause_of, retry_seconds
from nidsd.daemon.outputs.publish.messages import Progress
from nidsd.daemon.pipeline.stats import StateStats
from nidsd.daemon.runtime import systemd
from nidsd.daemon.runtime.signals import STOP_SIGNALS
from nidsd.daemon.state.schema import FILE_NAME, HEALTH_SECONDS
from nidsd.daemon.state.sensors import Sensor, fleet, muted_sensors
from nidsd.daemon.state.writer import PRUNE_SECONDS, RETRY_SECONDS, explain, reason_for
from nidsd.daemon.wording import counted
from nidsd.features.errors import NidsdError

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
GATHERING_SECONDS = 0.02  # after a batch, so that a trickle costs few writes to the disk
ASKING_SECONDS = 2  # between questions to the server
QUIET_SECONDS = HEALTH_SECONDS + 5  # without a message, after which the stream is probed
TOLD_AT_ONCE = 1000
STUCK_SECONDS = 30
COMPLAINT_SECONDS = 60  # between messages on what was skipped
DELAY_BOUNDS = 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600


def serve(config: Config) -> None:
    broker, notifier = Broker(config, "nats"), Notifier(config)
    server = MetricsServer(config.metrics_endpoint) if config.metrics_endpoint else None
    try:
        store = Store(config, wall_clock())
    except (sqlite3.Error, OSError) as error:
        raise NidsdError(explain(Path(config.state or "", FILE_NAME), error)) from None
    hub = Hub(broker, store, notifier)
    serving = server.serving(HubMetrics(hub.stats), hub.is_healthy) if server else nullcontext()
    with closing(store), closing(notifier), serving:
        if server:
            log.info("metrics at http://%s/metrics", server.endpoint)
        notifier.start()
        uvloop.run(hub.run())
    results = ", ".join(f"{name} {n:,}" for name, n in hub.stats().messages.items() if n)
    log.info(
        "%s%s", counted(sum(hub.stats().messages.values()), "message"), results and f" ({results})"
    )


class Hub:
    """Two tasks: one reads the stream, and one tends the state and tells people."""

    def __init__(self, broker: Broker, store: Store, notifier: Notifier) -> None:
        self._broker, self._store, self._notifier = broker, store, notifier
        self._systemd = systemd.Notifier()
        self._silence = Silence(store.sensors(), time.monotonic())
        self._results = Counter(dict.fromkeys([*RESULTS, *validation.REFUSALS], 0))
        self._errors = Counter(dict.fromkeys(RETRY_SECONDS, 0))
        self._delays = Histogram(*DELAY_BOUNDS)
        self._position = position.Position(0, 0, "", False)
        self._sensors: list[Sensor] = []
        self._being_told: list[str] = []
        self._broker_fault: str | None = "it is not connected yet"
        self._state_fault: str | None = None
        self._noted_problem: str | None = None
        self._is_stuck = False  # a batch cannot be written
        self._pending = self._size = 0
        self._tended_at = time.monotonic()
        self._health_due = self._prune_due = self._complaint_due = self._review_due = 0.0

    def stats(self) -> HubStats:
        store, is_up = self._store, not self._state_fault
        return HubStats(
            not self._broker_fault,
            self._pending,
            dict(self._results),
            dict(store.alerts),
            self._delays.buckets(),
            self._sensors,
            StateStats(is_up, self._size, dict(self._errors), 0, store.displaced),
            self._notifier.stats(),
        )

    def is_healthy(self) -> bool:
        is_moving = time.monotonic() - self._tended_at < STUCK_SECONDS
        return is_moving and not (self._broker_fault or self._state_fault)

    async def run(self) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, stop.set)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        async with asyncio.TaskGroup() as group:
            tasks = group.create_task(self._read()), group.create_task(self._tend())
            self._systemd.ready(f"Reading from {self._broker}")
            await stop.wait()
            self._systemd.stopping()
            for task in tasks:
                task.cancel()

    async def _read(self) -> None:
        failures = 0
        while True:
            try:
                async with self._broker.connected("nidsd hub") as client:
                    stream = Stream(client)
                    await self._write(partial(self._resume, await stream.open()))
                    await stream.answer_with(self._progress)
                    log.info("reading from %s", self._broker)
                    self._broker_fault, failures = None, 0
                    await self._follow(stream)
            except Exception as error:
                if (cause := cause_of(error)) != self._broker_fault:
                    log.error("nats: %s: %s. It is tried again", self._broker, cause)
                self._broker_fault, failures = cause, failures + 1
                await asyncio.sleep(retry_seconds(failures))

    def _resume(self, extent: Extent) -> None:
        """The epoch goes on only if the state holds every message that has left the stream."""
        with self._store.database.transaction() as state:
            if not (saved := position.load(state)):
                gap = "the state is new to this stream"
            elif saved.created != extent.created or saved.sequence > extent.last:
                gap = "the server has lost the stream, or its end"
            elif saved.sequence < extent.taken:
                gap = "messages have left the stream that this state does not hold"
            else:
                self._position = saved
                return
            self._position = position.begin_epoch(state, extent.taken, extent.created)
        if not self._position.is_whole:
            log.warning("nats: %s; the sensors are asked to send everything again", gap)

    def _progress(self) -> Progress:
        return Progress.model_validate(self._position._asdict())

    def _check_position(self) -> None:
        with suppress(sqlite3.Error, OSError):  # which the other task reports
            if position.load(self._store.database.connection) != self._position:
                raise ConnectionError("the hub's state has been replaced")

    async def _follow(self, stream: Stream) -> None:
        asked_at, heard_at = 0.0, time.monotonic()
        while True:
            if messages := await stream.take(TICK_SECONDS):
                await self._take(messages)
                await asyncio.sleep(GATHERING_SECONDS)
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > QUIET_SECONDS:
                await stream.probe()
                heard_at = time.monotonic()
            if time.monotonic() - asked_at > ASKING_SECONDS:
                self._pending, asked_at = await stream.pending(), time.monotonic()
                self._check_position()

    async def _take(self, messages: Sequence[Msg]) -> None:
        deliveries = []
        for message in messages:
            if message.subject == PROBE:
                continue
            if isinstance(valid := validation.read(message.subject, message.data), str):
                self._skip(message.subject, valid)
            else:
                taken_at = round(message.metadata.timestamp.timestamp() * 1e6)
                deliveries.append(Delivery(*valid, len(message.data), taken_at))

        before = self._position.sequence
        last = max(before, *(message.metadata.sequence.stream for message in messages))

        def write() -> None:
            if deliveries:
                deliveries[-1] = deliveries[-1]._replace(advance=(before, last))
                self._results.update(self._store.write(deliveries, wall_clock()))
            else:
                with self._store.database.transaction() as state:
                    position.advance(state, before, last)

        await self._write(write)
        self._position = self._position._replace(sequence=last)
        now = wall_clock()
        for delivery in deliveries:
            self._delays.add(max(now - delivery.time, 0) / 1e6)
        for message in messages:
            await message.ack()

    async def _write(self, work: Callable[[], None]) -> None:
        while not self._try(work):
            self._is_stuck = True
            await asyncio.sleep(1)
        self._is_stuck = False

    def _skip(self, subject: str, reason: str) -> None:
        self._results[reason] += 1
        if time.monotonic() >= self._complaint_due:
            self._complaint_due = time.monotonic() + COMPLAINT_SECONDS
            log.warning("a message on %.80s was skipped as %s", subject, reason)

    async def _tend(self) -> None:
        while True:
            if self._broker_fault or self._is_stuck:
                self._silence.note_deaf(time.monotonic())
            self._try(self._tend_state)
            self._tended_at = time.monotonic()
            self._systemd.made_progress()
            await asyncio.sleep(TICK_SECONDS)

    def _tend_state(self) -> None:
        store, clock, now = self._store, time.monotonic(), wall_clock()
        problem = self._broker_fault and f"NATS at {self._broker}: {self._broker_fault}"
        problem = problem or "its state cannot be written" * self._is_stuck
        if clock >= self._health_due or problem != self._noted_problem:
            store.note_health(now, problem)
            self._health_due, self._noted_problem = clock + HEALTH_SECONDS, problem
        if clock >= self._prune_due:
            store.prune(now)
            self._prune_due = clock + PRUNE_SECONDS
        self._tell_alerts()
        if clock >= self._review_due:
            self._review_sensors(clock, now)
            self._review_due, self._size = clock + 1, store.database.size

    def _tell_alerts(self) -> None:
        """The state keeps each as untold until every outbox has it on disk."""
        if self._being_told and self._notifier.is_saved:
            self._store.mark_told(self._being_told)
            self._being_told = []
        if not self._being_told and (untold := self._store.untold(TOLD_AT_ONCE)):
            self._notifier.put(
                [notice_of(one.record, one.sensor or "", one.raised) for one in untold]
            )
            self._being_told = [one.id for one in untold]

    def _review_sensors(self, clock: float, now: int) -> None:
        state = self._store.database.connection
        silent, notices = self._silence.review(self._store.sensors(), clock, now)
        muted = muted_sensors(state, now) if notices else ()
        if notices := [notice for notice in notices if notice.sensor not in muted]:
            self._notifier.put(notices)
        for notice in notices:
            log.warning("%s: %s: %s", notice.sensor, notice.headline, notice.summary)
        if silent:
            self._store.mark_silent(silent)
        self._sensors = fleet(state, now, is_in_use=True).sensors

    def _try(self, work: Callable[[], None]) -> bool:
        try:
            work()
        except (sqlite3.Error, OSError) as error:
            reason = reason_for(error)
            self._errors[reason] += 1
            if reason != self._state_fault:
                log.error("state: %s", explain(self._store.folder / FILE_NAME, error))
            self._state_fault = reason
            return False
        if not self._is_stuck:
            self._state_fault = None
        return True
