"""The templates' environment. Every value is escaped, and made printable, so names stay text."""

import socket
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

import jinja2
from markupsafe import Markup

from nidsd.daemon.escaping import printable
from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.findings.record import EPOCH
from nidsd.daemon.findings.sentences import headline, source_in_words, target_in_words
from nidsd.daemon.wording import counted, duration, size
from nidsd.features import protocols

TEMPLATES = Path(__file__).with_name("templates")
ZONE: ContextVar[tzinfo] = ContextVar("zone", default=UTC)  # the reader's, in which times are shown


def environment(*folders: Path) -> jinja2.Environment:
    """Of the report's templates, and of those in `folders`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,  # not markup
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "rate": lambda rate: f"{rate:,.0f}" if rate >= 100 else f"{rate:.2g}",
        "percent": "{:.2f}%".format,
        "size": size,
        "counted": counted,
        "clock": clock,
        "ago": ago,
        "duration": duration,
        "service": service,
        "attack_class": attack_class,
        "headline": lambda record: Markup(headline(record, _isolated)),
        "source": lambda record: Markup(source_in_words(record, _isolated)),
        "target": lambda record: Markup(target_in_words(record, _isolated)),
    }
    return templates


def _isolated(name: str) -> str:
    """So that a name that is written from right to left cannot reorder the words around it."""
    return Markup("<bdi>{}</bdi>").format(printable(name))


def moment_of(microseconds: int) -> datetime:
    moment = EPOCH + timedelta(microseconds=microseconds)
    with suppress(OverflowError):  # in the last hours of the year 9999
        return moment.astimezone(ZONE.get())
    return moment


def clock(microseconds: int) -> str:
    return moment_of(microseconds).isoformat(" ")[:19]


def ago(time: int, now: int) -> str:
    """Or its date and time, if it is not of the last two days."""
    seconds = (now - time) / 1e6
    if not -60 < seconds < 2 * 86_400:
        return clock(time)[:16]
    return "just now" if seconds < 5 else f"{duration(seconds)} ago"


def service(protocol: int, port: int | None) -> str:
    """With the name that this machine has for the port. What really runs there is not known."""
    name = protocols.NAMES.get(protocol, f"IP protocol {protocol}")
    if port is None:
        return name
    with suppress(OSError):
        return f"{name} {port} ({socket.getservbyport(port, name.lower())})"
    return f"{name} {port}"
