"""Checks that code which writes columns through a pointer writes one for each name.

Such a module writes one blank row as it is imported, so that real rows need no check.
"""

from collections.abc import Sequence

MAX_COLUMNS = 1024  # room for that blank row, however wrong its names are


def check_columns(group: str, written: int, names: Sequence[str]) -> None:
    if written != len(names):
        raise ImportError(f"the {group} features have {len(names)} names but {written} columns")
