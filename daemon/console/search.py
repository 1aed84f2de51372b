"""Search and paging. A search of findings reads a covering index once, and one page's records."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, reduce
from itertools import islice
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from nidsd.daemon.console import queries
from nidsd.daemon.console.search_words import TITLES, Word, plain, readings_of
from nidsd.daemon.inventory.records import PeerRecord
from nidsd.daemon.inventory.vendors import vendor_of
from nidsd.daemon.state.history import files
from nidsd.daemon.state.history.queries import devices_with
from nidsd.daemon.state.views import BY_ROLE, DEVICE_SHOWN, MUTED, Scope, devices_among

PEERS_ON_A_PAGE, LEADS_AT_ONCE = 20, 100
# A hub's own leads have no sensor, and name those that saw them.
AT_THE_SITE = """(sensor = :sensor OR (sensor = '' AND rowid IN (
    SELECT rowid FROM findings INDEXED BY findings_by_kind WHERE sensor = '' AND is_lead = 1
    AND :sensor IN (SELECT value FROM json_each(record, '$.nidsd.sensors'))
)))"""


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
    rows = _findings(state, query, "findings_by_time WHERE is_lead = 0", "last_seen DESC")
    found = page_of(rows, len(rows), query)
    return found._replace(rows=queries.findings_at(state, found.rows))


def leads(state: Connection, query: Query) -> Found:
    """The highest rank first, but those that are handled after all the others."""
    rows = _findings(state, query, "leads_by_rank WHERE is_lead", "rank DESC, last_seen DESC")
    found = page_of(_handled_last(state, rows), len(rows), query)
    return found._replace(rows=queries.findings_at(state, found.rows))


def devices(state: Connection, query: Query) -> Found:
    """Attackers first, then victims, and otherwise the busiest."""
    rows = f"devices WHERE {DEVICE_SHOWN} ORDER BY {BY_ROLE}, sent + received DESC"
    ids = [id for (id,) in state.execute(f"SELECT id FROM {rows}", query.scope._asdict())]
    search = _Search(state, query.scope)

    def found_by(words: list[Word]) -> list[str]:
        left = reduce(search.devices_among, words, set(ids))
        return [id for id in ids if id in left]

    ids = _first_found(found_by, query)
    found = page_of(ids, len(ids), query)
    return found._replace(rows=devices_among(state, query.scope, found.rows))


def peers(state: Connection, device: str, query: Query) -> Found:
    """The busiest first."""
    order = "ORDER BY sent + received DESC, server, port"
    rows = state.execute(f"SELECT * FROM peers WHERE device = ? {order}", [device]).fetchall()
    return page_of(map(PeerRecord._make, rows), len(rows), query._replace(size=PEERS_ON_A_PAGE))


class _Search:
    """Turns words into SQL. Their text is only ever in `values`."""

    def __init__(self, state: Connection, scope: Scope) -> None:
        self.values: dict[str, object] = scope._asdict()
        self._state, self._scope = state, scope

    def condition(self, word: Word) -> str:
        """On a finding. It has no part that cannot hold, since each is tried on every row."""
        parts = []
        if own := self._devices_called(word):
            parts += [f"{end}_device IN {self._list(own)}" for end in ("src", "dest")]
        if word.is_address:  # it must be whole, or 10.0.0.1 would find 10.0.0.10
            return " OR ".join([f"{self._mark(word.text)} IN (src_ip, dest_ip)", *parts])
        if classes := [name for name, title in TITLES.items() if word.text in title]:
            parts.insert(0, f"class IN {self._list(classes)}")
        if re.fullmatch(r"[\da-f.:]+", word.text):
            parts += [f"instr({end}_ip, {self._mark(word.text)})" for end in ("src", "dest")]
        if word.finding:
            parts.append(f"rowid IN (SELECT rowid FROM {self._with_id(*word.finding)})")
        return " OR ".join([*parts, f"class {self._like(word)}", self._named("domain", word)])

    def devices_among(self, ids: set[str], word: Word) -> set[str]:
        """Those that the word finds. It stops looking once it has found them all."""
        missing = set(ids)
        for found in self._devices_found_by(word) if ids else ():
            missing.difference_update(found)
            if not missing:
                break
        return ids - missing

    def _devices_found_by(self, word: Word) -> Iterator[Iterable[str]]:
        yield (own := self._devices_called(word))
        sources = "src_device FROM findings INDEXED BY findings_by_time WHERE"
        if word.is_address:
            address = self._mark(word.text)
            yield self._column(f"device FROM peers WHERE server = {address}")
            if own:  # it is the device that is wanted, and not all that ever asked it something
                return
            yield self._column(f"{sources} dest_ip = {address}")
            if not self._folder:  # less exact than the history
                domain = f"(SELECT domain FROM domains WHERE address = {address})"
                yield self._column(f"device FROM peers WHERE server = {domain}")
        else:
            yield self._column(
                f"device FROM peers WHERE is_named AND {self._named('server', word)}"
            )
            classes = [name for name, title in TITLES.items() if word.text in (name, title)]
            of_class = f"class IN {self._list(classes)} OR" if classes else ""
            yield self._column(f"{sources} {of_class} {self._named('domain', word)}")
        if word.finding:
            for end in "src", "dest":
                yield self._column(f"{end}_device FROM {self._with_id(*word.finding)}")
        if word.server and self._folder:
            yield devices_with(self._folder, word.server)

    def _devices_called(self, word: Word) -> list[str]:
        if word.is_address:
            whole = self._mark(f" {word.text} ")
            return self._column(f"id FROM devices WHERE instr(' ' || addresses || ' ', {whole})")
        return [id for id, text in self._descriptions if word.text in text]

    @cached_property
    def _descriptions(self) -> list[tuple[str, str]]:
        """Each device's id, and all the text by which it is found."""
        query = f"SELECT id, mac, label, name, addresses FROM devices WHERE {DEVICE_SHOWN}"
        found = []
        for id, mac, *names in self._state.execute(query, self._scope._asdict()):
            names += (mac.replace(":", mark) for mark in (":", "-", "") if mac)
            found.append((id, plain("\n".join(filter(None, (id, vendor_of(mac), *names))))))
        return found

    @cached_property
    def _folder(self) -> Path | None:
        """If it has a history. A state of an earlier version is read from a copy with no file."""
        query = "SELECT CAST(file AS BLOB) FROM pragma_database_list"
        file = self._state.execute(query).fetchone()[0]
        folder = Path(os.fsdecode(file or b"")).parent
        return folder if file and (folder / files.FOLDER_NAME).is_dir() else None

    def _with_id(self, start: str, sensor: str) -> str:
        rows = f"findings WHERE id >= {self._mark(start)} AND id < {self._mark(start + 'g')}"
        return f"{rows} AND sensor = {self._mark(sensor)} COLLATE NOCASE" if sensor else rows

    def _named(self, column: str, word: Word) -> str:
        above = f" OR {column} IN {self._list(word.domains)}" if word.domains else ""
        return f"({column} NOT NULL AND ({column} {self._like(word)}{above}))"

    def _like(self, word: Word) -> str:
        pattern = re.sub(r"[!%_]", r"!\g<0>", word.text)
        return f"LIKE {self._mark(f'%{pattern}%')} ESCAPE '!'"

    def _column(self, query: str) -> list[str]:
        return [one for (one,) in self._state.execute(f"SELECT DISTINCT {query}", self.values)]

    def _list(self, texts: list[str]) -> str:
        return f"(SELECT value FROM json_each({self._mark(json.dumps(texts))}))"

    def _mark(self, text: str) -> str:
        self.values[name := f"value{len(self.values)}"] = text
        return f":{name}"


