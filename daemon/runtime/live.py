"""The live driver: its start, its timers, its signals and its end."""

import asyncio
import logging
import secrets
import signal
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import uvloop

from nidsd.daemon.capture.files.stop import SIGNALS
from nidsd.daemon.capture.live import device
from nidsd.daemon.capture.live.source import LAG, LiveSource, wall_clock
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.config.schema import FIXED_AT_START, Config
from nidsd.daemon.monitoring.logs import log_without_waiting
from nidsd.daemon.monitoring.metrics import registry_of
from nidsd.daemon.monitoring.server import MetricsServer
from nidsd.daemon.monitoring.summary import log_summary
from nidsd.daemon.outputs.router import refuse_clashes
from nidsd.daemon.pipeline.pipeline import Listener, Pipeline
from nidsd.daemon.runtime.privileges import drop_privileges
from nidsd.daemon.runtime.systemd import Notifier
from nidsd.features.errors import NidsdError

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
TICKS_PER_CHECK = 5
STUCK_SECONDS = 5


def capture(
    configure: Callable[[], Config], listener: Listener | None = None, seconds: int | None = None
) -> None:
    """`configure` is called again at each reload."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    service = Service(configure, listener)
    with log_without_waiting():
        uvloop.run(service.run(seconds))


class Service:
    def __init__(self, configure: Callable[[], Config], listener: Listener | None) -> None:
        self._configure = configure
        self._config = config = configure()
        device.check_permission(config.iface[0])
        self._server = MetricsServer(config.metrics_endpoint) if config.metrics_endpoint else None
        if config.user:  # before any file is opened, so that a reload can open it again
            drop_privileges(config.user)
        refuse_clashes(config, [config.model])
        names = InterfaceNames()
        self._pipeline = Pipeline(config, names, secrets.randbits(63), listener)
        self._taps = LiveSource(config, names, self._pipeline.meter)
        self._notifier = Notifier()
        self._reloads = Counter(applied=0, refused=0)
        self._began = self._last_tick = time.monotonic()
        self._stopping = False
        self._fault: BaseException | None = None

    async def run(self, seconds: int | None) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_fault)
        for number in SIGNALS:
            loop.add_signal_handler(number, self._stop)
        loop.add_signal_handler(signal.SIGHUP, self._reload)
        if seconds is not None:
            loop.call_later(seconds, self._stop)
        self._taps.check()
        if self._server:
            registry = registry_of(self._pipeline, self._taps.members, self._reloads)
            self._server.start(registry, self._is_healthy)
            log.info("metrics at http://%s/metrics", self._server.endpoint)
        self._notifier.ready(f"Watching with the model {self._pipeline.model_title}")
        while not self._stopping:
            for _ in range(TICKS_PER_CHECK):
                await asyncio.sleep(TICK_SECONDS)
                self._taps.tick()
                self._last_tick = time.monotonic()
                self._notifier.made_progress()
            self._taps.check()
        await self._shut_down()

    def _reload(self) -> None:
        if self._stopping:
            return
        self._notifier.reloading()
        self._pipeline.outputs.reopen()
        try:
            self._apply(self._configure())
        except (NidsdError, ImportError) as error:
            result, status = "refused", f"reload refused, and the old settings stay: {error}"
        else:
            result, status = (
                "applied",
                f"reloaded; the model is {self._pipeline.model_title}",
            )
        self._reloads[result] += 1
        log.log(logging.INFO if result == "applied" else logging.ERROR, "%s", status)
        self._notifier.ready(status.partition("\n")[0])

    def _apply(self, wanted: Config) -> None:
        fixed = {key: getattr(self._config, key) for key in FIXED_AT_START}
        config = wanted.model_copy(update=fixed)
        refuse_clashes(config, [config.model])
        for tap in self._taps.members:
            tap.check_filter(config.filter)
        self._pipeline.reconfigure(config)
        for tap in self._taps.members:
            tap.reconfigure(config)
        self._config = config
        if waiting := [key for key in fixed if getattr(wanted, key) != fixed[key]]:
            log.warning("the change to %s takes a restart", " and ".join(waiting))

    async def _shut_down(self) -> None:
        self._notifier.stopping()
        if self._fault:
            self._pipeline.outputs.close()  # alerts still in the queue
            raise self._fault
        await asyncio.sleep(LAG / 1e6)  # for the kernel to hand over its last blocks
        self._taps.close()
        self._pipeline.outputs.wait_when_full()
        self._pipeline.finish(stopped_at=wall_clock())
        self._pipeline.outputs.close()
        dropped = sum(tap.ring_drops for tap in self._taps.members)
        log_summary(self._pipeline, time.monotonic() - self._began, dropped)

    def _stop(self) -> None:
        self._stopping = True

    def _on_fault(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """A daemon that went on after a fault in a callback would be blind, and look well."""
        self._fault = context.get("exception") or RuntimeError(context["message"])
        self._stop()

    def _is_healthy(self) -> bool:
        return time.monotonic() - self._last_tick < STUCK_SECONDS
