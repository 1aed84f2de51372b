"""The questions that the history answers. A span is two capture times, and takes whole hours."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from ipaddress import ip_address
from itertools import count
from operator import add, attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.state.history.files import ALWAYS, ROW, Hour, hours_in
from nidsd.features.units import SECOND

Span = tuple[int, int]
Column = NDArray[Any]
COUNTS = "connections", "sent", "received"


class Talk(NamedTuple):
    """A device's totals with a server; or, if it is inbound, with a client on a port of its own.

    One with no address sums the servers that had no room. Bytes are the device's payload.
    """

    device: str
    address: str
    name: str
    protocol: int
    port: int
    is_inbound: bool
    first_seen: int
    last_seen: int
    connections: int
    sent: int
    received: int


class Totals(NamedTuple):
    """Of one hour."""

    connections: int
    sent: int
    received: int


Hours = dict[int, Totals]


def server_in(text: str) -> str | None:
    """An address or a name as the history has it, from typed text. None if it is neither."""
    text = text.strip().lower().removeprefix("*.").strip(".")
    with suppress(ValueError):
        return str(ip_address(text.strip("[]")))
    with suppress(UnicodeError):
        text = text.encode("idna").decode()
    return text if re.fullmatch(r"[\w\\.-]{1,1024}", text, re.ASCII) else None


def talks(
    state: Path, device: str = "", server: str = "", span: Span = ALWAYS, hours: Hours | None = None
) -> Iterator[Talk]:
    """Hour by hour, of a device, or with a server, or both. A name covers those under it.

    Here and in `by_device`, `hours` is filled as by `by_hour`, which saves a second reading.
    """
    for match in _matches(state, device, server, span, hours):
        yield from _talks_in(match.columns())


def by_server(found: Iterable[Talk]) -> list[Talk]:
    """Summed over the hours, the earliest first."""
    sums: dict[tuple[Any, ...], tuple[int, ...]] = {}
    for talk in found:
        key, own = talk[:6], talk[6:]
        if (known := sums.setdefault(key, own)) is not own:
            sums[key] = (
                min(known[0], own[0]),
                max(known[1], own[1]),
                known[2] + own[2],
                known[3] + own[3],
                known[4] + own[4],
            )
    return sorted(map(_talk_of, map(add, sums, sums.values())), key=attrgetter("first_seen"))


def by_hour(state: Path, device: str = "", server: str = "", span: Span = ALWAYS) -> Hours:
    """By the start of each hour that has any."""
    hours: Hours = {}
    deque(_matches(state, device, server, span, hours), maxlen=0)
    return hours


def by_device(
    state: Path, server: str, span: Span = ALWAYS, hours: Hours | None = None
) -> list[Talk]:
    """Each device's sums with a server, the latest first. The rest is of its latest contact."""
    numbers, sums = defaultdict[str, int](count().__next__), dict[str, Column]()
    for match in _matches(state, "", server, span, hours):
        new = match.columns_by_device()
        new["number"] = np.fromiter(map(numbers.__getitem__, new["device"]), np.int64)
        both = {name: np.concatenate((sums[name], new[name])) for name in sums} or new
        latest, totals = _summed(both["number"], both)
        sums = {name: column[latest] for name, column in both.items()} | totals
    if not sums:
        return []
    texts = map(_Lines.text, sums["lines"], sums["line"].tolist())
    sums["address"], sums["name"] = np.array(list(texts), object).T
    return sorted(_talks_in(sums), key=lambda talk: -talk.last_seen)


def devices_with(state: Path, server: str) -> set[str]:
    """The ids of those that ever talked to it."""
    found: set[str] = set()
    for hour, rows, _ in _matches(state, "", server, ALWAYS):
        found.update(
            map(hour.devices.__getitem__, np.bincount(rows["device"]).nonzero()[0].tolist())
        )
    return found


