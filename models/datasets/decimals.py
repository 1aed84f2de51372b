"""Numbers with decimal commas, as spreadsheets save them in much of the world."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from nidsd.features.errors import NidsdError

POINT = r"^\s*[-+]?\d*\.\d+([eE][-+]?\d+)?\s*$"
COMMA = r"^\s*([-+]?\d*),(\d+([eE][-+]?\d+)?)\s*$"
THOUSANDS = r"^\s*[-+]?[1-9]\d?\d?,\d\d\d\s*$"  # 1,234 may be either
TEXT_TYPES = pa.binary(), pa.string(), pa.large_string()
ADVICE = "save plain numbers, with one kind of decimal mark and no thousands separator"


class DecimalMarks:
    """The decimal marks of one file. Commas are read as such, and `check` says if that was safe."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._point = self._comma = ""  # where one of each is
        self._is_certain = False  # that the commas are not between thousands

    def with_points(self, name: str, column: Any) -> Any:
        if column.type not in TEXT_TYPES:
            return column
        characters = column.buffers()[-1].to_pybytes()  # far quicker to search than the cells
        if not self._point and b"." in characters:
            self._point = _first(name, _matching(column, POINT))
        if b"," not in characters:
            return column
        commas = _matching(column, COMMA)
        self._comma = self._comma or _first(name, commas)
        self._is_certain = self._is_certain or len(_matching(commas, THOUSANDS)) < len(commas)
        return pc.replace_substring_regex(column, COMMA, r"\1.\2")

    def check(self) -> None:
        """After the file's last row."""
        if self._comma and self._point:
            raise NidsdError(f"{self._source}: {self._comma}, and {self._point}; {ADVICE}")
        if self._comma and not self._is_certain:
            raise NidsdError(f"{self._source}: {self._comma}, which may mean thousands; {ADVICE}")


def _matching(column: Any, pattern: str) -> Any:
    return column.filter(pc.match_substring_regex(column, pattern))


def _first(name: str, cells: Any) -> str:
    return f"the column {name} has {cells[0].cast(pa.string()).as_py()!r}" if len(cells) else ""
