"""One interface or pattern, followed by name through flaps, deletion and being made again."""

import asyncio
import logging
from collections.abc import Callable

from nidsd.daemon.capture.live import device
from nidsd.daemon.capture.live.packet_socket import PacketSocket
from nidsd.daemon.capture.live.scapy_socket import ScapySocket
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.config.schema import Config
from nidsd.features.errors import NidsdError
from nidsd.features.meter import MAX_FRAMES
from nidsd.features.packets.batches import Frames

log = logging.getLogger(__name__)

Source = PacketSocket | ScapySocket


class Interface:
    """An entry of `iface`. It calls `on_ready` when it has frames, and `drain` delivers them."""

    def __init__(
        self,
        name: str,
        names: InterfaceNames,
        config: Config,
        deliver: Callable[[Frames], None],
        on_ready: Callable[[], None],
    ) -> None:
        self.name = name
        self.up = False
        self.packets = self.ring_drops = self.interface_drops = 0
        self._names = names
        self._config = config
        self._deliver = deliver
        self._on_ready = on_ready
        self._frames = Frames(MAX_FRAMES)
        self._socket: Source | None = None
        self._state = ""

    def drain(self) -> None:
        for _ in self._socket.batches(self._frames) if self._socket else ():
            self.packets += self._frames.count
            self._deliver(self._frames)

    def check(self) -> None:
        """Bring the socket and the counters in line with the device."""
        is_pattern = device.is_pattern(self.name)
        may_open = is_pattern or device.index_of(self.name) is not None
        if self._socket and not self._socket.follow():
            self.close()
        if not self._socket and may_open:
            self._open()
        if self._socket:
            self._count_drops(self._socket)
            self.up = self._socket.is_running()
            down = "no such interface is up; waiting for one" if is_pattern else "the link is down"
            self._say(f"{self.name}: {'capturing' if self.up else down}")
        elif not may_open:
            self._say(f"{device.absence(self.name)}; waiting for it")

    def reconfigure(self, config: Config) -> None:
        if self._socket and config.filter != self._config.filter:
            self._socket.set_filter(config.filter)
        self._config = config

    def close(self) -> None:
        if self._socket:
            self.drain()
            self._count_drops(self._socket)
            asyncio.get_running_loop().remove_reader(self._socket.fileno())
            self._socket.close()
        self._socket, self.up = None, False

    def _open(self) -> None:
        kind = PacketSocket if device.HAS_PACKET_SOCKETS else ScapySocket
        try:
            self._socket = kind(self.name, self._names, self._config)
        except (OSError, NidsdError) as error:
            problem = f"{self.name}: {getattr(error, 'strerror', None) or error}"
            if not self._state:
                raise (error if isinstance(error, NidsdError) else NidsdError(problem)) from None
            self._say(f"{problem}; trying again")
            return
        self._listen(self._socket)

    def _listen(self, source: Source) -> None:
        asyncio.get_running_loop().add_reader(source.fileno(), self._wake, source)

    def _wake(self, source: Source) -> None:
        if source.clear_error():
            self._listen(source)  # libuv stops watching a descriptor that polled as failed
        self._on_ready()

    def _count_drops(self, source: Source) -> None:
        in_ring, at_interface = source.new_drops()
        self.ring_drops += in_ring
        self.interface_drops += at_interface

    def _say(self, state: str) -> None:
        if state != self._state:
            log.log(logging.INFO if self.up else logging.WARNING, "%s", state)
        self._state = state
