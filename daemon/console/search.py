"""Search and paging. A search of findings reads a covering index, and only one page's records."""

import json
from contextlib import suppress
from ipaddress import ip_address
from sqlite3 import Connection
from typing import Any, NamedTuple

from nidsd.daemon.console import queries
from nidsd.daemon.findings.classes import CLASSES
from nidsd.daemon.inventory.records import PeerRecord
from nidsd.daemon.state.mutes import IN_FORCE
from nidsd.daemon.state.views import DEVICE_SHOWN, SHOWN, Scope

MAX_WORDS, MAX_LETTERS = 4, 300

# Conditions on one word. An address must be whole, or 10.0.0.1 would find 10.0.0.10.
NAMED = "id LIKE {like} OR label LIKE {like} OR name LIKE {like} OR addresses LIKE {like}"
ADDRESSED = "instr(' ' || addresses || ' ', ' ' || {word} || ' ')"
AT_AN_END = (
    "src_device IN (SELECT id FROM devices WHERE {0})"
    " OR dest_device IN (SELECT id FROM devices WHERE {0})"
)


class Match(NamedTuple):
    """A table's conditions: for a word that is an address, and for any other."""

    address: str
    text: str


FINDINGS = Match(
    "{word} IN (src_ip, dest_ip) OR " + AT_AN_END.format(ADDRESSED),
    "class LIKE {like} OR class IN (SELECT value FROM json_each({classes})) OR domain LIKE {like}"
    " OR src_ip LIKE {like} OR dest_ip LIKE {like} OR " + AT_AN_END.format(NAMED),
)
DEVICES = Match(
    ADDRESSED + " OR id IN (SELECT device FROM peers WHERE server = {word})",
    NAMED + " OR id IN (SELECT device FROM peers WHERE is_named AND server LIKE {like})"
    " OR id IN (SELECT src_device FROM findings INDEXED BY findings_by_time"
    " WHERE {is_class} AND is_lead IN (0, 1) AND class = {word})",
)


class Query(NamedTuple):
    """Words that must all be found, and the page that is wanted."""

    scope: Scope
    text: str = ""
    page: int = 1
    size: int = 50
    muted: bool = False  # the muted findings, in place of the others


class Found(NamedTuple):
    """One page of what was found."""

    rows: list[Any]
    total: int
    page: int
    pages: int


def incidents(state: Connection, query: Query) -> Found:
    """The latest first."""
    where, values = _conditions(query.text, FINDINGS)
    rows = f"findings INDEXED BY findings_by_time WHERE is_lead = 0 AND {_shown(query)} AND {where}"
    found = _page(state, "rowid", rows, "last_seen DESC", values, query)
    return found._replace(rows=queries.findings_at(state, [row for (row,) in found.rows]))


def leads(state: Connection, query: Query) -> Found:
    """The highest rank first."""
    where, values = _conditions(query.text, FINDINGS)
    rows = f"findings INDEXED BY leads_by_rank WHERE is_lead AND {_shown(query)} AND {where}"
    found = _page(state, "rowid", rows, "rank DESC, last_seen DESC", values, query)
    return found._replace(rows=queries.findings_at(state, [row for (row,) in found.rows]))


def devices(state: Connection, query: Query) -> Found:
    """The busiest first."""
    where, values = _conditions(query.text, DEVICES)
    rows = f"devices WHERE {DEVICE_SHOWN} AND {where}"
    found = _page(state, "id", rows, "sent + received DESC", values, query)
    return found._replace(rows=queries.known_devices(state, [id for (id,) in found.rows]))


def peers(state: Connection, device: str, query: Query) -> Found:
    """The busiest first."""
    rows, order = "peers WHERE device = :id", "sent + received DESC, server, port"
    found = _page(state, "*", rows, order, {"id": device}, query._replace(size=20))
    return found._replace(rows=list(map(PeerRecord._make, found.rows)))


def _shown(query: Query) -> str:
    return f"mute IN ({IN_FORCE}) AND :sensor IN ('', sensor)" if query.muted else SHOWN


def _conditions(text: str, match: Match) -> tuple[str, dict[str, object]]:
    conditions, values = ["1"], dict[str, object]()
    for number, word in enumerate(text[:MAX_LETTERS].split()[:MAX_WORDS]):
        condition = match.text
        with suppress(ValueError):
            word, condition = str(ip_address(word)), match.address
        classes = [name for name, one in CLASSES.items() if word.lower() in one.title.lower()]
        plain = word.replace("!", "!!").replace("%", "!%").replace("_", "!_").replace("\0", "!!")
        own = {"word": word, "like": f"%{plain}%", "classes": json.dumps(classes)}
        values |= {f"{key}{number}": value for key, value in own.items()}
        marks = {key: f":{key}{number}" for key in own}
        marks["like"] += " ESCAPE '!'"
        conditions.append(f"({condition.format(**marks, is_class=int(word in CLASSES))})")
    return " AND ".join(conditions), values


def _page(
    state: Connection, columns: str, rows: str, order: str, values: dict[str, object], query: Query
) -> Found:
    """A page past the end is the last."""
    values = values | query.scope._asdict()

    def read(page: int) -> list[Any]:
        part = f"ORDER BY {order} LIMIT {query.size} OFFSET {(page - 1) * query.size}"
        return state.execute(f"SELECT {columns} FROM {rows} {part}", values).fetchall()

    if query.page == 1 and len(first := read(1)) < query.size:  # one pass is enough
        return Found(first, len(first), 1, 1)
    total = state.execute(f"SELECT count(*) FROM {rows}", values).fetchone()[0]
    pages = max(-(-total // query.size), 1)
    page = min(query.page, pages)
    return Found(first if query.page == 1 else read(page), total, page, pages)