class _Lines:
    """The servers of an hour. There are thousands, so only those that are wanted become text."""

    def __init__(self, text: bytes) -> None:
        self._text, self._bytes = text, np.frombuffer(text, np.uint8)

    @cached_property
    def _bounds(self) -> tuple[Column, Column]:
        """Where each starts, and where its newline is."""
        ends = np.flatnonzero(self._bytes == ord("\n"))
        return np.append(0, ends + 1)[:-1], ends

    def like(self, server: str) -> Column:
        """A mask over the lines, and then one False."""
        (starts, ends), wanted = self._bounds, server.encode()
        is_wanted = np.zeros(len(ends) + 1, bool)
        is_wanted[self._with(wanted + b"\t", starts)] = True
        named = self._with(wanted, ends - len(wanted))
        before = self._bytes.take(ends[named] - len(wanted) - 1, mode="clip")
        is_wanted[named[(before == ord(".")) | (before == ord("\t"))]] = True
        return is_wanted

    def text(self, number: int) -> tuple[str, str]:
        """The address and the name. Both are empty where a damaged file lacks the line."""
        starts, ends = self._bounds
        line = self._text[starts[number] : ends[number]] if number < len(ends) else b""
        return line.decode("ascii", "replace").partition("\t")[::2]

    def _with(self, wanted: bytes, places: Column) -> Column:
        """The numbers of the places that have these bytes. Two of the bytes rule out most."""
        if (room := len(self._bytes) - len(wanted) + 1) <= 0:
            return places[:0]
        found = np.flatnonzero(self._bytes.take(places, mode="clip") == wanted[0])
        found = found[(places[found] >= 0) & (places[found] < room)]
        found = found[self._bytes[places[found] + len(wanted) - 1] == wanted[-1]]
        pieces: Column = np.ndarray(room, f"S{len(wanted)}", self._text, strides=(1,))
        return found[pieces[places[found]] == wanted]


class _Match(NamedTuple):
    """The rows of a file that were asked for."""

    hour: Hour
    rows: Column
    lines: _Lines

    def columns(self) -> dict[str, Column]:
        """By the fields of a Talk."""
        numbers, places = np.unique(self.rows["server"], return_inverse=True)
        addresses, names = np.array(list(map(self.lines.text, numbers.tolist())), object)[places].T
        return self._but_server(self.rows) | {"address": addresses, "name": names}

    def columns_by_device(self) -> dict[str, Column]:
        """Each one's sums and latest contact. Its server's line is not yet read."""
        latest, totals = _summed(self.rows["device"].astype(np.intp), self._numbers(self.rows))
        rows = self.rows[latest]
        server = {"lines": np.full(len(rows), self.lines), "line": rows["server"].copy()}
        return self._but_server(rows) | totals | server

    def _but_server(self, rows: Column) -> dict[str, Column]:
        return self._numbers(rows) | {
            "device": np.array(self.hour.devices, object)[rows["device"]],
            "protocol": rows["protocol"],
            "port": rows["port"],
            "is_inbound": rows["is_inbound"] > 0,
        }

    def _numbers(self, rows: Column) -> dict[str, Column]:
        times = {
            f"{name}_seen": self.hour.start + rows[name].astype(np.int64) * SECOND
            for name in ("first", "last")
        }
        return times | {name: rows[name].astype(np.uint64) for name in COUNTS}


def _summed(groups: Column, columns: dict[str, Column]) -> tuple[Column, dict[str, Column]]:
    """For each number in `groups`: the place of its latest row, and its counts and first time."""
    used = np.bincount(groups) > 0

    def reduced(how: np.ufunc, column: Column, start: int) -> Column:
        how.at(result := np.full(len(used), start, column.dtype), groups, column)
        return result

    sums = {name: reduced(np.add, columns[name], 0)[used] for name in COUNTS}
    sums["first_seen"] = reduced(np.minimum, columns["first_seen"], 2**63 - 1)[used]
    last, latest = columns["last_seen"], np.zeros(len(used), np.intp)
    places = np.flatnonzero(last == reduced(np.maximum, last, 0)[groups])
    latest[groups[places]] = places
    return latest[used], sums


def _matches(
    state: Path, device: str, server: str, span: Span, hours: Hours | None = None
) -> Iterator[_Match]:
    for hour in hours_in(state, span):
        rows, lines = hour.rows, _Lines(bytes(hour.servers))  # a copy holds no file open
        if device:
            if device not in hour.devices:
                continue
            rows = _where(rows, rows["device"] == hour.devices.index(device))
        if server:
            if not (is_wanted := lines.like(server)).any():
                continue
            rows = _where(rows, is_wanted.take(rows["server"], mode="clip"))
        is_used = (rows["connections"] > 0) & (rows["device"] < len(hour.devices))
        if len(rows := _where(rows, is_used)):
            if hours is not None:
                more = (int(rows[name].sum()) for name in COUNTS)
                hours[hour.start] = Totals._make(map(add, hours.get(hour.start, (0, 0, 0)), more))
            yield _Match(hour, rows, lines)


def _where(rows: Column, is_wanted: Column) -> Column:
    """As plain bytes, which numpy copies several times sooner than it does fields."""
    if is_wanted.all():
        return rows
    return rows.view(f"V{ROW.itemsize}").compress(is_wanted).view(ROW)


def _talks_in(columns: dict[str, Column]) -> Iterator[Talk]:
    return map(_talk_of, zip(*(columns[name].tolist() for name in Talk._fields), strict=True))


_talk_of: Callable[[Iterable[Any]], Talk] = partial(tuple.__new__, Talk)  # sooner than _make
