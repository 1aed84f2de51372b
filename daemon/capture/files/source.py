"""Files, folders and pipes as one stream of packets in time order.

A bad file does not keep the others from being read. Its fault is kept for `raise_faults`.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nidsd.daemon.capture.bpf import FrameFilter
from nidsd.daemon.capture.files.reader import CaptureFile, NotACaptureError
from nidsd.daemon.capture.files.renumbering import renumber
from nidsd.daemon.capture.files.savefile import SLL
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
MAX_NAMED = 10  # bad files in one error; each is also in a warning
SUSPECT_REPEATS = 0.1  # the share of a file's packets; a bridge's copies make a quarter or more


@dataclass
class Entry:
    """One input, and the time of its first packet."""

    path: str
    start: int
    size: int | None  # None for a pipe
    opened: CaptureFile | None  # a pipe cannot be opened twice


class FileSource:
    """The inputs of a replay.

    Making it checks the start of each, before any output is touched. It fails if a path does not
    exist, or if no file can be read.
    """

    def __init__(
        self, paths: Sequence[str], expression: str | None = None, stop: Stop | None = None
    ) -> None:
        self.names = InterfaceNames()
        self.warnings: list[str] = []
        self.faults: dict[str, str] = {}  # the message, by the file's name
        self._stop = stop or Stop()
        self._tells_files = False
        self._filter = FrameFilter(expression) if expression else None
        entries = [entry for path in paths for entry in self._entries_of(path)]
        if not entries:
            self.raise_faults()
        self.entries = sorted(entries, key=lambda entry: entry.start)
        self._reading: dict[MergeQueue, CaptureFile] = {}
        self._bytes_done = 0
        self._without_index: list[str] = []  # files of the link type SLL

    @property
    def size(self) -> int | None:
        sizes = [entry.size for entry in self.entries if entry.size is not None]
        return sum(sizes) if len(sizes) == len(self.entries) else None

    @property
    def position(self) -> int:
        return self._bytes_done + sum(file.stream.position for file in self._reading.values())

    def tell_files(self) -> Callable[[int], str | None]:
        """Returns what gives the file of a flow's interface number, for all that is played next."""
        self._tells_files = True
        return self.names.file_of

    def play(
        self, meter: FlowMeter, entries: Sequence[Entry], on_wait: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """Feed the meter, yielding after each batch. `on_wait` is called when a pipe runs dry."""
        waiting, postponed = deque(entries), deque[Entry]()
        repeats, frames = meter.duplicates.quick_repeats, meter.decoder.frames
        try:
            while (waiting or postponed or self._reading) and not self._stop.requested:
                if not waiting and not self._reading:
                    self._warn(
                        f"over {MAX_OVERLAPPING} files overlap in time, so {len(postponed):,} are"
                        " read afterwards; a flow that is split between the two rounds is two"
                    )
                    waiting, postponed = postponed, waiting
                self._step(meter, waiting, postponed, on_wait)
                yield
        except StoppedError:
            pass
        finally:
            meter.merge(self._give_up_queues(), END_OF_TIME)
        self._warn_of_copies(
            meter.duplicates.quick_repeats - repeats, meter.decoder.frames - frames
        )

    def play_all(self, meter: FlowMeter) -> None:
        for _ in self.play(meter, self.entries):
            pass
        self.raise_faults()

    def batches(self) -> Iterator[Frames]:
        """Each input's frames in turn, unmerged. A batch is valid until the next."""
        for entry in self.entries:
            if file := self._reopen(entry):
                while self._has_frames(file):
                    yield file.frames
                    file.frames.give_back()
                self._finish(file)
        self.raise_faults()

    def raise_faults(self) -> None:
        """One error for all the files that could not be read, or not to their end."""
        if len(self.faults) == 1:
            raise InputError(*self.faults.values())
        if self.faults:
            for fault in self.faults.values():
                self._warn(fault)
            names = ", ".join(list(self.faults)[:MAX_NAMED])
            more = ", and more" if len(self.faults) > MAX_NAMED else ""
            raise InputError(f"{len(self.faults):,} files could not be read whole: {names}{more}")

    def _step(
        self,
        meter: FlowMeter,
        waiting: deque[Entry],
        postponed: deque[Entry],
        on_wait: Callable[[], None],
    ) -> None:
        queues, alone = list(self._reading), len(self.entries) == 1
        if not alone:
            meter.merge(queues, waiting[0].start if waiting else END_OF_TIME)
        for queue in queues:
            if queue.is_low():
                self._read(queue, meter, alone)
                return
            if not len(queue):
                self._finish(self._reading.pop(queue))
                return
        if len(queues) == MAX_OVERLAPPING:
            postponed.append(waiting.popleft())
        elif file := self._reopen(waiting.popleft()):
            file.stream.on_wait = on_wait
            self._reading[MergeQueue(2 * MAX_FRAMES, awaited=True)] = file

    def _read(self, queue: MergeQueue, meter: FlowMeter, alone: bool) -> None:
        file = self._reading[queue]
        if not self._has_frames(file):
            queue.awaited = False
            return
        if self._filter:
            self._filter.apply(file.frames)
        file.frames.several_taps |= len(self.names) > 1
        if self._tells_files:
            renumber(file.frames, partial(self.names.number_in, file.name))
        if alone:
            meter.feed(file.frames)
        else:
            meter.feed_queue(file.frames, queue)
        file.frames.give_back()

    def _has_frames(self, file: CaptureFile) -> bool:
        try:
            return bool(file.frames.count) or file.read()
        except InputError as error:
            self.faults[file.name] = str(error)
            return False

    @contextmanager
    def _keeping_fault(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.faults[name] = str(error)

    def _finish(self, file: CaptureFile) -> None:
        self._bytes_done += file.stream.position
        file.close()
        if SLL in file.links:
            self._without_index.append(file.name)
        if file.cut_short:
            self._warn(f"{file.name}: the file is cut short; all before the cut was used")

    def _warn_of_copies(self, repeats: int, frames: int) -> None:
        names, self._without_index = self._without_index, []
        if names and repeats > SUSPECT_REPEATS * frames:
            self._warn(
                f"{names[0]}: {repeats:,} packets repeat at once, and were counted again. The link"
                " type SLL names no interface, so a bridge's copies cannot be told from repeats;"
                " capture on one interface, or with tcpdump -i any -y LINUX_SLL2"
            )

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

    def _reopen(self, entry: Entry) -> CaptureFile | None:
        with self._keeping_fault(entry.path):
            return entry.opened or self._open(entry.path)
        return None

    def _entry(self, path: str) -> Entry:
        file = self._open(path)
        start = min(file.frames.times(FIRST_FRAMES), default=0)
        if path == STANDARD_INPUT or not Path(path).is_file():
            return Entry(path, start, None, file)
        file.close()
        return Entry(path, start, Path(path).stat().st_size, None)

    def _entries_of(self, path: str) -> list[Entry]:
        if path == STANDARD_INPUT or not Path(path).is_dir():
            # A mistyped name is better mended before the run than after it.
            exists = path == STANDARD_INPUT or Path(path).exists()
            with self._keeping_fault(path) if exists else nullcontext():
                return [self._entry(path)]
            return []
        entries, faults = [], len(self.faults)
        for member in map(str, sorted(filter(Path.is_file, Path(path).rglob("*")))):
            with self._keeping_fault(member):
                try:
                    entries.append(self._entry(member))
                except NotACaptureError as error:
                    self._warn(f"left out {error}")
        if not entries and len(self.faults) == faults:
            self.faults[path] = f"{path}: the folder holds no capture"
        return entries
