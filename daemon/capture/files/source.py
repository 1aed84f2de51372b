"""Files, folders and pipes as one stream of packets in time order."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nidsd.daemon.capture.bpf import FrameFilter
from nidsd.daemon.capture.files.reader import CaptureFile, NotACaptureError
from nidsd.daemon.capture.files.stop import Stop
from nidsd.daemon.capture.files.stream import STANDARD_INPUT, StoppedError
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.features.errors import InputError
from nidsd.features.meter import MAX_FRAMES, FlowMeter
from nidsd.features.packets.batches import Frames
from nidsd.features.packets.merge import MergeQueue
from nidsd.features.units import END_OF_TIME

log = logging.getLogger(__name__)

MAX_OVERLAPPING = 256  # files open at once, at about a megabyte each
FIRST_FRAMES = 4  # a file starts at the earliest of these, in case the first has a bad stamp


@dataclass
class Entry:
    """One input, and the time of its first packet."""

    path: str
    start: int
    size: int | None  # None for a pipe
    opened: CaptureFile | None  # a pipe cannot be opened twice


class FileSource:
    """The inputs of a replay. Making it checks the start of each, before any output is touched."""

    def __init__(
        self, paths: Sequence[str], expression: str | None = None, stop: Stop | None = None
    ) -> None:
        self.names = InterfaceNames()
        self.warnings: list[str] = []
        self._stop = stop or Stop()
        self._filter = FrameFilter(expression) if expression else None
        entries = [entry for path in paths for entry in self._entries_of(path)]
        self.entries = sorted(entries, key=lambda entry: entry.start)
        self._reading: dict[MergeQueue, CaptureFile] = {}
        self._bytes_done = 0

    @property
    def size(self) -> int | None:
        sizes = [entry.size for entry in self.entries if entry.size is not None]
        return sum(sizes) if len(sizes) == len(self.entries) else None

    @property
    def position(self) -> int:
        return self._bytes_done + sum(file.stream.position for file in self._reading.values())

    def play(
        self, meter: FlowMeter, entries: Sequence[Entry], on_wait: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """Feed the meter, yielding after each batch. `on_wait` is called when a pipe runs dry."""
        waiting = deque(entries)
        try:
            while (waiting or self._reading) and not self._stop.requested:
                self._step(meter, waiting, on_wait)
                yield
        except StoppedError:
            pass
        finally:
            meter.merge(self._give_up_queues(), END_OF_TIME)

    def play_all(self, meter: FlowMeter) -> None:
        for _ in self.play(meter, self.entries):
            pass

    def batches(self) -> Iterator[Frames]:
        """Each input's frames in turn, unmerged. A batch is valid until the next."""
        for entry in self.entries:
            file = entry.opened or self._open(entry.path)
            while file.frames.count or file.read():
                yield file.frames
                file.frames.give_back()
            self._finish(file)

    def _step(self, meter: FlowMeter, waiting: deque[Entry], on_wait: Callable[[], None]) -> None:
        queues = list(self._reading)
        next_start = waiting[0].start if waiting else END_OF_TIME
        meter.merge(queues, next_start)
        for queue in queues:
            if queue.is_low():
                self._read(queue, meter, alone=len(self.entries) == 1)
                return
            if not len(queue):
                self._finish(self._reading.pop(queue))
                return
        self._begin(waiting.popleft(), on_wait)

    def _begin(self, entry: Entry, on_wait: Callable[[], None]) -> None:
        if len(self._reading) == MAX_OVERLAPPING:
            raise InputError(f"{entry.path}: more than {MAX_OVERLAPPING} files overlap in time")
        file = entry.opened or self._open(entry.path)
        file.stream.on_wait = on_wait
        self._reading[MergeQueue(2 * MAX_FRAMES, awaited=True)] = file

    def _read(self, queue: MergeQueue, meter: FlowMeter, alone: bool) -> None:
        file = self._reading[queue]
        if not file.frames.count and not file.read():
            queue.awaited = False
            return
        if self._filter:
            self._filter.apply(file.frames)
        meter.duplicates.expected = len(self.names) > 1
        if alone:
            meter.feed(file.frames)
        else:
            meter.feed_queue(file.frames, queue)
        file.frames.give_back()

    def _finish(self, file: CaptureFile) -> None:
        self._bytes_done += file.stream.position
        file.close()
        if file.cut_short:
            self._warn(f"{file.name}: the file is cut short; all before the cut was used")

    def _warn(self, text: str) -> None:
        self.warnings.append(text)
        log.warning("%s", text)

    def _give_up_queues(self) -> list[MergeQueue]:
        queues = list(self._reading)
        for queue in queues:
            queue.awaited = False
            self._finish(self._reading.pop(queue))
        return queues

    def _open(self, path: str) -> CaptureFile:
        file = CaptureFile(path, self.names, self._stop)
        file.read()
        file.check_links()
        if self._filter:
            for link in file.links:
                self._filter.prepare(link)
        return file

    def _entry(self, path: str) -> Entry:
        file = self._open(path)
        start = min(file.frames.times(FIRST_FRAMES), default=0)
        if path == STANDARD_INPUT or not Path(path).is_file():
            return Entry(path, start, None, file)
        file.close()
        return Entry(path, start, Path(path).stat().st_size, None)

    def _entries_of(self, path: str) -> list[Entry]:
        if path == STANDARD_INPUT or not Path(path).is_dir():
            return [self._entry(path)]
        entries = []
        for member in sorted(filter(Path.is_file, Path(path).rglob("*"))):
            try:
                entries.append(self._entry(str(member)))
            except NotACaptureError as error:
                self._warn(f"left out {error}")
        if not entries:
            raise InputError(f"{path}: the folder holds no capture")
        return entries
