"""Finds a table's header, below any title that a spreadsheet or an export put above it."""

import csv
from collections.abc import Collection, Sequence

from nidsd.models.datasets import known

HEAD_LINES = 20  # the header is one of a file's first lines
MAX_LINE = 1 << 20


def delimiter_of(line: str) -> str:
    return max(",;\t|", key=line.count)


def cells_of(line: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter_of(line), skipinitialspace=True), [])


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The place of the row that names most of the wanted columns, or of a known layout's.

    With none, it is the first that is not empty. Raises ValueError if no row is, or if a row of
    data would be lost as a title.
    """
    keys = set(map(known.key_of, wanted))
    named = {at: _places_named(row, keys) for at, row in enumerate(rows) if "".join(row).strip()}
    if not named:
        raise ValueError("it is empty, and needs a line that names the columns")
    header = max(named, key=lambda at: len(named[at]))
    for at, row in enumerate(rows[:header]):
        is_filled = at in named and len(row) == len(rows[header])
        if is_filled and all(row[place].strip() for place in named[header]):
            raise ValueError(
                f"line {at + 1} looks like a row, but is above the header in line {header + 1};"
                " move or delete it"
            )
    return header


def _places_named(row: Sequence[str], keys: set[str]) -> list[int]:
    kind = known.kind_of(row)
    if kind is not known.OTHER:
        keys = keys | kind.signature | set(kind.labels)
    return [at for at, cell in enumerate(row) if known.key_of(cell) in keys]
