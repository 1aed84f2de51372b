"""The live driver: its start, its timers, its signals and its end."""

import asyncio
import logging
import secrets
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import uvloop

from nidsd.daemon.capture.live import device
from nidsd.daemon.capture.live.source import LAG, LiveSource
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.schema import NO_MODEL, Config
from nidsd.daemon.detection.detector import Detector
from nidsd.daemon.monitoring.logs import log_to
from nidsd.daemon.monitoring.server import MetricsServer
from nidsd.daemon.monitoring.summary import log_summary
from nidsd.daemon.outputs.destination import Lines
from nidsd.daemon.outputs.line_file import STANDARD_ERROR, LineFile
from nidsd.daemon.outputs.writers import QueuedWriter
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.pipeline.stats import Stats
from nidsd.daemon.runtime.assembly import Assembly
from nidsd.daemon.runtime.list_metrics import MetricsWithLists
from nidsd.daemon.runtime.output_checks import check_outputs, check_spool
from nidsd.daemon.runtime.privileges import drop_privileges, hand_over
from nidsd.daemon.runtime.reload import reload
from nidsd.daemon.runtime.signals import STOP_SIGNALS
from nidsd.daemon.runtime.systemd import Notifier
from nidsd.daemon.state.schema import HEALTH_SECONDS
from nidsd.features.errors import NidsdError

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
TICKS_PER_CHECK = 5
STUCK_SECONDS = 5
MESSAGE_QUEUE_BYTES = 1 << 20


def capture(
    configure: Callable[[], Config],
    make_detectors: Callable[[Config, int], Sequence[Detector]],
    sinks: Sequence[Sink] = (),
    seconds: int | None = None,
) -> None:
    """`configure` is called again at each reload. `make_detectors` also gets the tables' seed."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    config, names, seed = configure(), InterfaceNames(), secrets.randbits(63)
    check_spool(config)
    device.check_permission(config.iface[0])
    server = MetricsServer(config.metrics_endpoint) if config.metrics_endpoint else None
    if config.user and config.state:
        hand_over(Path(config.state), config.user)
    if config.user:  # before any file is opened, so that a reload can open it again
        drop_privileges(config.user)
    check_outputs(config)
    detectors, began = make_detectors(config, seed), time.monotonic()
    with _log_without_waiting():
        with Assembly(config, detectors, sinks, names.name_of, seed) as assembly:
            source = LiveSource(config, names, assembly.pipeline.meter)
            service = Service(config, configure, source, assembly)
            uvloop.run(service.run(server, seconds))
            stats = service.stats()
            assembly.publish_the_rest(stats)
        log_summary(assembly.add_stats(stats), time.monotonic() - began)


@contextmanager
def _log_without_waiting() -> Iterator[None]:
    """A stalled reader of the messages must not hold capture up."""
    writer = QueuedWriter(LineFile(STANDARD_ERROR), MESSAGE_QUEUE_BYTES, retry=True)
    log_to(lambda line: writer.put(Lines(line.encode())))
    try:
        yield
    finally:
        writer.close()
        log_to()


class Service:
    """The event loop of a live capture. Signals only set flags, or run between its ticks."""

    def __init__(
        self, config: Config, configure: Callable[[], Config], source: LiveSource, parts: Assembly
    ) -> None:
        self._config, self._configure = config, configure
        self._source, self._assembly = source, parts
        self._pipeline, self._router = parts.pipeline, parts.router
        self._notifier = Notifier()
        self._reloads = Counter(applied=0, refused=0)
        self._last_tick = self._health_due = time.monotonic()
        self._links: list[tuple[bool, bool]] = []  # whether each is up, and has had a packet
        self._stopping = False
        self._fault: BaseException | None = None

    def stats(self) -> Stats:
        stats = self._assembly.add_stats(self._pipeline.stats())
        return replace(stats, interfaces=self._source.stats(), reloads=dict(self._reloads))

    async def run(self, server: MetricsServer | None, seconds: int | None) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_fault)
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, self._stop)
        loop.add_signal_handler(signal.SIGHUP, self._reload)
        if seconds is not None:
            loop.call_later(seconds, self._stop)
        self._source.check()
        self._assembly.open()
        self._tend_state()
        metrics = MetricsWithLists(self.stats, self._assembly.lists)
        with server.serving(metrics, self._is_healthy) if server else nullcontext():
            if server:
                log.info("metrics at http://%s/metrics", server.endpoint)
            self._notifier.ready(f"Watching with the model {self._model_title()}")
            while not self._stopping:
                await self._tick_for_a_while()
                self._source.check()
                self._tend_state()
            await self._shut_down()

    async def _tick_for_a_while(self) -> None:
        for _ in range(TICKS_PER_CHECK):
            await asyncio.sleep(TICK_SECONDS)
            self._source.tick()
            self._last_tick = time.monotonic()
            self._notifier.made_progress()

    def _tend_state(self) -> None:
        self._assembly.follow_state()
        links = [(one.up, one.packets > 0) for one in self._source.interfaces]
        if time.monotonic() >= self._health_due or links != self._links:
            self._health_due, self._links = time.monotonic() + HEALTH_SECONDS, links
            self._assembly.note_health(self.stats())

    def _reload(self) -> None:
        if self._stopping:
            return
        self._notifier.reloading()
        self._router.reopen()
        try:
            self._config = reload(self._config, self._configure(), self._source, self._assembly)
        except NidsdError as error:
            result, status = "refused", f"reload refused, and the old settings stay: {error}"
        else:
            result, status = "applied", f"reloaded; the model is {self._model_title()}"
        self._reloads[result] += 1
        log.log(logging.INFO if result == "applied" else logging.ERROR, "%s", status)
        self._notifier.ready(status.partition("\n")[0])

    async def _shut_down(self) -> None:
        self._notifier.stopping()
        if self._fault:
            raise self._fault
        await asyncio.sleep(LAG / 1e6)  # for the kernel to hand over its last blocks
        self._source.close()
        self._router.wait_when_full()
        self._pipeline.finish(stopped_at=wall_clock())

    def _model_title(self) -> str:
        model = self._pipeline.stats().model
        return str(model.name) if model else NO_MODEL

    def _stop(self) -> None:
        self._stopping = True

    def _on_fault(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """A daemon that went on after a fault in a callback would be blind, and look well."""
        self._fault = context.get("exception") or RuntimeError(context["message"])
        self._stop()

    def _is_healthy(self) -> bool:
        return time.monotonic() - self._last_tick < STUCK_SECONDS and self._router.is_healthy()
