"""Tables of flows, as they are published, to one dataset."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from nidsd.features.errors import NidsdError
from nidsd.models.classes import BENIGN, class_of
from nidsd.models.datasets import files, known
from nidsd.models.datasets.cells import SPREADSHEET_NUMBER, number_in, numbers_of, words_of
from nidsd.models.datasets.columns import GIVEAWAY, Columns, Reading
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.preprocessing import Floats

log = logging.getLogger(__name__)

UNLABELLED = {"", "needlabel", "needmanuallabel", "no_label", "nan"}
MAX_WORDS = 32  # a column of words with more is an identifier; with fewer, an input for each
MAX_STRAY_SHARE = 0.01  # of a column's cells that may be words among numbers, and count as missing


class Block(NamedTuple):
    names: list[str]
    values: Floats  # a column for each name; words are numbered


def read_tables(
    paths: Sequence[Path], reading: Reading, show: Callable[[float], None] = lambda share: None
) -> Dataset:
    """Its classes are the labels as they are written."""
    sources, table = files.sources_in(paths), Table(reading)
    done, total = 0, sum(source.size for source in sources) or 1
    for source in sources:
        columns = None
        for header, cells, position in files.read_source(source):
            columns = columns or table.begin(source.name, header)
            table.add(source.name, columns, cells)
            show((done + position) / total)
        done += source.size
    return table.finish([PurePath(path).name for path in paths])


class Table:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._kind: known.Kind | None = None
        self._blocks: list[Block] = []
        self._labels: list[Indices] = []
        self._groups: list[Indices] = []
        self._label_numbers: dict[str, int] = {}
        self._group_numbers: dict[str, int] = {}
        self._words: dict[str, dict[str, int]] = {}  # of the columns that hold words
        self._seen: set[str] = set()
        self._strays: Counter[str] = Counter()
        self._stray_example: dict[str, str] = {}
        self._dropped: dict[str, str] = {}
        self._notes: Counter[str] = Counter()
        for name, is_word, word in (feature.partition("=") for feature in reading.features or ()):
            if is_word:
                _number([word], self._words.setdefault(name, {}))

    def begin(self, source: str, header: list[str]) -> Columns:
        columns = Columns(source, header, self._reading)
        if self._kind and self._kind != columns.kind:
            raise NidsdError(
                f"{source} is {columns.kind.name}, and the files before it are {self._kind.name};"
                " their columns do not mean the same"
            )
        self._kind = columns.kind
        self._dropped |= columns.dropped
        return columns

    def add(self, source: str, columns: Columns, cells: list[Any]) -> None:
        kept = self._real_rows(columns, cells)
        labels = self._label_codes(columns, cells)
        if self._reading.needs_labels and (lacking := kept & (labels < 0)).any():
            if not self._reading.drop_unlabelled:
                raise NidsdError(
                    f"{source}: it has rows with no label. Label them (for captures, with"
                    " --flow-labels), or leave them out with --drop-unlabelled"
                )
            self._notes["unlabelled rows left out"] += int(lacking.sum())
            kept &= ~lacking
        if not kept.any():
            return
        cells = cells if kept.all() else [column.filter(kept) for column in cells]
        values = np.empty((int(kept.sum()), len(columns.features)), dtype=np.float32)
        for place, (name, at) in enumerate(columns.features.items()):
            values[:, place] = self._values_of(source, name, cells[at])
        self._blocks.append(Block(list(columns.features), values))
        self._labels.append(labels[kept])
        if self._reading.group:
            groups = words_of(cells[columns.group]) if columns.group is not None else None
            names, codes = groups or ([source], np.zeros(len(values), dtype=np.intp))
            self._groups.append(_number(names, self._group_numbers)[codes])

    def _real_rows(self, columns: Columns, cells: list[Any]) -> np.typing.NDArray[np.bool_]:
        """Not the empty ones, nor the header again."""
        unreal = np.ones(len(cells[0]), dtype=bool)
        for at in [*columns.labels, *columns.features.values()]:
            words = words_of(cells[at])
            unreal &= words.where([word in ("", columns.header[at]) for word in words.distinct])
            if not unreal.any():
                break
        self._notes["empty or header rows skipped"] += int(unreal.sum())
        return ~unreal

    def _label_codes(self, columns: Columns, cells: list[Any]) -> Indices:
        """-1 for no label."""
        labels, codes = [""], np.zeros(len(cells[0]), dtype=np.intp)
        for words in (words_of(cells[at]) for at in columns.labels):
            used, codes = np.unique(codes * len(words.distinct) + words.codes, return_inverse=True)
            pairs = (divmod(one, len(words.distinct)) for one in used)
            labels = [
                " ".join(dict.fromkeys([labels[old], words.distinct[new]])).strip()
                for old, new in pairs
            ]
        for at, label in enumerate(labels):
            if label.endswith("Attempted"):  # as the corrected CIC-IDS2017's authors advise
                self._notes["attempted attacks, with no payload, taken as benign"] += int(
                    (codes == at).sum()
                )
            if label.endswith("Attempted") or class_of(label, "all") == class_of(
                self._reading.benign or BENIGN, "all"
            ):
                labels[at] = BENIGN
        numbers = _number(labels, self._label_numbers)
        numbers[[class_of(label, "all") in UNLABELLED for label in labels]] = -1
        return numbers[codes]

    def _values_of(self, source: str, name: str, column: Any) -> Floats:
        is_first = name not in self._seen
        self._seen.add(name)
        if name not in self._words and (numbers := numbers_of(column)) is not None:
            return numbers
        words = words_of(column)
        parsed = [number_in(word) for word in words.distinct]
        strays = [
            word for word, number in zip(words.distinct, parsed, strict=True) if number is None
        ]
        may_be_words = (
            is_first and self._reading.features is None and not (self._kind and self._kind.layout)
        )
        if odd := next(filter(SPREADSHEET_NUMBER.fullmatch, map(str.casefold, strays)), None):
            raise NidsdError(
                f"{source}: the column {name} has {odd!r}; save plain numbers, with a decimal point"
                " and no thousands separator"
            )
        if may_be_words and strays and all(number is None or number != number for number in parsed):
            self._words[name] = {}
        if name in self._words:
            codes = self._words[name]
            room = max(MAX_WORDS + 1 - len(codes), 0) * (self._reading.features is None)
            _number([word for word in words.distinct if word not in codes][:room], codes)
            return np.array([codes.get(word, -1) for word in words.distinct], np.float32)[
                words.codes
            ]
        if strays:
            self._strays[name] += int(words.where([number is None for number in parsed]).sum())
            self._stray_example.setdefault(
                name, f"{source}: the column {name} has {strays[0][:40]!r}"
            )
        with np.errstate(over="ignore"):
            return np.array(parsed, dtype=np.float64).astype(np.float32)[words.codes]

    def finish(self, sources: list[str]) -> Dataset:
        if not self._blocks or not self._kind:
            raise NidsdError(f"{', '.join(sources)}: there are no rows")
        labels = np.concatenate(self._labels)
        for name, count in self._strays.items():
            if count > MAX_STRAY_SHARE * len(labels):
                raise NidsdError(
                    f"{self._stray_example[name]} among its numbers; mend it, or give --drop"
                )
            self._notes[f"cells of {name} that are not numbers, taken as missing"] = count
        features = list(self._reading.features or self._choose_features(labels))
        if not features:
            raise NidsdError(f"{', '.join(sources)}: no column is left to learn from")
        groups = np.concatenate(self._groups) if self._groups else None
        rows = self._assemble(features, len(labels))
        self._tell(self._kind, rows)
        return Dataset(
            features, rows, list(self._label_numbers), labels, sources, groups, kind=self._kind.name
        )

    def _choose_features(self, labels: Indices) -> list[str]:
        names = dict.fromkeys(name for block in self._blocks for name in block.names)
        for name in names:
            if not all(name in block.names for block in self._blocks):
                self._dropped[name] = "not in every file"
            elif len(self._words.get(name, ())) > MAX_WORDS:
                self._dropped[name] = f"text with more than {MAX_WORDS} values"
            elif self._kind is known.OTHER and self._follows_from(labels, name):
                self._dropped[name] = GIVEAWAY
            else:
                continue
            names[name] = "dropped"
        return [
            feature
            for name in names
            if not names[name]
            for feature in (
                [f"{name}={word}" for word in sorted(self._words[name])]
                if name in self._words
                else [name]
            )
        ]

    def _follows_from(self, labels: Indices, name: str) -> bool:
        """Whether the column is the label in other words: one value for each, and not all one."""
        values = np.concatenate(
            [block.values[:, block.names.index(name)] for block in self._blocks]
        )
        by_label = np.zeros(labels.max() + 1, dtype=np.float32)
        by_label[labels] = values
        return bool((by_label[labels] == values).all() and (values != values[0]).any())

    def _assemble(self, features: list[str], count: int) -> Floats:
        """Block by block, so that the rows are never in memory twice."""
        rows, start = np.empty((count, len(features)), dtype=np.float32), 0
        while self._blocks:
            names, values = self._blocks.pop(0)
            places = {name: at for at, name in enumerate(names)}
            for at, feature in enumerate(features):
                name, _, word = (feature, "", "") if feature in places else feature.partition("=")
                column = values[:, places[name]]
                rows[start : start + len(values), at] = (
                    column if feature in places else column == self._words[name][word]
                )
            start += len(values)
        return rows

    def _tell(self, kind: known.Kind, rows: Floats) -> None:
        log.info("read %s rows of %s, with %d inputs", f"{len(rows):,}", kind.name, rows.shape[1])
        reasons = defaultdict(list)
        for name, reason in self._dropped.items():
            reasons[reason].append(name)
        for reason, names in reasons.items():
            log.info("dropped %s (%s)", ", ".join(names), reason)
        for note, count in self._notes.items():
            if count:
                log.info("%s %s", f"{count:,}", note)


def _number(names: Sequence[str], numbers: dict[str, int]) -> Indices:
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)
