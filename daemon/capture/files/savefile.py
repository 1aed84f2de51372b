"""Finds the frames in the bytes of a pcap or pcapng file. It does no reading itself.

`scan` takes whole records only, so a file can be cut into buffers anywhere. It stops where
another file begins, as in the output of `cat`.
"""

import struct
from collections.abc import Callable

import cython
from cython.cimports.libc.stdint import int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from cython.cimports.nidsd.features.native.primitives import SECOND, Bytes, be32, le32, prefetch_all
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import NO_TIME, Frame, Frames

from nidsd.daemon.capture.names import MAX_NAMES

MAX_RECORD = 16 * 1024 * 1024  # of a pcap record or a pcapng block
MAX_INTERFACES = 16_384  # in a pcapng section
MAGIC_SIZE = 4
SLL, SLL2 = wire.LINK_SLL, wire.LINK_SLL2  # the link types of `tcpdump -i any`

RECORD_LIMIT = cython.declare(int64_t, MAX_RECORD)
LAST_SECOND = cython.declare(int64_t, 1 << 36)  # in the year 4147; later stamps are no time

# Magic number: bytes in a record's header, and whether its times are in nanoseconds.
PCAP_VARIANTS = {0xA1B2C3D4: (16, False), 0xA1B23C4D: (16, True), 0xA1B2CD34: (24, False)}
PCAP_MAGICS = {
    **{number.to_bytes(4, "big"): (number, True) for number in PCAP_VARIANTS},
    **{number.to_bytes(4, "little"): (number, False) for number in PCAP_VARIANTS},
}
PCAP_HEADER = cython.declare(cython.int, 24)

PCAPNG_MAGIC = b"\n\r\r\n"
SECTION_BLOCK = cython.declare(uint32_t, 0x0A0D0D0A)
INTERFACE_BLOCK = cython.declare(uint32_t, 1)
OBSOLETE_PACKET_BLOCK = cython.declare(uint32_t, 2)
SIMPLE_PACKET_BLOCK = cython.declare(uint32_t, 3)
ENHANCED_PACKET_BLOCK = cython.declare(uint32_t, 6)
BYTE_ORDER_MAGIC = 0x1A2B3C4D
NAMESAKE_TAPS = 2 * MAX_NAMES  # the first for interfaces that repeat a name: above any name's
OPTION_NAME, OPTION_RESOLUTION, OPTION_OFFSET = 2, 9, 14


class FormatError(Exception):
    """The bytes are not what the format allows."""


class LimitError(FormatError):
    """The file may be sound, but it holds more than is read."""


@cython.cclass
class Scanner:
    """What the two formats share: the loop over records, and numbers in either byte order."""

    data: Bytes
    big_endian: cython.bint
    links = cython.declare(set, visibility="readonly")  # the link types declared so far
    at_next_file = cython.declare(cython.bint, visibility="readonly")  # which needs its own scanner

    def scan(self, data: Bytes, start: int64_t, end: int64_t, frames: Frames) -> int:
        """Put the frames of data[start:end] in the batch. Returns where the next record starts.

        After a FormatError, the batch has the frames before the fault.
        """
        self.data = frames.data = data
        frames.count = 0
        size: int64_t = 1
        while size and frames.count < frames.capacity:
            size = self.record(start, end - start, frames)
            start += size
        return start

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def record(self, at: int64_t, available: int64_t, frames: Frames) -> int64_t:
        """Take one record or more, and return their size; or 0 if the first is not whole."""
        raise NotImplementedError

    @cython.cfunc
    @cython.final
    def begins_file(self, at: int64_t) -> cython.bint:
        """Ask only of an unlikely record: in pcap, a magic number alone could be a time."""
        magic = bytes(self.data[at : at + MAGIC_SIZE])
        self.at_next_file = magic in PCAP_MAGICS or magic == PCAPNG_MAGIC
        return self.at_next_file

    @cython.cfunc
    @cython.final
    @cython.inline
    @cython.exceptval(-1, check=False)
    def u16(self, at: int64_t) -> int64_t:
        if self.big_endian:
            return self.data[at] << 8 | self.data[at + 1]
        return self.data[at + 1] << 8 | self.data[at]

    @cython.cfunc
    @cython.final
    @cython.inline
    @cython.exceptval(-1, check=False)
    def u32(self, at: int64_t) -> int64_t:
        # Indexing the last byte has Cython check the whole field.
        field = cython.cast(cython.pointer[uint8_t], cython.address(self.data[at + 3])) - 3
        return be32(field) if self.big_endian else le32(field)


