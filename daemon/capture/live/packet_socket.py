"""An AF_PACKET socket with its ring. The numbers are those of packet(7).

A socket for `any` or a pattern is bound to no device, and its filter chooses among them. So it
has one ring however many devices there are, and devices come and go without a new socket.
"""

import ctypes
import logging
import mmap
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from nidsd.daemon.capture.bpf import compile_filter
from nidsd.daemon.capture.live import device
from nidsd.daemon.capture.live.instructions import HARDWARE_ETHERNET, HARDWARE_LOOPBACK
from nidsd.daemon.capture.live.kernel_filter import MAX_DEVICES, KernelFilter
from nidsd.daemon.capture.live.ring import BLOCK_SIZE, HEADROOM, Ring
from nidsd.daemon.capture.names import MAX_NAMES, InterfaceNames
from nidsd.daemon.config.schema import Config
from nidsd.features.packets.batches import Frames

log = logging.getLogger(__name__)

SOL_PACKET = 263
ADD_MEMBERSHIP, DROP_MEMBERSHIP, RX_RING, STATISTICS = 1, 2, 5, 6
VERSION, RESERVE, IGNORE_OUTGOING = 10, 12, 23
TPACKET_V3 = 2
PROMISCUOUS = 1
ETH_P_ALL = 3
LINK_ETHERNET, LINK_RAW = 1, 101

RETIRE_TIMEOUT_MS = 50  # a block that is not full is handed over after this long
NOMINAL_FRAME_SIZE = 2048  # version 3 packs frames tightly, but the kernel still checks this


