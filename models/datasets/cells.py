"""An Arrow column as numbers, or as categories."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nidsd.models.datasets.dataset import Indices
from nidsd.models.preprocessing import Floats

MISSING = {"", "na", "n/a", "#n/a", "null", "none", "?", "-"}
SPREADSHEET_NUMBER = re.compile(
    r"[-+(]?\d[\d.]*([,'\s\u202f]\d[\d.]*)+(e[-+]?\d+)?\)?|[-+]?[\d.,]+ ?%"
)
# The titles that spreadsheets and people give a row of totals, in some common languages.
TOTAL = (
    r"^\s*((grand|sub)[ -]?)?(totals?|totale|totaal|total général|sum|summe|somme|suma|soma|gesamt"
    r"|(gesamt)?ergebnis|average|mean|итого?|合計|合计|总计|總計|集計|합계)\s*:?\s*$"
)


class Categorical(NamedTuple):
    """A dictionary-encoded column: its distinct texts, and each row's index into them."""

    distinct: list[str]
    codes: Indices

    def where(self, chosen: list[bool]) -> np.typing.NDArray[np.bool_]:
        return np.array(chosen, dtype=bool)[self.codes]


def categorical_of(column: Any) -> Categorical:
    is_bytes = pa.types.is_binary(column.type)
    encoded = pc.dictionary_encode(column if is_bytes else pc.cast(column, pa.string()), "encode")
    texts = [
        one.decode(errors="replace") if is_bytes else one or ""
        for one in encoded.dictionary.to_pylist()
    ]
    return Categorical([text.strip() for text in texts], encoded.indices.to_numpy().astype(np.intp))


def names_a_total(column: Any) -> np.typing.NDArray[np.bool_]:
    if pa.types.is_nested(column.type):
        return np.zeros(len(column), dtype=bool)
    texts = pc.cast(column, pa.string(), safe=False)  # it may not be UTF-8
    found = pc.match_substring_regex(texts, TOTAL, ignore_case=True).fill_null(False)
    return np.asarray(found, dtype=bool)


def numbers_of(column: Any) -> Floats | None:
    """None unless every cell is plainly a number."""
    try:
        exact = pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        return None
    with np.errstate(over="ignore"):
        return exact.astype(np.float32)


def number_in(text: str) -> float | None:
    """NaN for a missing value, and None for a word."""
    text = text.casefold().replace("\u2212", "-").replace("\u221e", "inf").removeprefix("'")
    if text in MISSING:
        return math.nan
    if text in ("true", "false"):
        return float(text == "true")
    try:
        return int(text, 16) if text.startswith("0x") else float(text)
    except ValueError:
        return None
