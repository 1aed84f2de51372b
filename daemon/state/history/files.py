"""The file of one run's part of an hour. Its name is the time of its first contact.

After the head come the rows; the devices' ids, a line each; and the servers, each a line of an
address, a tab and a name. A row gives its device and its server by the numbers of their lines.
"""

import logging
import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.inventory.records import HistoryHour
from nidsd.daemon.paths import make_folder, replace_file
from nidsd.features.errors import NidsdError
from nidsd.features.units import END_OF_TIME, HOUR

log = logging.getLogger(__name__)

FOLDER_NAME = "history"
MAGIC = b"nidsdh1\n"
HEAD = struct.Struct("<8sq3I")  # the magic, its last contact's run time, and the parts' bytes
# Bytes are payload, as the device sent and received it. `first` and `last` are seconds of the hour.
ROW = np.dtype(
    [
        *[("sent", "<u8"), ("received", "<u8"), ("connections", "<u4"), ("server", "<u4")],
        *[("device", "<u2"), ("port", "<u2"), ("first", "<u2"), ("last", "<u2")],
        *[("protocol", "u1"), ("is_inbound", "u1")],
    ]
)
ALWAYS = 0, END_OF_TIME


class Hour(NamedTuple):
    """A file, as it is read. A row without connections is unused."""

    start: int
    rows: NDArray[Any]
    devices: list[str]
    servers: memoryview


def paths_in(state: Path) -> list[Path]:
    """The earliest first."""
    try:
        paths = [path for path in (state / FOLDER_NAME).iterdir() if path.name.isdecimal()]
    except FileNotFoundError:
        return []
    return sorted(paths, key=lambda path: int(path.name))


def write(state: Path, hour: HistoryHour, run_time: int) -> Path:
    path = state / FOLDER_NAME / str(hour.began)
    make_folder(path.parent)
    replace_file(path, HEAD.pack(MAGIC, run_time, *map(len, hour.parts)), *hour.parts)
    return path


def run_time_of(path: Path) -> int:
    """0 if it is damaged."""
    with path.open("rb") as file:
        magic, run_time, *_ = HEAD.unpack(file.read(HEAD.size).ljust(HEAD.size))
    return run_time if magic == MAGIC else 0


def hours_in(state: Path, span: tuple[int, int] = ALWAYS) -> Iterator[Hour]:
    """Those that overlap the span, which includes both its ends. A damaged one is left out."""
    try:
        for path in paths_in(state):
            start = int(path.name) // HOUR * HOUR
            if span[0] < start + HOUR and start <= span[1] and (hour := _read(path, start)):
                yield hour
    except OSError as error:
        raise NidsdError(f"{error.filename or state}: {error.strerror}") from None


def _read(path: Path, start: int) -> Hour | None:
    try:
        with path.open("rb") as file:
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        magic, _, rows, devices, servers = HEAD.unpack_from(data)
        if magic != MAGIC or HEAD.size + rows + devices + servers != len(data):
            raise ValueError
        data = data[HEAD.size :]
        ids = str(data[rows : rows + devices], "ascii").split("\n")
        return Hour(start, np.frombuffer(data[:rows], ROW), ids, data[rows + devices :])
    except FileNotFoundError:  # it has just expired
        return None
    except (ValueError, struct.error):
        log.warning("%s is damaged, and is left out", path)
        return None
