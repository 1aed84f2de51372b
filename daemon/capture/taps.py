"""All the interfaces of a live capture, as one stream in time order."""

import time
from functools import partial

from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.capture.packet_socket import RETIRE_TIMEOUT_MS
from nidsd.daemon.capture.tap import Tap
from nidsd.daemon.config import Config
from nidsd.features.meter import END_OF_TIME, MAX_FRAMES, FlowMeter
from nidsd.features.packets.batches import Frames
from nidsd.features.packets.merge import Lane

# The kernel may hold a packet for two timeouts. Only after that is a moment known to be complete.
LAG = 3 * RETIRE_TIMEOUT_MS * 1000
MAX_HELD = 131_072  # packets of one interface waiting for the others; past it, they go unordered


def wall_clock() -> int:
    return time.time_ns() // 1000


class Taps:
    def __init__(self, config: Config, names: InterfaceNames, meter: FlowMeter) -> None:
        self.members: list[Tap] = []
        self._meter = meter
        self._lanes: list[Lane] = []
        self._complete_until = 0
        meter.duplicates.expected = len(config.iface) > 1
        for name in config.iface:
            deliver = meter.feed
            if len(config.iface) > 1:
                self._lanes.append(Lane(2 * MAX_HELD + MAX_FRAMES, awaited=False))
                deliver = partial(self._hold, self._lanes[-1])
            self.members.append(Tap(name, names.number_of(name), config, deliver, self.drain))

    def drain(self) -> None:
        previous, self._complete_until = self._complete_until, wall_clock() - LAG
        if self._complete_until < previous:  # the clock was set back: the held packets are due
            self._meter.merge(self._lanes, END_OF_TIME)
        for tap in self.members:
            tap.drain()
        self._meter.merge(self._lanes, self._complete_until)

    def tick(self) -> None:
        """Let time pass, even on a quiet link."""
        self.drain()
        self._meter.tick(self._complete_until)

    def check(self) -> None:
        for tap in self.members:
            tap.check()

    def close(self) -> None:
        for tap in self.members:
            tap.close()
        self._meter.merge(self._lanes, END_OF_TIME)

    def _hold(self, lane: Lane, frames: Frames) -> None:
        if len(lane) > MAX_HELD:
            self._meter.merge(self._lanes, END_OF_TIME)
        self._meter.feed_lane(frames, lane)
