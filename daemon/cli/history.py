"""`nidsd history`."""

import argparse
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from nidsd.daemon.cli.state_flags import add_state, state_folder
from nidsd.daemon.config.rules import device_id
from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.record import timestamp
from nidsd.daemon.state import views
from nidsd.daemon.state.access import ask_for_history, opened
from nidsd.daemon.state.database import is_hub
from nidsd.daemon.state.history import files, queries
from nidsd.daemon.state.history.queries import Span, Talk
from nidsd.daemon.state.history.spans import span_of
from nidsd.daemon.wording import TO_THE_MINUTE, local_time, size
from nidsd.features import protocols
from nidsd.features.addresses import parse_mac
from nidsd.features.errors import NidsdError, UsageError
from nidsd.features.units import HOUR

COLUMNS = "server", "address", "port", "from", "until", "connections", "sent", "received"
NUMBERS = 3  # the last columns, which are set to the right


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "A device, by its label, name, MAC or address; or a server, by its address or name."
    add("what", metavar="DEVICE|ADDRESS|NAME", help=text)
    text = "Only the hour of this time, as in 14:05 or '2026-12-31 14:05'; or this day."
    add("--at", metavar="TIME", help=text)
    add("--json", action="store_true", help="For a program: a line for each hour's totals.")
    add_state(parser)


def run(flags: argparse.Namespace) -> None:
    folder, text = state_folder(flags), flags.what.strip()
    with opened(folder) as state:
        if is_hub(state):
            raise NidsdError("history stays at each sensor, so run this there")
        device = views.device_by_text(state, text) or (device_id(text) if parse_mac(text) else "")
        title = device and (views.device_in_words(state, device) or device)
        names = dict(state.execute("SELECT id, coalesce(label, name, id) FROM devices"))
    if not (server := "" if device else queries.server_in(text)) and not device:
        raise UsageError(f"{text!r} is no device that nidsd knows, no address and no name")
    ask_for_history(folder)
    kept = _kept(folder)
    span = span_of(flags.at, kept[1]) if flags.at is not None else kept
    if flags.json:
        for talk in queries.talks(folder, device, server or "", span):
            print(json.dumps(_fields_of(talk)))
        return
    if server:
        found, title = queries.by_device(folder, server, span), f"Who talked to {server}"
    else:
        found, title = (
            queries.by_server(queries.talks(folder, device, "", span)),
            f"The device ({title})",
        )
    heading = ["device"] * bool(server) + list(COLUMNS)
    rows = [[names.get(one.device, one.device)] * bool(server) + _cells_of(one) for one in found]
    print(printable(f"{title}, {_in_words(span)}:"))
    print(
        *_table([heading, *rows]) if rows else [f"Nothing. History is kept {_in_words(kept)}."],
        sep="\n",
    )


def _kept(folder: Path) -> Span:
    if not (starts := [hour.start for hour in files.hours_in(folder)]):
        raise NidsdError(f"{folder} holds no history; nidsd keeps it unless history_days is 0")
    return starts[0], starts[-1] + HOUR - 1


def _in_words(span: Span) -> str:
    start, end = span[0] // HOUR * HOUR, (span[1] // HOUR + 1) * HOUR
    return f"from {local_time(start, TO_THE_MINUTE)} to {local_time(end, TO_THE_MINUTE)}"


def _cells_of(talk: Talk) -> list[str]:
    server = "(its client)" if talk.is_inbound else talk.name if talk.address else "(all others)"
    protocol = protocols.NAMES.get(talk.protocol, str(talk.protocol))
    port = f"{protocol} {talk.port}" if talk.protocol in protocols.WITH_PORTS else protocol
    times = [local_time(one, "%m-%d %H:%M") for one in (talk.first_seen, talk.last_seen)]
    counts = f"{talk.connections:,}", size(talk.sent), size(talk.received)
    return [server or "-", talk.address or "-", port if talk.address else "-", *times, *counts]


def _table(rows: Sequence[Sequence[str]]) -> Iterable[str]:
    """One very long name does not widen every line."""
    widths = [min(max(map(len, column)), 50) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = map(str.ljust, row[:-NUMBERS], widths)
        yield printable("  ".join([*cells, *map(str.rjust, row[-NUMBERS:], widths[-NUMBERS:])]))


def _fields_of(talk: Talk) -> dict[str, Any]:
    times = {key: timestamp(getattr(talk, key)) for key in ("first_seen", "last_seen")}
    texts = {"address": talk.address or None, "name": talk.name or None}
    return talk._asdict() | times | texts
