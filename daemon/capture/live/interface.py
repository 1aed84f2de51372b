"""One interface, followed by name through flaps and through being deleted and made again."""

import asyncio
import logging
from collections.abc import Callable

from nidsd.daemon.capture.bpf import kernel_filter
from nidsd.daemon.capture.live import device
from nidsd.daemon.capture.live.packet_socket import LINK_ETHERNET, PacketSocket
from nidsd.daemon.capture.live.scapy_socket import ScapySocket
from nidsd.daemon.config.schema import Config
from nidsd.features.errors import NidsdError
from nidsd.features.meter import MAX_FRAMES
from nidsd.features.packets.batches import Frames

log = logging.getLogger(__name__)

Source = PacketSocket | ScapySocket


class Interface:
    """A named interface. It calls `on_ready` when it has frames, and `drain` delivers them."""

    def __init__(
        self,
        name: str,
        number: int,
        config: Config,
        deliver: Callable[[Frames], None],
        on_ready: Callable[[], None],
    ) -> None:
        self.name = name
        self.up = False
        self.packets = self.ring_drops = self.interface_drops = 0
        self._number = number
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
        index = device.index_of(self.name)
        if self._socket and not self._socket.is_bound_to(index):
            self.close()
        if not self._socket and index is not None:
            self._open()
        if self._socket:
            self._count_drops(self._socket)
            self.up = self._socket.is_running()
            self._say(f"{self.name}: {'capturing' if self.up else 'the link is down'}")
        elif index is None:
            self._say(f"{device.absence(self.name)}; waiting for it")

    def check_filter(self, expression: str | None) -> None:
        kernel_filter(expression, self._socket.link if self._socket else LINK_ETHERNET, 1)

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
        config, kind = self._config, PacketSocket if device.HAS_PACKET_SOCKETS else ScapySocket
        try:
            self._socket = kind(self.name, self._number, config.filter, config.ring_mib << 20)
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
