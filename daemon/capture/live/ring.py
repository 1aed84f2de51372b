"""Walks the blocks of a TPACKET_V3 ring. Frames stay in the ring until their block is released.

The kernel takes a frame's outer VLAN tag off. It is put back here, as libpcap does, so that a
frame is the same live as in a file.
"""

from collections.abc import Callable

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t
from cython.cimports.nidsd.daemon.capture.bpf import Program
from cython.cimports.nidsd.daemon.capture.live import ring
from cython.cimports.nidsd.features.native.primitives import SECOND, WritableBytes
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Frame, Frames, tap_of

# A packet takes at least 80 bytes, so a block's frames always fit one batch.
BLOCK_SIZE = 128 * 1024
HEADROOM = 4  # for the kernel to leave before each frame

ADDRESSES = cython.declare(cython.int, 12)
TAG = cython.declare(cython.int, HEADROOM)
ETHERNET_HEADER = cython.declare(cython.int, 14)


@cython.final
@cython.cclass
class Ring:
    """The reader's place in a ring that the kernel fills.

    It runs `program` on the frames that the kernel's filter cannot judge: see kernel_filter.py.
    """

    program = cython.declare(Program, visibility="public")
    judges_tagged = cython.declare(cython.bint, visibility="public")
    data: WritableBytes
    block_size: int64_t
    position: int64_t
    link: uint16_t
    interface: uint16_t
    number_of: Callable[[int], int] | None

    def __init__(
        self,
        memory: WritableBytes,
        link: int,
        interface: int,
        number_of: Callable[[int], int] | None = None,
    ) -> None:
        """A ring that several devices share has `number_of`, from an index to its name's number."""
        self.data = memory
        self.block_size = BLOCK_SIZE
        self.link = link
        self.interface = interface
        self.number_of = number_of

    def take(self, frames: Frames) -> bool:
        """Put the next block's frames in the batch, if the kernel has handed that block over."""
        block: cython.pointer[ring.BlockHeader] = self.block()
        if not ring.atomic_load(cython.address(block.status), ring.ACQUIRE) & ring.OWNED_BY_USER:
            return False
        frames.data = self.data
        frames.count = 0
        frames.several_taps = self.number_of is not None
        at: int64_t = self.position + block.first_offset
        _index: cython.Py_ssize_t
        for _index in range(min(block.packets, frames.capacity)):
            header = cython.cast(cython.pointer[ring.PacketHeader], self.address_of(at))
            frames.count += self.read(header, at, frames.items + frames.count)
            at += header.next_offset
        return True

    def release(self, frames: Frames) -> None:
        """Give the block that `take` read back to the kernel."""
        frames.give_back()
        ring.atomic_store(cython.address(self.block().status), ring.OWNED_BY_KERNEL, ring.RELEASE)
        self.position = (self.position + self.block_size) % self.data.shape[0]

    @cython.cfunc
    @cython.inline
    def read(
        self, header: cython.pointer[ring.PacketHeader], at: int64_t, frame: cython.pointer[Frame]
    ) -> cython.bint:
        """False if the filter leaves the frame out."""
        time: int64_t = cython.cast(int64_t, header.seconds) * SECOND + header.nanoseconds // 1000
        start: int64_t = at + header.frame_offset
        tap: uint16_t = tap_of(self.interface, header.device, header.packet_type)
        frame[0] = Frame(
            time, start, header.captured, header.length, self.link, self.interface, tap
        )
        if self.number_of is not None:
            frame.interface = self.number_of(header.device)
            if header.hardware not in (ring.HARDWARE_ETHERNET, ring.HARDWARE_LOOPBACK):
                return self.read_unframed(header, frame)
        if header.status & ring.HAS_TAG and self.link == wire.LINK_ETHERNET:
            self.restore_tag(header, frame)
            return not self.judges_tagged or self.matches(frame)
        return True

    @cython.cfunc
    def restore_tag(
        self, header: cython.pointer[ring.PacketHeader], frame: cython.pointer[Frame]
    ) -> cython.void:
        if frame.captured < ADDRESSES:
            return
        move_start(frame, -TAG)
        at: int64_t
        for at in range(frame.offset, frame.offset + ADDRESSES):
            self.data[at] = self.data[at + TAG]
        has_type: cython.bint = header.status & ring.HAS_TAG_TYPE != 0
        self.put_u16(frame.offset + ADDRESSES, header.tag_type if has_type else wire.ETHER_VLAN)
        self.put_u16(frame.offset + ADDRESSES + 2, header.tag)

    @cython.cfunc
    def read_unframed(
        self, header: cython.pointer[ring.PacketHeader], frame: cython.pointer[Frame]
    ) -> cython.bint:
        """As of a VPN or PPP. It gets an Ethernet header, so that one filter fits all devices."""
        own_header: int64_t = max(header.network_offset - header.frame_offset, 0)
        protocol: uint16_t = header.protocol[0] << 8 | header.protocol[1]
        move_start(frame, min(own_header, frame.captured) - ETHERNET_HEADER)
        at: int64_t
        for at in range(frame.offset, frame.offset + ADDRESSES):
            self.data[at] = 0
        self.put_u16(frame.offset + ADDRESSES, protocol)
        matches: cython.bint = self.matches(frame)
        if protocol in (wire.ETHER_IPV4, wire.ETHER_IPV6):
            move_start(frame, ETHERNET_HEADER)
            frame.link = wire.LINK_RAW
        return matches

    @cython.cfunc
    def matches(self, frame: cython.pointer[Frame]) -> cython.bint:
        if self.program is None:
            return True
        return self.program.accepts(self.address_of(frame.offset), frame.length, frame.captured)

    @cython.cfunc
    def put_u16(self, at: int64_t, value: uint32_t) -> cython.void:
        self.data[at] = value >> 8 & 0xFF
        self.data[at + 1] = value & 0xFF

    @cython.cfunc
    def block(self) -> cython.pointer[ring.BlockHeader]:
        return cython.cast(cython.pointer[ring.BlockHeader], self.address_of(self.position))

    @cython.cfunc
    def address_of(self, at: int64_t) -> cython.pointer[uint8_t]:
        return cython.cast(cython.pointer[uint8_t], cython.address(self.data[at]))


@cython.cfunc
def move_start(frame: cython.pointer[Frame], by: int64_t) -> cython.void:
    frame.offset += by
    frame.captured -= by
    frame.length -= by
