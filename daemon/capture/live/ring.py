"""Walks the blocks of a TPACKET_V3 ring. Frames stay in the ring until their block is released."""

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t
from cython.cimports.nidsd.daemon.capture.live import ring
from cython.cimports.nidsd.features.native.primitives import SECOND, Bytes
from cython.cimports.nidsd.features.packets.batches import Frame, Frames

# A packet takes at least 80 bytes, so a block's frames always fit one batch.
BLOCK_SIZE = 128 * 1024


@cython.final
@cython.cclass
class Ring:
    """The reader's place in a ring that the kernel fills."""

    data: Bytes
    block_size: int64_t
    position: int64_t
    link: uint16_t
    interface: uint16_t

    def __init__(self, memory: Bytes, link: int, interface: int) -> None:
        self.data = memory
        self.block_size = BLOCK_SIZE
        self.link = link
        self.interface = interface

    def take(self, frames: Frames) -> bool:
        """Put the next block's frames in the batch, if the kernel has handed that block over."""
        block: cython.pointer[ring.BlockHeader] = self.block()
        if not ring.atomic_load(cython.address(block.status), ring.ACQUIRE) & ring.OWNED_BY_USER:
            return False
        frames.data = self.data
        frames.count = min(block.packets, frames.capacity)
        at: int64_t = self.position + block.first_offset
        index: cython.Py_ssize_t
        for index in range(frames.count):
            header = cython.cast(cython.pointer[ring.PacketHeader], self.address_of(at))
            time: int64_t = cython.cast(int64_t, header.seconds) * SECOND
            time += header.nanoseconds // 1000
            start: int64_t = at + header.frame_offset
            frames.items[index] = Frame(
                time,
                start,
                header.captured,
                header.length,
                self.link,
                self.interface,
                self.interface,
            )
            at += header.next_offset
        return True

    def release(self, frames: Frames) -> None:
        """Give the block that `take` read back to the kernel."""
        frames.give_back()
        ring.atomic_store(cython.address(self.block().status), ring.OWNED_BY_KERNEL, ring.RELEASE)
        self.position = (self.position + self.block_size) % self.data.shape[0]

    @cython.cfunc
    def block(self) -> cython.pointer[ring.BlockHeader]:
        return cython.cast(cython.pointer[ring.BlockHeader], self.address_of(self.position))

    @cython.cfunc
    def address_of(self, at: int64_t) -> cython.pointer[uint8_t]:
        return cython.cast(cython.pointer[uint8_t], cython.address(self.data[at]))
