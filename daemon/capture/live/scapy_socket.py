"""Capture through scapy, where there is no AF_PACKET. It is slow, and cannot count its drops."""

import socket
import time
from collections.abc import Iterator

from nidsd.daemon.capture.live import device
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.config.schema import Config
from nidsd.features.errors import NidsdError
from nidsd.features.meter import MAX_FRAMES
from nidsd.features.packets.batches import Captured, Frames


class ScapySocket:
    """A scapy listener, with the methods of a PacketSocket."""

    def __init__(self, name: str, names: InterfaceNames, config: Config) -> None:
        if device.is_pattern(name):
            raise NidsdError(f"{name}: any and patterns need Linux; name each interface")
        self.index = socket.if_nametoindex(name)
        self.link = 1
        self._name, self._number = name, names.number_of(name)
        self._failed = False
        self._listen(config.filter)

    def fileno(self) -> int:
        return self._listener.fileno()

    def batches(self, frames: Frames) -> Iterator[None]:
        from scapy.config import conf

        found: list[Captured] = []
        try:
            while len(found) < MAX_FRAMES and self._listener.select([self._listener], 0):
                layer, data, stamp = self._listener.recv_raw()
                if not data or not layer:
                    break
                self.link = conf.l2types.layer2num.get(layer, self.link)
                moment = round((stamp or time.time()) * 1e6)
                found.append(Captured(moment, data, len(data), self.link, self._number))
        except OSError:
            self._failed = True
        frames.fill(found)
        yield

    def follow(self) -> bool:
        return device.index_of(self._name) == self.index and not self._failed

    def is_running(self) -> bool:
        return not self._failed

    def new_drops(self) -> tuple[int, int]:
        return 0, 0

    def clear_error(self) -> int:
        return 0

    def set_filter(self, expression: str | None) -> None:
        self._failed = True  # so that it is opened again, with the new filter

    def close(self) -> None:
        self._listener.close()

    def _listen(self, expression: str | None) -> None:
        from scapy.all import Scapy_Exception, conf

        conf.ifaces.reload()
        try:
            self._listener = conf.L2listen(iface=self._name, filter=expression, promisc=True)
        except (Scapy_Exception, ValueError, RuntimeError) as error:
            raise NidsdError(f"{self._name}: {error}") from None
