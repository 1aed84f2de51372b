"""The questions that the history answers. A span is two capture times, and takes whole hours."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.state.history.files import ALWAYS, ROW, Hour, hours_in
from nidsd.features.units import SECOND

Span = tuple[int, int]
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


def server_in(text: str) -> str | None:
    """An address or a name as the history has it, from typed text. None if it is neither."""
    text = text.strip().lower().removeprefix("*.").strip(".")
    with suppress(ValueError):
        return str(ip_address(text.strip("[]")))
    with suppress(UnicodeError):
        text = text.encode("idna").decode()
    return text if re.fullmatch(r"[\w\\.-]{1,1024}", text, re.ASCII) else None


def talks(state: Path, device: str = "", server: str = "", span: Span = ALWAYS) -> Iterator[Talk]:
    """Hour by hour, of a device, or with a server, or both. A name covers those under it."""
    for hour, rows in _matches(state, device, server, span):
        yield from _talks_in(hour, rows)


def by_server(found: Iterable[Talk]) -> list[Talk]:
    """Summed over the hours, the earliest first."""
    sums: dict[tuple[object, ...], Talk] = {}
    for talk in found:
        if known := sums.get(key := talk[:6]):
            times = min(known.first_seen, talk.first_seen), max(known.last_seen, talk.last_seen)
            talk = Talk._make([*key, *times, *map(int.__add__, known[-3:], talk[-3:])])
        sums[key] = talk
    return sorted(sums.values(), key=lambda talk: talk.first_seen)


def by_hour(
    state: Path, device: str = "", server: str = "", span: Span = ALWAYS
) -> dict[int, Totals]:
    """By the start of each hour that has any."""
    totals: dict[int, Totals] = {}
    for hour, rows in _matches(state, device, server, span):
        known = totals.get(hour.start, Totals(0, 0, 0))
        more = (int(rows[name].sum()) for name in COUNTS)
        totals[hour.start] = Totals._make(map(int.__add__, known, more))
    return totals


def by_device(state: Path, server: str, span: Span = ALWAYS) -> list[Talk]:
    """Each device's sums with a server, the latest first. The rest is of its latest contact."""
    numbers: dict[str, int] = {}
    hours, parts = list[Hour](), []
    for hour, rows in _matches(state, "", server, span):
        rows = rows[np.argsort(rows["device"].astype(np.int32) << 12 | rows["last"])]
        devices, starts = np.unique(rows["device"], return_index=True)
        latest = rows[np.append(starts[1:], len(rows)) - 1]
        ids = [numbers.setdefault(hour.devices[one], len(numbers)) for one in devices.tolist()]
        first = hour.start + np.minimum.reduceat(rows["first"], starts).astype(np.int64) * SECOND
        sums = [np.add.reduceat(rows[name].astype(np.int64), starts) for name in COUNTS]
        parts.append((ids, np.full(len(ids), len(hours)), latest, first, *sums))
        hours.append(hour)
    if not parts:
        return []
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    id, of_hour, latest, first, *sums = (column[order] for column in columns)
    starts = np.searchsorted(id, range(len(numbers)))
    ends = np.append(starts[1:], len(id)) - 1
    found: dict[str, Talk] = {}
    for place in np.unique(of_hour[ends]).tolist():
        found |= {
            one.device: one for one in _talks_in(hours[place], latest[ends[of_hour[ends] == place]])
        }
    totals = zip(
        numbers,
        first[starts].tolist(),
        *(np.add.reduceat(one, starts).tolist() for one in sums),
        strict=True,
    )
    summed = [
        Talk._make([*found[device][:6], began, found[device].last_seen, *counts])
        for device, began, *counts in totals
    ]
    return sorted(summed, key=lambda talk: -talk.last_seen)


def _matches(
    state: Path, device: str, server: str, span: Span
) -> Iterator[tuple[Hour, NDArray[Any]]]:
    for hour in hours_in(state, span):
        rows = hour.rows
        if device:
            if device not in hour.devices:
                continue
            rows = _where(rows, rows["device"] == hour.devices.index(device))
        if server:
            if not (is_wanted := _servers_like(hour, server)).any():
                continue
            rows = _where(rows, is_wanted.take(rows["server"], mode="clip"))
        if len(rows := _where(rows, rows["connections"] > 0)):
            yield hour, rows


def _where(rows: NDArray[Any], is_wanted: NDArray[np.bool_]) -> NDArray[Any]:
    """As plain bytes, which numpy copies several times sooner than it does fields."""
    return rows.view(f"V{ROW.itemsize}").compress(is_wanted).view(ROW)


def _servers_like(hour: Hour, server: str) -> NDArray[np.bool_]:
    """A mask over the servers' lines."""
    text, wanted = b"\n" + hour.servers, server.encode()
    if wanted not in text:
        return np.zeros(1, bool)
    places = []
    for pattern in (b"\n%s\t" % wanted, b"\t%s\n" % wanted, b".%s\n" % wanted):
        places += [match.start() for match in re.finditer(re.escape(pattern), text)]
    starts = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    is_wanted = np.zeros(len(starts), bool)
    is_wanted[np.searchsorted(starts, places, "right") - 1] = True
    return is_wanted


def _talks_in(hour: Hour, rows: NDArray[Any]) -> Iterator[Talk]:
    lines = str(hour.servers, "ascii", "replace").split("\n")
    for sent, received, connections, server, device, port, first, last, *service in rows.tolist():
        address, _, name = lines[server].partition("\t")
        times = hour.start + first * SECOND, hour.start + last * SECOND
        ends = hour.devices[device], address, name, service[0], port, bool(service[1])
        yield Talk(*ends, *times, connections, sent, received)