@cython.final
@cython.cclass
class PcapScanner(Scanner):
    """The scanner of classic pcap."""

    header_size: cython.int
    nanoseconds: cython.bint
    link: cython.int
    interface: uint16_t

    def __init__(self, magic: int, big_endian: bool, interface: int) -> None:
        self.header_size, self.nanoseconds = PCAP_VARIANTS[magic]
        self.big_endian = big_endian
        self.interface = interface
        self.links = set()
        self.link = -1

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def record(self, at: int64_t, available: int64_t, frames: Frames) -> int64_t:
        if self.link < 0:
            return self.file_header(at, available, frames)
        run: int64_t = self.usual_records(at, available, frames)
        if run:
            return run
        if available < self.header_size:
            return 0
        captured: int64_t = self.u32(at + 8)
        size: int64_t = self.header_size + captured
        length: int64_t = self.u32(at + 12)
        if (size > RECORD_LIMIT or not length) and self.begins_file(at):
            return 0
        if size > RECORD_LIMIT:
            raise FormatError(f"a record claims {size:,} bytes; the limit is {MAX_RECORD:,}")
        if available < size:
            return 0
        fraction: uint32_t = self.u32(at + 4)
        time: int64_t = self.u32(at) * SECOND + (fraction // 1000 if self.nanoseconds else fraction)
        frames.items[frames.count] = Frame(
            time, at + self.header_size, captured, length, self.link, self.interface, self.interface
        )
        frames.count += 1
        return size

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def usual_records(self, at: int64_t, available: int64_t, frames: Frames) -> int64_t:
        """Take a run of whole, sound, little-endian records, and return its size."""
        if self.big_endian or available <= 0:
            return 0
        last = cython.cast(cython.pointer[uint8_t], cython.address(self.data[at + available - 1]))
        start: cython.pointer[uint8_t] = last - (available - 1)
        header: int64_t = self.header_size
        frame: Frame = Frame(0, 0, 0, 0, self.link, self.interface, self.interface)
        count: cython.Py_ssize_t = frames.count
        taken: int64_t = 0
        fetched: int64_t = 0
        while count < frames.capacity and taken + header <= available:
            head: cython.pointer[uint8_t] = start + taken
            fetched = min(max(fetched, taken), taken + 4096)
            prefetch_all(start + fetched, 512)
            fetched += 512
            frame.captured, frame.length = le32(head + 8), le32(head + 12)
            if not frame.length or frame.captured > min(available - taken, RECORD_LIMIT) - header:
                break
            fraction: uint32_t = le32(head + 4) // 1000 if self.nanoseconds else le32(head + 4)
            frame.time = cython.cast(int64_t, le32(head)) * SECOND + fraction
            frame.offset = at + taken + header
            frames.items[count] = frame
            count += 1
            taken += header + cython.cast(int64_t, frame.captured)
        frames.count = count
        return taken

    @cython.cfunc
    def file_header(self, at: int64_t, available: int64_t, frames: Frames) -> int64_t:
        if available < PCAP_HEADER:
            return 0
        self.link = self.u32(at + 20) & 0xFFFF  # the upper bits describe a frame check sequence
        self.links.add(self.link)
        frames.several_taps |= self.link in (SLL, SLL2)
        return PCAP_HEADER


@cython.final
@cython.cclass
class Interface:
    """What a pcapng file says of one of its interfaces."""

    link: uint16_t
    number: uint16_t
    tap: uint16_t
    snap_length: int64_t
    ticks_per_second: uint64_t
    offset_seconds: int64_t

    @cython.cfunc
    def microseconds(self, ticks: uint64_t) -> int64_t:
        seconds: uint64_t = ticks // self.ticks_per_second
        fraction: uint64_t = ticks % self.ticks_per_second
        if seconds >> 40 or not -LAST_SECOND < self.offset_seconds < LAST_SECOND:
            return NO_TIME
        since_1970: int64_t = seconds + self.offset_seconds
        if not 0 <= since_1970 < LAST_SECOND:
            return NO_TIME
        if self.ticks_per_second >> 44:  # the product below would overflow
            return since_1970 * SECOND + fraction // (self.ticks_per_second // SECOND)
        return since_1970 * SECOND + fraction * SECOND // self.ticks_per_second


@cython.final
@cython.cclass
class PcapngScanner(Scanner):
    """The scanner of pcapng."""

    interfaces: list[Interface]
    numbers: set[int]  # of their names
    number_of: Callable[[str], int]

    def __init__(self, number_of: Callable[[str], int]) -> None:
        self.number_of = number_of
        self.interfaces, self.numbers = [], set()
        self.links = set()

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def record(self, at: int64_t, available: int64_t, frames: Frames) -> int64_t:
        if available < 12:
            return 0
        kind: int64_t = self.u32(at)
        if kind == SECTION_BLOCK:
            self.section(at)
        elif kind >> 16 and self.begins_file(at):
            return 0
        size: int64_t = self.u32(at + 4)
        if size > RECORD_LIMIT:
            raise FormatError(f"a block claims {size:,} bytes; the limit is {MAX_RECORD:,}")
        if size < 12 or size % 4:
            raise FormatError(f"a block has the impossible length {size}")
        if available < size:
            return 0
        if self.u32(at + size - 4) != size:
            raise FormatError("a block's two length fields disagree")
        if kind == ENHANCED_PACKET_BLOCK or kind == OBSOLETE_PACKET_BLOCK:  # noqa: SIM109
            frames.items[frames.count] = self.timed_packet(at, size, kind)
            frames.count += 1
        elif kind == SIMPLE_PACKET_BLOCK:
            frames.items[frames.count] = self.simple_packet(at, size)
            frames.count += 1
        elif kind == INTERFACE_BLOCK:
            self.add_interface(bytes(self.data[at + 8 : at + size - 4]))
            frames.several_taps |= len(self.interfaces) > 1 or bool(self.links & {SLL, SLL2})
        return size

    @cython.cfunc
    def section(self, at: int64_t) -> cython.void:
        self.interfaces, self.numbers = [], set()
        if self.u32(at + 8) != BYTE_ORDER_MAGIC:
            self.big_endian = not self.big_endian
        if self.u32(at + 8) != BYTE_ORDER_MAGIC:
            raise FormatError("a section has no byte-order mark")

    @cython.cfunc
    def timed_packet(self, at: int64_t, size: int64_t, kind: int64_t) -> Frame:
        if size < 32 or self.u32(at + 20) > size - 32:
            raise FormatError("a packet is longer than its block")
        index: int64_t = self.u32(at + 8) if kind == ENHANCED_PACKET_BLOCK else self.u16(at + 8)
        source: Interface = self.interface(index)
        ticks: uint64_t = cython.cast(uint64_t, self.u32(at + 12)) << 32 | self.u32(at + 16)
        time: int64_t = source.microseconds(ticks)
        captured: int64_t = self.u32(at + 20)
        length: int64_t = self.u32(at + 24)
        return Frame(time, at + 28, captured, length, source.link, source.number, source.tap)

    @cython.cfunc
    def simple_packet(self, at: int64_t, size: int64_t) -> Frame:
        if size < 16:
            raise FormatError("a packet is longer than its block")
        source: Interface = self.interface(0)
        length: int64_t = self.u32(at + 8)
        captured: int64_t = min(length, size - 16, source.snap_length)
        return Frame(NO_TIME, at + 12, captured, length, source.link, source.number, source.tap)

    @cython.cfunc
    def interface(self, index: int64_t) -> Interface:
        if index >= len(self.interfaces):
            raise FormatError(f"a packet is from interface {index}, which the file never declared")
        return self.interfaces[index]

    def add_interface(self, body: bytes) -> None:
        if len(self.interfaces) == MAX_INTERFACES:
            raise LimitError(f"a section has more than {MAX_INTERFACES:,} interfaces, the limit")
        order = ">" if self.big_endian else "<"
        added: Interface = Interface()
        try:
            added.link, snap_length = struct.unpack_from(order + "HxxI", body)
            options = read_options(body, 8, order)
            (resolution,) = struct.unpack("B", options.get(OPTION_RESOLUTION, b"\x06"))
            offset = options.get(OPTION_OFFSET, bytes(8))
            (added.offset_seconds,) = struct.unpack(order + "q", offset)
            added.ticks_per_second = 1 << (resolution - 128) if resolution > 127 else 10**resolution
        except (struct.error, OverflowError):
            raise FormatError("an interface's description is damaged") from None
        added.snap_length = snap_length or MAX_RECORD
        name = options.get(OPTION_NAME, b"").rstrip(b"\0").decode(errors="replace")
        added.number = self.number_of(name)
        is_namesake = added.number in self.numbers  # `mergecap` names none
        added.tap = NAMESAKE_TAPS + len(self.interfaces) if is_namesake else added.number
        self.numbers.add(added.number)
        self.interfaces.append(added)
        self.links.add(added.link)


def read_options(body: bytes, at: int, order: str) -> dict[int, bytes]:
    options = {}
    while at < len(body):
        code, size = struct.unpack_from(order + "HH", body, at)
        if not code:
            break
        options[code] = body[at + 4 : at + 4 + size]
        at += 4 + (size + 3) // 4 * 4
    return options


def scanner_for(magic: bytes, number_of: Callable[[str], int]) -> Scanner:
    """The scanner for a file that starts with these bytes. `number_of` numbers interface names."""
    if magic == PCAPNG_MAGIC:
        return PcapngScanner(number_of)
    if magic in PCAP_MAGICS:
        return PcapScanner(*PCAP_MAGICS[magic], number_of(""))
    raise FormatError("not a pcap or pcapng capture")
