"""A request as a page or an action sees it, and what a page answers."""

import re
from collections.abc import Mapping
from datetime import UTC, timedelta, timezone, tzinfo
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from nidsd.daemon.console import search
from nidsd.daemon.state import views
from nidsd.features.errors import NidsdError


class NotFoundError(NidsdError):
    """The state holds no such finding or device."""


class Visit(NamedTuple):
    """A request. `fields` are those of its path, and of its query or form."""

    state: Connection
    now: int
    fields: dict[str, str]
    folder: Path

    def field(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def number(self, name: str) -> int:
        """0 if it is none."""
        return int(self.field(name)) if re.fullmatch(r"\d{1,18}", self.field(name)) else 0

    def link(self, *path: object, **fields: object) -> str:
        """It keeps the chosen site."""
        return link(*path, **{"sensor": self.field("sensor")} | fields)

    @property
    def scope(self) -> views.Scope:
        return views.Scope(self.now, self.field("sensor"))

    @property
    def query(self) -> search.Query:
        page, muted = self.number("page") or 1, bool(self.field("muted"))
        return search.Query(self.scope, self.field("q"), page, muted=muted)


class Page(NamedTuple):
    """A template's name, and its values."""

    template: str
    values: Mapping[str, object]


def link(*path: object, **fields: object) -> str:
    """Empty fields are left out."""
    query = urlencode({name: value for name, value in sorted(fields.items()) if value})
    return "/" + "/".join(quote(str(part), safe="") for part in path) + f"?{query}" * bool(query)


def zone_in(header: str) -> tzinfo:
    """From a name and the minutes east of UTC. Systems lack some names that browsers use."""
    if not (match := re.fullmatch(r"((?:[\w+-]{1,32}/?){1,3}) (-?\d{1,3})", header, re.ASCII)):
        return UTC
    try:
        return ZoneInfo(match[1])
    except (LookupError, ValueError, OSError):
        return timezone(timedelta(minutes=int(match[2])))
