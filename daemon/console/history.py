"""The page of the history: what a device did at some time, or who talked to a server."""

from nidsd.daemon.config.rules import device_id
from nidsd.daemon.console import charts, search
from nidsd.daemon.console.visits import Page, Visit
from nidsd.daemon.outputs.report.templating import ZONE, moment_of
from nidsd.daemon.state import views
from nidsd.daemon.state.database import is_hub
from nidsd.daemon.state.history import files, queries
from nidsd.daemon.state.history.queries import Span
from nidsd.daemon.state.history.spans import span_of
from nidsd.features.addresses import parse_mac
from nidsd.features.errors import UsageError
from nidsd.features.units import HOUR

TEMPLATE = "history.html"


def page(visit: Visit) -> Page:
    values: dict[str, object] = {"at": at_field, "kept": None, "found": None, "mistake": ""}
    if is_hub(visit.state):
        return Page(TEMPLATE, values)
    if starts := [int(path.name) // HOUR * HOUR for path in files.paths_in(visit.folder)]:
        values["kept"] = kept = starts[0], starts[-1] + HOUR - 1
        try:
            values |= _answer(visit, kept) if visit.field("q") else {}
        except UsageError as error:
            values["mistake"] = str(error)
    return Page(TEMPLATE, values)


def at_field(time: int) -> str:
    """As a person would type it. It needs its offset in the hour that comes twice in autumn."""
    moment = moment_of(time)
    return moment.isoformat(" ", "minutes")[: None if moment.fold else 16]


def _answer(visit: Visit, kept: Span) -> dict[str, object]:
    """`as=server` takes a device's address for a server's, and `with` keeps to one server."""
    folder, text, device = visit.folder, visit.field("q"), ""
    if visit.field("as") != "server":
        device = views.device_by_text(visit.state, text) or ""
        device = device or (device_id(text) if parse_mac(text) else "")
    server = queries.server_in(visit.field("with") if device else text) or ""
    if not device and not server:
        raise UsageError(f"{text!r} is no device that nidsd knows, no address and no name")
    span = span_of(visit.field("at"), kept[1], ZONE.get(), "When") if visit.field("at") else kept
    hours: queries.Hours = {}
    if device:
        rows = queries.by_server(queries.talks(folder, device, server, span, hours))
        if not visit.field("at"):
            rows.sort(key=lambda talk: -talk.last_seen)
    else:
        rows = queries.by_device(folder, server, span, hours)
    if span != kept:  # the chart is of all that is kept
        hours = queries.by_hour(folder, device, server)
    known = visit.state.execute("SELECT id, coalesce(label, name, id), addresses FROM devices")
    titles = {id: (title, min(own.split(), key=len, default="")) for id, title, own in known}
    start, end = span[0] // HOUR * HOUR, (span[1] // HOUR + 1) * HOUR
    return {
        "device": device,
        "server": server,
        "titles": titles,
        "span": (start, end) if kept[0] < end and start <= kept[1] else None,
        "found": search.page_of(rows, len(rows), visit.query),
        "chart": charts.bars(hours, kept),
    }
