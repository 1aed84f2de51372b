"""Writes the hours that it is given, and deletes those that are too old or have no room."""

from pathlib import Path
from typing import NamedTuple

from nidsd.daemon.inventory.records import HistoryHour
from nidsd.daemon.state.history import files
from nidsd.features.units import DAY

MAX_WAITING_BYTES = 8 << 20  # past it, while the disk fails, the oldest hour is lost
BLOCK_BYTES = 4096


class Kept(NamedTuple):
    """A file."""

    run_time: int
    size: int


class Keeper:
    """The state's writer calls its methods, which raise OSError; the recorder calls `add`."""

    def __init__(self, state: Path, days: int) -> None:
        self.days, self.size, self.lost = days, 0, 0
        self._state = state
        self._waiting: dict[int, HistoryHour] = {}
        self._kept: dict[Path, Kept] = {}  # the one that was written first comes first

    @property
    def is_crowded(self) -> bool:
        return 2 * self._waiting_bytes() > MAX_WAITING_BYTES

    def add(self, hour: HistoryHour) -> None:
        self._waiting[hour.began] = hour
        while self._waiting_bytes() > MAX_WAITING_BYTES:
            self.lost += bool(self._waiting.pop(next(iter(self._waiting.copy()), 0), None))

    def open(self) -> None:
        """Find the files of earlier runs."""
        paths = files.paths_in(self._state)
        kept = {path: Kept(files.run_time_of(path), _size_of(path)) for path in paths}
        self._kept = dict(sorted(kept.items(), key=lambda pair: pair[1].run_time))
        self.size = sum(one.size for one in kept.values())
        for path in (self._state / files.FOLDER_NAME).glob("*.new"):  # of a crash
            path.unlink()

    def write(self, run_time: int) -> None:
        for began in list(self._waiting):
            if hour := self._waiting.pop(began, None):
                # A replay on a live sensor's state counts a run time that the state does not take.
                last_active = min(hour.last_active, run_time)
                try:
                    path = files.write(self._state, hour, last_active)
                except OSError:
                    self._waiting.setdefault(began, hour)
                    raise
                self._forget(path)
                self._kept[path] = Kept(last_active, _size_of(path))
                self.size += self._kept[path].size

    def prune(self, run_time: int | None, room: int) -> None:
        """Without a run time, nothing is too old. A file from a far future is another state's."""
        for place in (iter, reversed):
            while self._kept:
                path = next(place(self._kept))
                age = abs(run_time - self._kept[path].run_time) if run_time is not None else -1
                if self.size <= room and age < self.days * DAY:
                    break
                path.unlink(missing_ok=True)
                self._forget(path)

    def _forget(self, path: Path) -> None:
        self.size -= self._kept.pop(path, Kept(0, 0)).size

    def _waiting_bytes(self) -> int:
        return sum(
            BLOCK_BYTES + sum(map(len, hour.parts)) for hour in self._waiting.copy().values()
        )


def _size_of(path: Path) -> int:
    return -(-path.stat().st_size // BLOCK_BYTES) * BLOCK_BYTES
