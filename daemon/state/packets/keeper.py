"""Writes the files of alerts' packets, and deletes those that have no incident or no room."""

import errno
import logging
import threading
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.paths import free_space, make_folder, replace_file, reserve_of
from nidsd.daemon.pipeline.stats import KeptPacketStats
from nidsd.daemon.state.packets import files
from nidsd.daemon.state.schema import PACKET_PARTS, PACKETS_NAME
from nidsd.features.units import DAY

log = logging.getLogger(__name__)

MAX_ALERT_BYTES, ALERT_PARTS = 1 << 20, 8  # of one file; and it takes at most this part of all
MAX_WAITING_BYTES = 8 << 20  # past it, while the disk is slow, no more is taken
MAX_FILES = 4096
REMEMBERED = 256  # files that gave way, so that their later versions are not tried
BLOCK_BYTES = 4096
INCIDENT = "SELECT class, coalesce(src_device, src_ip), raised FROM findings WHERE id = ?"


class Kept(NamedTuple):
    """A file."""

    attack: str
    source: str
    raised: int
    size: int = 0


class Keeper:
    """The collector calls `add`, and the state's writer `tend`. A file lasts as its incident does.

    Its faults are its own: the database is written whatever becomes of the packets.
    """

    def __init__(self, state: Path, state_bytes: int, is_on: bool) -> None:
        self._state, self._folder, self._is_on = state, state / PACKETS_NAME, is_on
        self._room = state_bytes // PACKET_PARTS
        # Files outlast the setting, so that a run without it destroys no evidence.
        self.reserved = self._room * (is_on or _has_files(self._folder))  # of the state's cap
        self.alert_bytes = min(MAX_ALERT_BYTES, self._room // ALERT_PARTS)
        self.is_stale = True  # incidents may have been deleted
        self.left_out = self.cut_short = self.unsaved = 0  # the collector counts these
        self._not_grown = self._displaced = self._lost = 0
        self._refused = deque[str](maxlen=REMEMBERED)
        self._waiting: dict[str, bytes] = {}
        self._early: set[str] = set()  # their incidents come with the database's next write
        self._guard = threading.Lock()
        self._kept: dict[str, Kept] = {}
        self._fault: int | None = None

    @property
    def is_crowded(self) -> bool:
        with self._guard:
            return 2 * self._waiting_bytes() > MAX_WAITING_BYTES

    def add(self, id: str, frames: bytes) -> bool:
        """False if too much waits for the disk already."""
        with self._guard:
            if has_room := self._waiting_bytes() + len(frames) <= MAX_WAITING_BYTES:
                self._waiting[id] = frames
        return has_room

    def stats(self) -> KeptPacketStats:
        kept, lost = list(self._kept.values()), self._lost + self.unsaved
        size = sum(one.size for one in kept)
        return KeptPacketStats(
            len(kept), size, self.left_out, self.cut_short + self._not_grown, self._displaced, lost
        )

    def tend(self, state: Connection, is_guest: bool) -> None:
        """A guest, which is a replay on a live sensor's state, takes only the room that is free."""
        try:
            if self.is_stale:
                self.is_stale = False
                self._survey(state, is_guest)
        except OSError as error:
            self._note_fault(error)
        with self._guard:
            ids = list(self._waiting)
        overdue, self._early = self._early, set()
        for id in ids:
            incident = state.execute(INCIDENT, [id]).fetchone()
            if not incident and id not in overdue:
                self._early.add(id)
                continue
            with self._guard:
                frames = self._waiting.pop(id, None)
            try:
                if frames and incident:
                    self._write(id, Kept(*incident), frames, is_guest)
                self._lost += not incident
            except OSError as error:
                self._lost += 1
                self._note_fault(error)

    def close(self) -> None:
        with self._guard:
            self._lost += len(self._waiting)
            self._waiting.clear()

    def _survey(self, state: Connection, is_guest: bool) -> None:
        kept = {}
        for path in self._folder.glob(f"{files.ID_PATTERN}.*"):
            incident = path.suffix == ".pcap" and state.execute(INCIDENT, [path.stem]).fetchone()
            if incident:
                kept[path.stem] = Kept(*incident)._replace(size=_on_disk(path.stat().st_size))
            elif path.suffix in (".pcap", ".new"):
                path.unlink()
        self._kept = kept
        if self._is_on:
            make_folder(self._folder)
        while not is_guest and self._is_over(self._kept):
            self._displace(_least_needed(self._kept))

    def _write(self, id: str, incident: Kept, frames: bytes, is_guest: bool) -> None:
        guess = incident._replace(size=_on_disk(len(frames)))  # to spare encoding it in vain
        if id in self._refused or not self._make_room(id, guess, is_guest):
            return
        content = files.encode(frames, self.alert_bytes)
        new = incident._replace(size=_on_disk(len(content)))
        free, total = free_space(self._state)
        if free - new.size < 2 * reserve_of(total):  # at one reserve, the database would stop
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        if self._make_room(id, new, is_guest):
            make_folder(self._folder)
            replace_file(files.path_of(self._state, id), content)
            self._kept[id], self._fault = new, None

    def _make_room(self, id: str, new: Kept, is_guest: bool) -> bool:
        """False if this is the file to give way. Any earlier version of it then stays."""
        while self._is_over(wanted := self._kept | {id: new}):
            if is_guest or (loser := _least_needed(wanted)) == id:
                self._give_up(id)
                return False
            self._displace(loser)
        return True

    def _is_over(self, kept: dict[str, Kept]) -> bool:
        return len(kept) > MAX_FILES or sum(one.size for one in kept.values()) > self._room

    def _displace(self, id: str) -> None:
        files.path_of(self._state, id).unlink(missing_ok=True)
        del self._kept[id]
        self._give_up(id)

    def _give_up(self, id: str) -> None:
        if not self._refused:
            log.warning("packets: %s is full, so some give way; raise state_mib", self._folder)
        self._refused.append(id)
        self._not_grown += id in self._kept
        self._displaced += id not in self._kept

    def _note_fault(self, error: OSError) -> None:
        if error.errno != self._fault:
            log.error("packets: %s: %s. Detection goes on", self._folder, error.strerror)
        self._fault = error.errno

    def _waiting_bytes(self) -> int:
        return sum(BLOCK_BYTES + len(frames) for frames in self._waiting.values())


def _least_needed(kept: dict[str, Kept]) -> str:
    """Of the class that takes most room: one from before the last day, or else a latest one.

    That is the latest of the source with most files. So a flood of alerts displaces only itself,
    even from many sources, and once the folder is full it writes nothing.
    """
    sizes = Counter[str]()
    for one in kept.values():
        sizes[one.attack] += one.size
    [(attack, _)] = sizes.most_common(1)
    raised = {id: one.raised for id, one in kept.items() if one.attack == attack}
    oldest = min(raised, key=raised.__getitem__)
    if raised[oldest] < max(one.raised for one in kept.values()) - DAY:
        return oldest
    counts = Counter(kept[id].source for id in raised)
    return max(raised, key=lambda id: (counts[kept[id].source], raised[id]))


def _has_files(folder: Path) -> bool:
    with suppress(OSError):
        return any(folder.iterdir())
    return False


def _on_disk(size: int) -> int:
    return size + -size % BLOCK_BYTES
