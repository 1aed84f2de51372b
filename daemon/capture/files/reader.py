"""One capture file, plain or compressed, as batches of frames in flat memory."""

import gzip
import io
import re
from typing import Any, NoReturn

from nidsd.daemon.capture.files.savefile import (
    MAGIC_SIZE,
    MAX_RECORD,
    PCAP_MAGICS,
    PCAPNG_MAGIC,
    FormatError,
    LimitError,
    Scanner,
    scanner_for,
)
from nidsd.daemon.capture.files.stop import Stop
from nidsd.daemon.capture.files.stream import STANDARD_INPUT, StoppedError, Stream
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.features.errors import InputError, NidsdError
from nidsd.features.meter import MAX_FRAMES
from nidsd.features.packets.batches import Frames
from nidsd.features.packets.decode import knows_link

GZIP_MAGIC = b"\x1f\x8b"
ZSTD_SKIPPABLE = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")  # the kind of frame that pzstd puts first
BUFFER_SIZE = 512 * 1024  # stays in the processor's cache between the read and the decoder


class NotACaptureError(InputError):
    """The file is of some other kind."""


class CaptureFile:
    """An open capture. After each `read` that returns true, `frames` holds the next batch."""

    def __init__(self, path: str, names: InterfaceNames, stop: Stop) -> None:
        self.name = file_name(path)
        self.frames = Frames(MAX_FRAMES)
        self.cut_short = False
        self._buffer = memoryview(bytearray(BUFFER_SIZE))
        self._start = self._end = 0
        self._is_used_up = False  # the buffer holds no whole record
        self._fault: FormatError | None = None
        self._names = names
        self._earlier_links: set[int] = set()  # of the files before, if several were joined
        try:
            self.stream = Stream(path, stop)
            self._file = _decompressed(io.BufferedReader(self.stream))
            # With more room, it would wait for a pipe's next bytes before giving those it has.
            while self._end < MAGIC_SIZE and self._refill(io.DEFAULT_BUFFER_SIZE):
                pass
        except Exception as error:
            self._raise_named(error)
        if not self._end:
            raise NotACaptureError(f"{self.name}: the file is empty")
        try:
            self._scanner = self._new_scanner()
        except FormatError as error:
            raise NotACaptureError(f"{self.name}: {error}") from None

    @property
    def links(self) -> set[int]:
        return self._earlier_links | self._scanner.links

    def read(self) -> bool:
        try:
            while self._is_used_up or not self._scan():
                if not self._refill():
                    self.cut_short |= self._start < self._end
                    return False
        except Exception as error:
            self._raise_named(error)
        return True

    def check_links(self) -> None:
        """Refuse a file of which nothing so far can be decoded."""
        if self.links and not any(map(knows_link, self.links)):
            links = ", ".join(map(str, sorted(self.links)))
            raise InputError(f"{self.name}: link type {links} is not supported")

    def close(self) -> None:
        self._file.close()
        self.stream.close()

    def _scan(self) -> bool:
        if self._fault:
            raise self._fault
        try:
            self._start = self._scanner.scan(self._buffer, self._start, self._end, self.frames)
            while self._scanner.at_next_file and not self.frames.count:
                self._earlier_links, self._scanner = self.links, self._new_scanner()
                self._start = self._scanner.scan(self._buffer, self._start, self._end, self.frames)
        except FormatError as fault:
            if not self.frames.count:
                raise
            self._fault = fault  # raised once the frames before it have been used
        has_more = self._fault or self._scanner.at_next_file or self.frames.count == MAX_FRAMES
        self._is_used_up = not has_more
        return self.frames.count > 0

    def _new_scanner(self) -> Scanner:
        magic = bytes(self._buffer[self._start : min(self._start + MAGIC_SIZE, self._end)])
        return scanner_for(magic, self._names.number_of)

    def _refill(self, most: int = MAX_RECORD) -> bool:
        rest = bytes(self._buffer[self._start : self._end])
        if len(rest) == len(self._buffer):
            self._buffer = memoryview(bytearray(min(2 * len(rest), MAX_RECORD)))
        self._buffer[: len(rest)] = rest
        self._start, self._end, self._is_used_up = 0, len(rest), False
        try:
            size: int = self._file.readinto1(self._buffer[self._end : self._end + most])
        except EOFError:
            self.cut_short = True
            return False
        self._end += size
        return size > 0

    def _raise_named(self, error: Exception) -> NoReturn:
        """Each decompressor has an error class of its own."""
        if isinstance(error, StoppedError | NidsdError):
            raise error
        if isinstance(error, LimitError):
            raise InputError(f"{self.name}: {error}") from None
        cause = getattr(error, "strerror", None) or f"the file is damaged: {error}"
        raise InputError(f"{self.name}: {cause}") from None


def _decompressed(file: "io.BufferedReader[Stream]") -> Any:
    start = file.peek(MAGIC_SIZE)
    if start[:MAGIC_SIZE] in (*PCAP_MAGICS, PCAPNG_MAGIC):
        return file
    if start.startswith(GZIP_MAGIC):
        return gzip.open(file)  # xopen's faster readers lose their last buffer at a cut
    from xopen import xopen

    return xopen(file, "rb", threads=0, format="zst" if ZSTD_SKIPPABLE.match(start) else None)


def file_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path