class PacketSocket:
    """An open socket. Raises OSError if the device is absent or capture is not permitted."""

    def __init__(self, name: str, names: InterfaceNames, config: Config) -> None:
        self._name, self._names, self._reads_names = name, names, config.names
        self._keeps_whole = config.keep_packets
        self._is_shared = device.is_pattern(name)
        self._devices = {} if self._is_shared else {socket.if_nametoindex(name): name}
        self._left_out = 0
        self._device_drops = device.receive_drops()
        self._number_of = lru_cache(MAX_NAMES)(self._look_up)
        hardware = HARDWARE_ETHERNET if self._is_shared else _hardware_type(name)
        self._link = _link_of(hardware)
        # Protocol 0 receives nothing until the bind, so no packet gets past the filter.
        kind = socket.SOCK_RAW if self._link == LINK_ETHERNET else socket.SOCK_DGRAM
        self._socket = socket.socket(socket.AF_PACKET, kind, 0)
        try:
            self._socket.setsockopt(SOL_PACKET, VERSION, TPACKET_V3)
            self._socket.setsockopt(SOL_PACKET, RESERVE, HEADROOM)
            if hardware == HARDWARE_LOOPBACK:  # it shows each packet leaving and arriving
                self._socket.setsockopt(SOL_PACKET, IGNORE_OUTGOING, 1)
            for index in self._devices:
                self._set_promiscuous(index, ADD_MEMBERSHIP)
            self._blocks = config.ring_bytes // BLOCK_SIZE
            number_of = self._number_of if self._is_shared else None
            self._ring = Ring(self._map_ring(), self._link, names.number_of(name), number_of)
            self.set_filter(config.filter)
            self._bind()
            self.follow()
        except BaseException:
            with suppress(AttributeError):
                del self._ring
            self._socket.close()
            raise

    def fileno(self) -> int:
        return self._socket.fileno()

    def follow(self) -> bool:
        """Catch up with the devices. False if it takes a new socket to do so."""
        if not self._is_shared:
            # A deleted device unbinds the socket for good, even if a new one gets its index.
            is_bound = bool(self._socket.getsockname()[0])
            return is_bound and device.index_of(self._name) in self._devices
        before, found = self._devices, device.matching(self._name)
        self._devices = found if self._name == device.ANY else self._within_bound(found)
        if self._devices != before:
            self._number_of.cache_clear()
        if self._name != device.ANY and self._devices.keys() != before.keys():
            for index in before.keys() ^ self._devices.keys():
                with suppress(OSError):  # it has been deleted
                    change = DROP_MEMBERSHIP if index in before else ADD_MEMBERSHIP
                    self._set_promiscuous(index, change)
            self._attach_filter()
        return True

    def is_running(self) -> bool:
        return any(device.is_running(name, self.fileno()) for name in self._devices.values())

    def batches(self, frames: Frames) -> Iterator[None]:
        """Fill the batch from what the ring holds now and no more, so a flood starves no timer."""
        for _ in range(self._blocks):
            if not self._ring.take(frames):
                return
            yield
            self._ring.release(frames)

    def new_drops(self) -> tuple[int, int]:
        """Packets lost since the last call: to a full ring, and at the interface."""
        ring: int = struct.unpack("III", self._socket.getsockopt(SOL_PACKET, STATISTICS, 12))[1]
        before, now = self._device_drops, device.receive_drops()
        self._device_drops = now
        names = self._devices.values()
        return ring, sum(max(now.get(name, 0) - before.get(name, 0), 0) for name in names)

    def clear_error(self) -> int:
        """A link that goes down leaves an error, and the socket polls as ready until it is read."""
        return self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def close(self) -> None:
        del self._ring  # the last reference to the mapping
        self._socket.close()

    def set_filter(self, expression: str | None) -> None:
        self._filter = KernelFilter(
            expression,
            self._link,
            is_shared=self._is_shared,
            reads_names=self._reads_names,
            keeps_whole=self._keeps_whole,
        )
        self._attach_filter()
        self._ring.program = self._filter.program
        self._ring.judges_tagged = self._filter.names_vlans

    def _attach_filter(self) -> None:
        chooses = self._is_shared and self._name != device.ANY
        self._filter.attach(self._socket, self._devices if chooses else None)

    def _within_bound(self, found: dict[int, str]) -> dict[int, str]:
        left_out = max(len(found) - MAX_DEVICES, 0)
        if left_out > self._left_out:
            log.warning(
                "%s: a pattern takes %d interfaces, so the newest %d are not captured; use any",
                *(self._name, MAX_DEVICES, left_out),
            )
        self._left_out = left_out
        return dict(islice(found.items(), MAX_DEVICES))

    def _look_up(self, index: int) -> int:
        """The number of a device's name, or else of the pattern's."""
        with suppress(OSError):
            name = self._devices.get(index) or socket.if_indextoname(index)
            return self._names.number_of(name, otherwise=self._name)
        return self._names.number_of(self._name)

    def _set_promiscuous(self, index: int, change: int) -> None:
        self._socket.setsockopt(SOL_PACKET, change, struct.pack("iHH8x", index, PROMISCUOUS, 0))

    def _bind(self) -> None:
        if not self._is_shared:
            self._socket.bind((self._name, ETH_P_ALL))
            return
        # Python binds to a name alone, and index 0, which is every device, has none.
        address = struct.pack("H", socket.AF_PACKET) + struct.pack("!H16x", ETH_P_ALL)
        if ctypes.CDLL(None, use_errno=True).bind(self.fileno(), address, len(address)):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def _map_ring(self) -> mmap.mmap:
        size = self._blocks * BLOCK_SIZE
        frames = (NOMINAL_FRAME_SIZE, size // NOMINAL_FRAME_SIZE)
        request = struct.pack("7I", BLOCK_SIZE, self._blocks, *frames, RETIRE_TIMEOUT_MS, 0, 0)
        self._socket.setsockopt(SOL_PACKET, RX_RING, request)
        return mmap.mmap(self._socket.fileno(), size)


def check_filter(name: str, expression: str | None, *, reads_names: bool) -> None:
    """Raise what a socket for this name would. An absent device is taken for Ethernet."""
    if not device.HAS_PACKET_SOCKETS:
        if expression:
            compile_filter(expression, LINK_ETHERNET)
        return
    hardware = HARDWARE_ETHERNET
    with suppress(OSError):
        hardware = _hardware_type(name)
    is_shared = device.is_pattern(name)
    KernelFilter(expression, _link_of(hardware), is_shared=is_shared, reads_names=reads_names)


def _link_of(hardware: int) -> int:
    return LINK_ETHERNET if hardware in (HARDWARE_ETHERNET, HARDWARE_LOOPBACK) else LINK_RAW


def _hardware_type(name: str) -> int:
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as probe:
        probe.bind((name, 0))
        hardware: int = probe.getsockname()[3]
    return hardware
