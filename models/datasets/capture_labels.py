"""Reads a labels.csv: capture files, each with the rules that label its flows."""

import csv
import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from nidsd.features.errors import NidsdError
from nidsd.features.packets.host_traffic import MIXED_IN
from nidsd.features.rows.identities import Identities
from nidsd.models.classes import BENIGN, class_of
from nidsd.models.datasets.known import delimiter_of
from nidsd.models.datasets.label_rules import LabelRule
from nidsd.models.validation import first_problem

REQUIRED = ("file", "label")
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
        return [rule for rule in self.rules if class_of(rule.label, "all") != BENIGN]

    def label(self, flows: Identities) -> NDArray[np.intp]:
        """The number of each flow's rule, or UNLABELLED, ANSWER or MIXED."""
        numbers = np.full(len(flows.serial), UNLABELLED)
        for number, rule in reversed(list(enumerate(self.rules))):
            numbers[rule.matches(flows)] = ANSWER if rule in self.attacks else number
            numbers[rule.matches_onward(flows)] = number
        numbers[flows.interface == MIXED_IN] = MIXED
        return numbers


def lists_captures(path: Path) -> bool:
    """Whether a file is a labels.csv rather than a table of flows."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = file.readline(4096).lower().replace("\0", "")
    return "file" in "".join(letter if letter.isalnum() else " " for letter in header).split()


def read_labels(path: Path) -> list[Capture]:
    rules: dict[Path, list[LabelRule]] = {}
    try:
        for rule in _read_rules(path):
            rules.setdefault(path.parent / rule.file.replace("\\", "/"), []).append(rule)
    except OSError as error:
        raise NidsdError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise NidsdError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise NidsdError(f"{path}: not valid CSV: {error}") from None
    if not rules:
        raise NidsdError(f"{path}: it lists no capture")
    return [Capture(file, its_rules) for file, its_rules in rules.items()]


def rules_for(file: str, captures: Sequence[Capture]) -> list[LabelRule]:
    """The rules of the capture at this path, or else of the only one with this name."""
    path = Path(file).resolve()
    found = [capture for capture in captures if capture.path.resolve() == path]
    found = found or [capture for capture in captures if capture.path.name == Path(file).name]
    if len(found) != 1:
        raise NidsdError(
            f"{file}: the labels list {'several files' if found else 'no file'} of that name"
        )
    return found[0].rules


def _read_rules(path: Path) -> Iterator[LabelRule]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        delimiter = delimiter_of(file.readline())
        file.seek(0)
        reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
        lines = ([cell.strip() for cell in line] for line in reader)
        rows = (cells for cells in lines if any(cells))
        header = [name.lower().replace(" ", "_") for name in next(rows, [])]
        _check_header(path, header)
        for cells in rows:
            place = f"{path}, line {reader.line_num}"
            if any(cells[len(header) :]) or len(cells) < len([name for name in header if name]):
                raise NidsdError(f"{place}: {len(cells)} cells under {len(header)} columns")
            try:
                yield LabelRule.model_validate(dict(zip(header, cells, strict=False)))
            except ValidationError as error:
                problem = first_problem(error)
                raise NidsdError(f"{place}: {problem.location[0]}: {problem.cause}") from None


def _check_header(path: Path, header: list[str]) -> None:
    if not set(REQUIRED) <= set(header):
        raise NidsdError(
            f"{path}: the first line must name the columns file and label;"
            f" it has {','.join(header)[:60]!r}"
        )
    for name in header:
        if name and header.count(name) > 1:
            raise NidsdError(f"{path}: the column {name} is there twice")
        # A misspelt column would be left out, and its rule would match far too much.
        alike = difflib.get_close_matches(name, LabelRule.model_fields, n=1, cutoff=0.8)
        if alike and alike[0] not in header:
            raise NidsdError(f"{path}: unknown column {name!r}; did you mean {alike[0]}?")
