"""The live driver: its start, its timers, its signals and its end."""

import asyncio
import logging
import secrets
import time
from typing import Any

import uvloop

from nidsd.daemon.capture import device
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.capture.taps import LAG, Taps, wall_clock
from nidsd.daemon.config import Config
from nidsd.daemon.outputs.metrics import registry_of
from nidsd.daemon.outputs.outputs import refuse_clashes
from nidsd.daemon.outputs.server import MetricsServer
from nidsd.daemon.outputs.summary import log_summary
from nidsd.daemon.pipeline import Listener, Pipeline
from nidsd.daemon.stop import SIGNALS
from nidsd.models.store import load_model

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
TICKS_PER_CHECK = 5
STUCK_SECONDS = 5


def capture(config: Config, listener: Listener | None = None, seconds: int | None = None) -> None:
    uvloop.run(Service(config, listener).run(seconds))


class Service:
    def __init__(self, config: Config, listener: Listener | None) -> None:
        device.check_permission(config.iface[0])
        model = load_model(config.model)
        refuse_clashes(config, [config.model])
        self._server = MetricsServer(config.metrics_endpoint) if config.metrics_endpoint else None
        names = InterfaceNames()
        self._pipeline = Pipeline(config, model, names, secrets.randbits(63), listener)
        self._taps = Taps(config, names, self._pipeline.meter)
        self._began = self._last_tick = time.monotonic()
        self._stopping = False
        self._fault: BaseException | None = None

    async def run(self, seconds: int | None) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_fault)
        for number in SIGNALS:
            loop.add_signal_handler(number, self._stop)
        if seconds is not None:
            loop.call_later(seconds, self._stop)
        self._taps.check()
        if self._server:
            self._server.start(registry_of(self._pipeline, self._taps.members), self._is_healthy)
            log.info("metrics at http://%s/metrics", self._server.endpoint)
        while not self._stopping:
            for _ in range(TICKS_PER_CHECK):
                await asyncio.sleep(TICK_SECONDS)
                self._taps.tick()
                self._last_tick = time.monotonic()
            self._taps.check()
        await self._shut_down()

    async def _shut_down(self) -> None:
        if self._fault:
            raise self._fault
        await asyncio.sleep(LAG / 1e6)  # for the kernel to hand over its last blocks
        self._taps.close()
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
