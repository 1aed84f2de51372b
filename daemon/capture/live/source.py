"""All the interfaces of a live capture, as one stream in time order."""

from functools import partial

from nidsd.daemon.capture.live.interface import Interface
from nidsd.daemon.capture.live.packet_socket import RETIRE_TIMEOUT_MS, check_filter
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.clock import uptime, wall_clock
from nidsd.daemon.config.schema import Config
from nidsd.daemon.pipeline.stats import InterfaceStats
from nidsd.features.meter import MAX_FRAMES, FlowMeter
from nidsd.features.packets.batches import Frames
from nidsd.features.packets.merge import MergeQueue
from nidsd.features.units import END_OF_TIME

# The kernel may hold a packet for two timeouts. Only after that is a moment known to be complete.
LAG = 3 * RETIRE_TIMEOUT_MS * 1000
MAX_HELD = 131_072  # packets of one interface waiting for the others; past it, they go unordered


class LiveSource:
    """The interfaces of a live capture, feeding one meter."""

    def __init__(self, config: Config, names: InterfaceNames, meter: FlowMeter) -> None:
        self.interfaces: list[Interface] = []
        self._meter, self._reads_names = meter, config.names
        self._queues: list[MergeQueue] = []
        self._complete_until, self._ticked_at = 0, uptime()
        meter.duplicates.expected = len(config.iface) > 1
        for name in config.iface:
            deliver = meter.feed
            if len(config.iface) > 1:
                self._queues.append(MergeQueue(2 * MAX_HELD + MAX_FRAMES, awaited=False))
                deliver = partial(self._hold, self._queues[-1])
            names.number_of(name)  # while there is room for it
            self.interfaces.append(Interface(name, names, config, deliver, self.drain))
        self.check_filter(config.filter)  # even if no interface is there yet

    def drain(self) -> None:
        self._meter.clock.longest_silence = max(uptime() - self._ticked_at, 1)
        previous, self._complete_until = self._complete_until, wall_clock() - LAG
        if self._complete_until < previous:  # the clock was set back: the held packets are due
            self._meter.merge(self._queues, END_OF_TIME)
        for interface in self.interfaces:
            interface.drain()
        self._meter.merge(self._queues, self._complete_until)

    def tick(self) -> None:
        """Let time pass, even on a quiet link."""
        self.drain()
        self._meter.tick(self._complete_until)
        self._ticked_at = uptime()

    def check(self) -> None:
        for interface in self.interfaces:
            interface.check()

    def check_filter(self, expression: str | None) -> None:
        for interface in self.interfaces:
            check_filter(interface.name, expression, reads_names=self._reads_names)

    def reconfigure(self, config: Config) -> None:
        for interface in self.interfaces:
            interface.reconfigure(config)

    def stats(self) -> dict[str, InterfaceStats]:
        return {
            one.name: InterfaceStats(one.up, one.packets, one.ring_drops, one.interface_drops)
            for one in self.interfaces
        }

    def close(self) -> None:
        for interface in self.interfaces:
            interface.close()
        self._meter.merge(self._queues, END_OF_TIME)

    def _hold(self, queue: MergeQueue, frames: Frames) -> None:
        if len(queue) > MAX_HELD:
            self._meter.merge(self._queues, END_OF_TIME)
        self._meter.feed_queue(frames, queue)
