# cython: legacy_implicit_noexcept=True
"""Rows as lines of CSV or of JSON."""

import json
from collections.abc import Callable, Mapping, Sequence

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.libc.time import strftime, time_t, tm
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND, Doubles
from cython.cimports.nidsd.features.rows import lines
from cython.cimports.nidsd.features.rows.lines import Column, Text
from cython.cimports.nidsd.features.rows.text import put_address, put_number, put_whole

from nidsd.features.rows.layouts import Cell, Layout

ROWS_AT_ONCE = cython.declare(cython.int, 256)  # so that the buffer stays in cache


@cython.final
@cython.cclass
class LineWriter:
    """`added` names text columns that follow the layout's own."""

    cells = cython.declare(dict, visibility="readonly")
    header = cython.declare(bytes, visibility="readonly")
    compute: Callable[[Snapshots], object]
    text_names: list[str]
    ending: bytes
    block: Block
    columns: cython.pointer[Column]
    count: cython.int
    buffer: bytearray

    def __init__(self, layout: Layout, added: Sequence[str] = (), as_json: bool = False) -> None:
        self.compute = layout.compute
        self.cells = dict(layout.columns) | dict.fromkeys(added, Cell.TEXT)
        self.text_names = [name for name, cell in self.cells.items() if cell == Cell.TEXT]
        self.header = b"" if as_json else ",".join(self.cells).encode() + b"\n"
        self.count = len(self.cells)
        self.block = Block(self.count * cython.sizeof(Column))
        self.columns = cython.cast(cython.pointer[Column], self.block.start)
        self.buffer = bytearray()
        quote = ""
        for at, (name, cell) in enumerate(self.cells.items()):
            lead = "," if at else ""
            if as_json:
                lead = f"{quote}{lead or '{'}{json.dumps(name)}:"
                quote = '"' if Cell.JAVA_TIME <= cell <= Cell.TARGET else ""
            names = self.text_names if cell == Cell.TEXT else layout.features
            self.set_column(at, cell, names.index(name) if name in names else 0, lead + quote)
        self.ending = f"{quote}}}\n".encode() if as_json else b"\n"

    def set_column(self, at: cython.int, cell: cython.int, index: cython.int, lead: str) -> None:
        data: bytes = lead.encode()
        if len(data) > lines.MAX_LEAD:
            raise ValueError(f"the column name in {lead} is too long")
        self.columns[at].cell, self.columns[at].index = cell, index
        self.columns[at].lead_size = len(data)
        memcpy(self.columns[at].lead, cython.cast(cython.p_char, data), len(data))

    def lines_of(self, rows: Snapshots, texts: Mapping[str, bytes | Sequence[bytes]]) -> bytes:
        """`texts` has, for each text column, one finished cell for all rows or one for each."""
        features: Doubles = self.compute(rows)
        given = [texts[name] for name in self.text_names]
        width: cython.Py_ssize_t = len(given)
        table: Block = Block((rows.count * width + 1) * cython.sizeof(Text))
        cells: cython.pointer[Text] = cython.cast(cython.pointer[Text], table.start)
        longest = sum(
            [point_at(cells + place, width, rows.count, given[place]) for place in range(width)]
        )
        size = ROWS_AT_ONCE * (self.count * (lines.MAX_CELL + lines.MAX_LEAD) + longest)
        if len(self.buffer) < size:
            self.buffer = bytearray(size)
        start: cython.p_char = self.buffer
        ending: Text = Text(self.ending, len(self.ending))
        pieces = []
        first: cython.Py_ssize_t
        at: cython.Py_ssize_t
        for first in range(0, rows.count, ROWS_AT_ONCE):
            out: cython.p_char = start
            with cython.nogil:
                for at in range(first, min(first + ROWS_AT_ONCE, rows.count)):
                    flow: cython.pointer[Flow] = cython.address(rows.items[at].flow)
                    out = self.put_row(
                        out, flow, cython.address(features[at, 0]), cells + at * width
                    )
                    out = put_text(out, ending)
            pieces.append(start[: out - start])
        return b"".join(pieces)

    @cython.cfunc
    @cython.nogil
    def put_row(
        self,
        out: cython.p_char,
        flow: cython.pointer[Flow],
        features: cython.pointer[cython.double],
        texts: cython.pointer[Text],
    ) -> cython.p_char:
        at: cython.int
        for at in range(self.count):
            column: cython.pointer[Column] = self.columns + at
            memcpy(out, column.lead, lines.MAX_LEAD)  # a fixed size is copied fastest
            out += column.lead_size
            if column.cell <= lines.SECONDS:
                out = put_number(out, features[column.index], 6 * column.cell)
            elif column.cell == lines.TEXT:
                out = put_text(out, texts[column.index])
            else:
                out = put_identity(out, flow, column.cell)
        return out


@cython.cfunc
@cython.exceptval(-1, check=False)
def point_at(
    cells: cython.pointer[Text], stride: cython.Py_ssize_t, count: cython.Py_ssize_t, texts: object
) -> cython.Py_ssize_t:
    """Returns the length of the longest."""
    longest: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(count):
        text: bytes = texts if isinstance(texts, bytes) else texts[at]  # type: ignore[index]
        cells[at * stride] = Text(text, len(text))
        longest = max(longest, len(text))
    return longest


@cython.cfunc
@cython.inline
@cython.nogil
def put_text(out: cython.p_char, text: Text) -> cython.p_char:
    memcpy(out, text.start, text.size)
    return out + text.size


@cython.cfunc
@cython.nogil
def put_identity(out: cython.p_char, flow: cython.pointer[Flow], cell: cython.int) -> cython.p_char:
    source: cython.int = flow.forward
    if cell == lines.FLOW_ID:
        out = then_dash(put_host(out, flow, source))
        out = then_dash(put_host(out, flow, 1 - source))
        out = then_dash(put_whole(out, flow.tuple.port[source]))
        out = then_dash(put_whole(out, flow.tuple.port[1 - source]))
        return put_whole(out, flow.tuple.protocol)
    if cell in (lines.SOURCE, lines.TARGET):
        return put_host(out, flow, source if cell == lines.SOURCE else 1 - source)
    start: int64_t = flow.start - flow.skew
    if cell == lines.MICROSECONDS:
        return put_whole(out, cython.cast(uint64_t, start))
    seconds: time_t = start // SECOND
    parts = cython.declare(tm)
    lines.localtime_r(cython.address(seconds), cython.address(parts))
    if cell == lines.JAVA_TIME:
        return out + strftime(out, lines.MAX_CELL, "%d/%m/%Y %I:%M:%S %p", cython.address(parts))
    return out + strftime(out, lines.MAX_CELL, "%Y-%m-%d %H:%M:%S", cython.address(parts))


@cython.cfunc
@cython.nogil
def put_host(out: cython.p_char, flow: cython.pointer[Flow], side: cython.int) -> cython.p_char:
    return put_address(out, flow.tuple.version, cython.address(flow.tuple.address[side]))


@cython.cfunc
@cython.nogil
def then_dash(out: cython.p_char) -> cython.p_char:
    out[0] = ord("-")
    return out + 1
