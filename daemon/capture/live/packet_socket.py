"""A promiscuous AF_PACKET socket with its ring. The numbers are those of packet(7)."""

import ctypes
import mmap
import socket
import struct
from collections.abc import Iterator

from nidsd.daemon.capture.bpf import INSTRUCTION, kernel_filter
from nidsd.daemon.capture.live import device
from nidsd.daemon.capture.live.ring import BLOCK_SIZE, Ring
from nidsd.features.packets.batches import Frames

SOL_PACKET = 263
ADD_MEMBERSHIP, RX_RING, STATISTICS, VERSION, IGNORE_OUTGOING = 1, 5, 6, 10, 23
SO_ATTACH_FILTER = 26
TPACKET_V3 = 2
PROMISCUOUS = 1
ETH_P_ALL = 3
HARDWARE_ETHERNET, HARDWARE_LOOPBACK = 1, 772
LINK_ETHERNET, LINK_RAW = 1, 101

RETIRE_TIMEOUT_MS = 50  # a block that is not full is handed over after this long
SNAP_LENGTH = 384  # all the headers of a packet in two tunnels
NOMINAL_FRAME_SIZE = 2048  # version 3 packs frames tightly, but the kernel still checks this


class PacketSocket:
    """An open socket. Raises OSError if the device is absent or capture is not permitted."""

    def __init__(self, name: str, number: int, expression: str | None, ring_bytes: int) -> None:
        self.index = socket.if_nametoindex(name)
        self._name = name
        self._device_drops = device.receive_drops(name)
        hardware = _hardware_type(name)
        framed = hardware in (HARDWARE_ETHERNET, HARDWARE_LOOPBACK)
        self.link = LINK_ETHERNET if framed else LINK_RAW
        # Protocol 0 receives nothing until the bind, so no packet gets past the filter.
        kind = socket.SOCK_RAW if framed else socket.SOCK_DGRAM
        self._socket = socket.socket(socket.AF_PACKET, kind, 0)
        try:
            self._socket.setsockopt(SOL_PACKET, VERSION, TPACKET_V3)
            self.set_filter(expression)
            if hardware == HARDWARE_LOOPBACK:  # it shows each packet leaving and arriving
                self._socket.setsockopt(SOL_PACKET, IGNORE_OUTGOING, 1)
            membership = struct.pack("iHH8x", self.index, PROMISCUOUS, 0)
            self._socket.setsockopt(SOL_PACKET, ADD_MEMBERSHIP, membership)
            self._blocks = ring_bytes // BLOCK_SIZE
            self._ring = Ring(self._map_ring(), self.link, number)
            self._socket.bind((name, ETH_P_ALL))
        except BaseException:
            self._socket.close()
            raise

    def fileno(self) -> int:
        return self._socket.fileno()

    def is_bound_to(self, index: int | None) -> bool:
        """A deleted device unbinds the socket for good, even if a new one gets its index."""
        return index == self.index and bool(self._socket.getsockname()[0])

    def is_running(self) -> bool:
        return device.is_running(self._name, self.fileno())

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
        before, self._device_drops = self._device_drops, device.receive_drops(self._name)
        return ring, max(self._device_drops - before, 0)

    def clear_error(self) -> int:
        """A link that goes down leaves an error, and the socket polls as ready until it is read."""
        return self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def close(self) -> None:
        del self._ring  # the last reference to the mapping
        self._socket.close()

    def set_filter(self, expression: str | None) -> None:
        program = kernel_filter(expression, self.link, SNAP_LENGTH)
        instructions = ctypes.create_string_buffer(program)
        count = len(program) // INSTRUCTION.size
        description = struct.pack("HP", count, ctypes.addressof(instructions))
        self._socket.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, description)

    def _map_ring(self) -> mmap.mmap:
        size = self._blocks * BLOCK_SIZE
        frames = (NOMINAL_FRAME_SIZE, size // NOMINAL_FRAME_SIZE)
        request = struct.pack("7I", BLOCK_SIZE, self._blocks, *frames, RETIRE_TIMEOUT_MS, 0, 0)
        self._socket.setsockopt(SOL_PACKET, RX_RING, request)
        return mmap.mmap(self._socket.fileno(), size)


def _hardware_type(name: str) -> int:
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as probe:
        probe.bind((name, 0))
        hardware: int = probe.getsockname()[3]
    return hardware
