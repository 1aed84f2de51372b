"""Reads a labels.csv: capture files, each with the rules that label its flows."""

import csv
import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from nidsd.features.errors import NidsdError
from nidsd.features.packets.host_traffic import MIXED_IN
from nidsd.features.rows.identities import Identities
from nidsd.models.classes import BENIGN, class_of
from nidsd.models.datasets.header import HEAD_LINES, MAX_LINE, cells_of, delimiter_of, find_header
from nidsd.models.datasets.known import OTHER, kind_of
from nidsd.models.datasets.label_rules import LabelRule
from nidsd.models.problems import first_problem

REQUIRED = ("file", "label")
FIELDS = tuple(LabelRule.model_fields)
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
UNLABELLED = -1
ANSWER = -2  # a flow that the victim of an attack began, toward the attacker
MIXED = -3  # a flow of the ordinary traffic that was mixed in
LAB = "lab"  # the origin that is never held out


@dataclass(frozen=True)
class Capture:
    """A capture file, with the rules that label its flows.

    The first rule that matches a flow labels it. A flow that none matches has no label.
    """

    path: Path
    rules: list[LabelRule]

    @property
    def name(self) -> str:
        return self.rules[0].file

    @property
    def origin(self) -> str:
        return self.rules[0].origin or self.name

    @property
    def attacks(self) -> list[LabelRule]:
        return list(filter(_is_attack, self.rules))

    def label(self, flows: Identities) -> NDArray[np.intp]:
        """The number of each flow's rule, or UNLABELLED, ANSWER or MIXED."""
        numbers = np.full(len(flows.serial), UNLABELLED)
        for number, rule in reversed(list(enumerate(self.rules))):
            numbers[rule.matches(flows)] = ANSWER if _is_attack(rule) else number
            numbers[rule.matches_onward(flows)] = number
        numbers[flows.interface == MIXED_IN] = MIXED
        return numbers


class CaptureIndex:
    """The captures of a labels.csv, by path and by file name."""

    def __init__(self, captures: Sequence[Capture]) -> None:
        self._by_path: dict[Path, list[Capture]] = {}
        self._by_name: dict[str, list[Capture]] = {}
        for capture in captures:
            self._by_path.setdefault(capture.path.resolve(), []).append(capture)
            self._by_name.setdefault(capture.path.name, []).append(capture)

    def rules_for(self, file: str) -> list[LabelRule]:
        """The rules of the capture at this path, or else of the only one with this name."""
        found = self._by_path.get(Path(file).resolve()) or self._by_name.get(Path(file).name, [])
        if len(found) != 1:
            raise NidsdError(
                f"{file}: the labels list {'several files' if found else 'no file'} of that name"
            )
        return found[0].rules


def lists_captures(path: Path) -> bool:
    """Whether a file is a labels.csv rather than a table of flows.

    A table may have a column `file` too, and a labels.csv may have notes that are numbers.
    """
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            rows = [cells_of(file.readline(MAX_LINE)) for _ in range(HEAD_LINES)]
    except csv.Error:
        return False
    at = next((at for at, row in enumerate(rows) if "file" in map(_field_of, row)), None)
    if at is None or kind_of(rows[at]) is not OTHER:
        return False
    header = list(map(_field_of, rows[at]))
    lines = [dict(zip(header, row, strict=False)) for row in rows[at + 1 :] if any(row)]
    others = [cell for line in lines for name, cell in line.items() if name not in FIELDS]
    if {"attacker", "victim"} & set(header) or not any(map(NUMBER.fullmatch, others)):
        return True
    # Many flows come from one file, but a list has no reason to give a rule twice.
    are_rules = len({tuple(map(line.get, FIELDS)) for line in lines}) == len(lines)
    return are_rules and any(_place_of(path, line.get("file", "")).is_file() for line in lines)


def read_labels(path: Path) -> list[Capture]:
    rules: dict[Path, list[LabelRule]] = {}
    origins: dict[str, str] = {}  # one spelled in two ways would be on both sides of a split
    try:
        for rule in _read_rules(path):
            origin = origins.setdefault(_fold(rule.origin), rule.origin)
            rule = rule.model_copy(update={"origin": origin})
            rules.setdefault(_place_of(path, rule.file), []).append(rule)
    except OSError as error:
        raise NidsdError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise NidsdError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise NidsdError(f"{path}: not valid CSV: {error}") from None
    if not rules:
        raise NidsdError(f"{path}: it lists no capture")
    return [Capture(file, its_rules) for file, its_rules in rules.items()]


def _is_attack(rule: LabelRule) -> bool:
    return class_of(rule.label, "all") != BENIGN


def _place_of(labels: Path, file: str) -> Path:
    return labels.parent / file.replace("\\", "/")


def _field_of(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _read_rules(path: Path) -> Iterator[LabelRule]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        head = [file.readline() for _ in range(HEAD_LINES)]
        try:
            above = find_header(list(map(cells_of, head)), REQUIRED)
        except ValueError as error:
            raise NidsdError(f"{path}: {error}") from None
        below = chain(filter(None, head[above:]), file)
        delimiter = delimiter_of(head[above])
        reader = csv.reader(below, delimiter=delimiter, strict=True, skipinitialspace=True)
        lines = ([cell.strip() for cell in line] for line in reader)
        rows = (cells for cells in lines if any(cells))
        header = list(map(_field_of, next(rows, [])))
        _check_header(path, header)
        for cells in rows:
            place = f"{path}, line {above + reader.line_num}"
            if any(cells[len(header) :]) or len(cells) < len([name for name in header if name]):
                raise NidsdError(f"{place}: {len(cells)} cells under {len(header)} columns")
            try:
                yield LabelRule.model_validate(dict(zip(header, cells, strict=False)))
            except ValidationError as error:
                problem = first_problem(error)
                raise NidsdError(f"{place}: {problem['loc'][0]}: {problem['msg']}") from None


def _check_header(path: Path, header: list[str]) -> None:
    if not set(REQUIRED) <= set(header):
        raise NidsdError(
            f"{path}: its header must name the columns file and label;"
            f" it has {','.join(header)[:60]!r}"
        )
    for name in header:
        if name and header.count(name) > 1:
            raise NidsdError(f"{path}: the column {name} is there twice")
        # A misspelt column would be left out, and its rule would match far too much.
        alike = difflib.get_close_matches(name, FIELDS, n=1, cutoff=0.8)
        if alike and alike[0] not in header:
            raise NidsdError(f"{path}: unknown column {name!r}; did you mean {alike[0]}?")
