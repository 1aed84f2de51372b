# cython: legacy_implicit_noexcept=True
"""Rows as lines of CSV or of JSON."""

import json
from collections.abc import Mapping, Sequence

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import Doubles
from cython.cimports.nidsd.features.rows import cells, lines
from cython.cimports.nidsd.features.rows.lines import Column, Text
from cython.cimports.nidsd.features.rows.text import put_number

from nidsd.features.rows.layouts import Cell, Layout

ROWS_AT_ONCE = cython.declare(cython.int, 256)  # so that the buffer stays in cache


@cython.final
@cython.cclass
class LineWriter:
    """A formatter of one layout's rows. `added` names text columns that follow its own."""

    cells = cython.declare(dict, visibility="readonly")
    header = cython.declare(bytes, visibility="readonly")
    width: cython.Py_ssize_t
    client_first: cython.bint
    text_names: list[str]
    ending: bytes
    block: Block
    columns: cython.pointer[Column]
    count: cython.int
    buffer: bytearray

    def __init__(self, layout: Layout, added: Sequence[str] = (), as_json: bool = False) -> None:
        self.width, self.client_first = len(layout.features), layout.observes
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
                quote = '"' if Cell.JAVA_TIME <= cell <= Cell.SECOND_ADDRESS else ""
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

    def lines_of(
        self, rows: Snapshots, features: Doubles, texts: Mapping[str, bytes | Sequence[bytes]]
    ) -> bytes:
        """`texts` has, for each text column, one finished cell for all rows or one for each."""
        if (features.shape[0], features.shape[1]) != (rows.described, self.width):
            raise ValueError("the features do not fit the rows and the layout")
        given = [texts[name] for name in self.text_names]
        width: cython.Py_ssize_t = len(given)
        table: Block = Block((rows.described * width + 1) * cython.sizeof(Text))
        spans: cython.pointer[Text] = cython.cast(cython.pointer[Text], table.start)
        longest = sum(
            [point_at(spans + place, width, rows.described, given[place]) for place in range(width)]
        )
        size = ROWS_AT_ONCE * (self.count * (cells.MAX_CELL + lines.MAX_LEAD) + longest)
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
                    row: cython.Py_ssize_t = rows.items[at].row
                    if row >= 0:
                        values: cython.pointer[cython.double] = cython.address(features[row, 0])
                        out = self.put_row(out, rows.items + at, values, spans + row * width)
                        out = put_text(out, ending)
            pieces.append(start[: out - start])
        return b"".join(pieces)

    @cython.cfunc
    @cython.nogil
    def put_row(
        self,
        out: cython.p_char,
        snapshot: cython.pointer[Snapshot],
        features: cython.pointer[cython.double],
        texts: cython.pointer[Text],
    ) -> cython.p_char:
        at: cython.int
        for at in range(self.count):
            column: cython.pointer[Column] = self.columns + at
            memcpy(out, column.lead, lines.MAX_LEAD)  # a fixed size is copied fastest
            out += column.lead_size
            if column.cell <= cells.SECONDS:
                out = put_number(out, features[column.index], 6 * column.cell)
            elif column.cell == cells.TEXT:
                out = put_text(out, texts[column.index])
            else:
                out = cells.put_identity(out, snapshot, column.cell, self.client_first)
        return out


@cython.cfunc
@cython.exceptval(-1, check=False)
def point_at(
    spans: cython.pointer[Text], stride: cython.Py_ssize_t, count: cython.Py_ssize_t, texts: object
) -> cython.Py_ssize_t:
    """Returns the length of the longest."""
    longest: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(count):
        text: bytes = texts if isinstance(texts, bytes) else texts[at]  # type: ignore[index]
        spans[at * stride] = Text(text, len(text))
        longest = max(longest, len(text))
    return longest


@cython.cfunc
@cython.inline
@cython.nogil
def put_text(out: cython.p_char, text: Text) -> cython.p_char:
    memcpy(out, text.start, text.size)
    return out + text.size
