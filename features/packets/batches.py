"""The batches that pass between the first stages. They are filled again and again."""

from collections.abc import Sequence
from typing import NamedTuple

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets.batches import Frame, Packet


class Captured(NamedTuple):
    """A frame as a Python object."""

    time: int
    data: bytes
    length: int
    link: int
    interface: int = 0


@cython.final
@cython.cclass
class Frames:
    """A batch of frames in a borrowed buffer. Valid until their source is read again."""

    def __init__(self, capacity: int) -> None:
        self.block = Block(capacity * cython.sizeof(Frame))
        self.items = cython.cast(cython.pointer[Frame], self.block.start)
        self.data = b""
        self.several_taps = False
        self.capacity = capacity
        self.count = 0

    def fill(self, frames: Sequence[Captured]) -> None:
        if len(frames) > self.capacity:
            raise ValueError(f"{len(frames)} frames do not fit a batch of {self.capacity}")
        self.data = b"".join([frame.data for frame in frames])
        self.count = len(frames)
        offset = 0
        for index, (time, data, length, link, interface) in enumerate(frames):
            self.items[index] = Frame(time, offset, len(data), length, link, interface, interface)
            offset += len(data)

    def times(self, count: int) -> list[int]:
        """The times of the first frames."""
        return [self.items[index].time for index in range(min(count, self.count))]

    def give_back(self) -> None:
        """Let go of the buffer, so that its owner can close it."""
        self.data = b""
        self.count = 0


@cython.final
@cython.cclass
class Packets:
    """A batch of decoded headers, which no longer refer to the frames' buffer."""

    def __init__(self, capacity: int) -> None:
        self.block = Block(capacity * cython.sizeof(Packet))
        self.items = cython.cast(cython.pointer[Packet], self.block.start)
        self.capacity = capacity
        self.count = 0

    def grow(self) -> cython.int:
        """Double the capacity. The packets move."""
        larger: Block = Block(2 * self.capacity * cython.sizeof(Packet))
        memcpy(larger.start, self.items, self.count * cython.sizeof(Packet))
        self.block, self.items = larger, cython.cast(cython.pointer[Packet], larger.start)
        self.capacity *= 2
        return 0