def _findings(state: Connection, query: Query, index: str, order: str) -> list[int]:
    """The rowids of all that are found."""
    search = _Search(state, query.scope)
    shown = [f"{MUTED} = {int(query.muted)}"]
    shown += [AT_THE_SITE] if query.scope.sensor else []

    def found_by(words: list[Word]) -> list[int]:
        where = " AND ".join([*shown, *(f"({search.condition(word)})" for word in words)])
        rows = f"SELECT rowid AS row FROM findings INDEXED BY {index} AND {where} ORDER BY {order}"
        # One array, since Python takes longer over a row than SQLite takes to search it.
        array = state.execute(f"SELECT json_group_array(row) FROM ({rows})", search.values)
        return list(json.loads(array.fetchone()[0]))

    return _first_found(found_by, query)


def _first_found(found_by: Callable[[list[Word]], list[Any]], query: Query) -> list[Any]:
    return next(filter(None, map(found_by, readings_of(query.text))), [])


def _handled_last(state: Connection, rows: list[int]) -> Iterator[int]:
    """No index says which are handled, so rows are read only as far as they are asked for."""
    query = "SELECT value FROM json_each(?) CROSS JOIN findings ON findings.rowid = value"
    handled: dict[int, None] = {}
    for start in range(0, len(rows), LEADS_AT_ONCE):
        part = rows[start : start + LEADS_AT_ONCE]
        found = state.execute(f"{query} WHERE handled NOT NULL", [json.dumps(part)])
        handled |= {row: None for (row,) in found}
        yield from (row for row in part if row not in handled)
    yield from handled


def page_of(rows: Iterable[Any], total: int, query: Query) -> Found:
    """A page past the end is the last."""
    pages = max(-(-total // query.size), 1)
    page = min(query.page, pages)
    return Found(list(islice(rows, (page - 1) * query.size, page * query.size)), total, page, pages)
