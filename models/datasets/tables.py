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
from nidsd.models.datasets.cells import SPREADSHEET_NUMBER, categorical_of, number_in, numbers_of
from nidsd.models.datasets.columns import LEAKAGE, Columns, ReadOptions
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.preprocessing import Floats

log = logging.getLogger(__name__)

UNLABELLED = {"", "needlabel", "needmanuallabel", "no_label", "nan"}
MAX_CATEGORIES = 32  # a text column with more is an identifier; with fewer, it is one-hot encoded
MAX_NON_NUMERIC_SHARE = (
    0.01  # of a column's cells that may be words among numbers, and count as missing
)


class Chunk(NamedTuple):
    """The feature values of one batch of rows."""

    names: list[str]
    values: Floats  # a column for each name; categories are numbered


def read_tables(
    paths: Sequence[Path], options: ReadOptions, show: Callable[[float], None] = lambda share: None
) -> Dataset:
    """Its classes are the labels as they are written."""
    sources, builder = files.sources_in(paths), DatasetBuilder(options)
    done, total = 0, sum(source.size for source in sources) or 1
    for source in sources:
        columns = None
        for header, cells, position in files.read_source(source):
            columns = columns or builder.begin(source.name, header)
            builder.add(source.name, columns, cells)
            show((done + position) / total)
        done += source.size
    return builder.finish([PurePath(path).name for path in paths])


class DatasetBuilder:
    """An accumulator that turns batches of Arrow columns into one Dataset."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._kind: known.Kind | None = None
        self._chunks: list[Chunk] = []
        self._labels: list[Indices] = []
        self._groups: list[Indices] = []
        self._label_numbers: dict[str, int] = {}
        self._group_numbers: dict[str, int] = {}
        self._categories: dict[str, dict[str, int]] = {}  # of the text columns
        self._seen: set[str] = set()
        self._non_numeric: Counter[str] = Counter()
        self._non_numeric_example: dict[str, str] = {}
        self._dropped: dict[str, str] = {}
        self._notes: Counter[str] = Counter()
        for name, is_word, word in (feature.partition("=") for feature in options.features or ()):
            if is_word:
                _encode([word], self._categories.setdefault(name, {}))

    def begin(self, source: str, header: list[str]) -> Columns:
        columns = Columns(source, header, self._options)
        if self._kind and self._kind != columns.kind:
            raise NidsdError(
                f"{source} is {columns.kind.name}, and the files before it are {self._kind.name};"
                " their columns do not mean the same"
            )
        self._kind = columns.kind
        self._dropped |= columns.dropped
        return columns

    def add(self, source: str, columns: Columns, cells: list[Any]) -> None:
        kept = self._data_rows(columns, cells)
        labels = self._label_codes(columns, cells)
        if self._options.needs_labels and (lacking := kept & (labels < 0)).any():
            if not self._options.drop_unlabelled:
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
        self._chunks.append(Chunk(list(columns.features), values))
        self._labels.append(labels[kept])
        if self._options.on_rows:
            self._options.on_rows(
                len(values), [(one, cells[one.place]) for one in columns.passthrough]
            )
        if self._options.group:
            groups = categorical_of(cells[columns.group]) if columns.group is not None else None
            names, codes = groups or ([source], np.zeros(len(values), dtype=np.intp))
            self._groups.append(_encode(names, self._group_numbers)[codes])

    def _data_rows(self, columns: Columns, cells: list[Any]) -> np.typing.NDArray[np.bool_]:
        """Not the empty ones, nor the header again."""
        skipped = np.ones(len(cells[0]), dtype=bool)
        for at in [*columns.labels, *columns.features.values()]:
            words = categorical_of(cells[at])
            skipped &= words.where([word in ("", columns.header[at]) for word in words.distinct])
            if not skipped.any():
                break
        self._notes["empty or header rows skipped"] += int(skipped.sum())
        return ~skipped

    def _label_codes(self, columns: Columns, cells: list[Any]) -> Indices:
        """-1 for no label."""
        labels, codes = [""], np.zeros(len(cells[0]), dtype=np.intp)
        for words in (categorical_of(cells[at]) for at in columns.labels):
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
                self._options.benign or BENIGN, "all"
            ):
                labels[at] = BENIGN
        numbers = _encode(labels, self._label_numbers)
        numbers[[class_of(label, "all") in UNLABELLED for label in labels]] = -1
        return numbers[codes]

    def _values_of(self, source: str, name: str, column: Any) -> Floats:
        is_first = name not in self._seen
        self._seen.add(name)
        if name not in self._categories and (numbers := numbers_of(column)) is not None:
            return numbers
        words = categorical_of(column)
        parsed = [number_in(word) for word in words.distinct]
        non_numeric = [
            word for word, number in zip(words.distinct, parsed, strict=True) if number is None
        ]
        may_be_categorical = (
            is_first and self._options.features is None and not (self._kind and self._kind.layout)
        )
        if odd := next(filter(SPREADSHEET_NUMBER.fullmatch, map(str.casefold, non_numeric)), None):
            raise NidsdError(
                f"{source}: the column {name} has {odd!r}; save plain numbers, with a decimal point"
                " and no thousands separator"
            )
        if (
            may_be_categorical
            and non_numeric
            and all(number is None or number != number for number in parsed)
        ):
            self._categories[name] = {}
        if name in self._categories:
            codes = self._categories[name]
            room = max(MAX_CATEGORIES + 1 - len(codes), 0) * (self._options.features is None)
            _encode([word for word in words.distinct if word not in codes][:room], codes)
            return np.array([codes.get(word, -1) for word in words.distinct], np.float32)[
                words.codes
            ]
        if non_numeric:
            self._non_numeric[name] += int(words.where([number is None for number in parsed]).sum())
            self._non_numeric_example.setdefault(
                name, f"{source}: the column {name} has {non_numeric[0][:40]!r}"
            )
        with np.errstate(over="ignore"):
            return np.array(parsed, dtype=np.float64).astype(np.float32)[words.codes]

    def finish(self, sources: list[str]) -> Dataset:
        if not self._chunks or not self._kind:
            raise NidsdError(f"{', '.join(sources)}: there are no rows")
        labels = np.concatenate(self._labels)
        for name, count in self._non_numeric.items():
            if count > MAX_NON_NUMERIC_SHARE * len(labels):
                raise NidsdError(
                    f"{self._non_numeric_example[name]} among its numbers; mend it, or give --drop"
                )
            self._notes[f"cells of {name} that are not numbers, taken as missing"] = count
        features = list(self._options.features or self._choose_features(labels))
        if not features:
            raise NidsdError(f"{', '.join(sources)}: no column is left to learn from")
        groups = np.concatenate(self._groups) if self._groups else None
        rows = self._assemble(features, len(labels))
        self._log_summary(self._kind, rows)
        return Dataset(
            features, rows, list(self._label_numbers), labels, sources, groups, kind=self._kind.name
        )

    def _choose_features(self, labels: Indices) -> list[str]:
        names = dict.fromkeys(name for chunk in self._chunks for name in chunk.names)
        for name in names:
            if not all(name in chunk.names for chunk in self._chunks):
                self._dropped[name] = "not in every file"
            elif len(self._categories.get(name, ())) > MAX_CATEGORIES:
                self._dropped[name] = f"text with more than {MAX_CATEGORIES} values"
            elif self._kind is known.OTHER and self._leaks_label(labels, name):
                self._dropped[name] = LEAKAGE
            else:
                continue
            names[name] = "dropped"
        return [
            feature
            for name in names
            if not names[name]
            for feature in (
                [f"{name}={word}" for word in sorted(self._categories[name])]
                if name in self._categories
                else [name]
            )
        ]

    def _leaks_label(self, labels: Indices, name: str) -> bool:
        """Whether the column is the label in other words: one value for each, and not all one."""
        values = np.concatenate(
            [chunk.values[:, chunk.names.index(name)] for chunk in self._chunks]
        )
        by_label = np.zeros(labels.max() + 1, dtype=np.float32)
        by_label[labels] = values
        return bool((by_label[labels] == values).all() and (values != values[0]).any())

    def _assemble(self, features: list[str], count: int) -> Floats:
        """Chunk by chunk, so that the rows are never in memory twice."""
        rows, start = np.empty((count, len(features)), dtype=np.float32), 0
        while self._chunks:
            names, values = self._chunks.pop(0)
            places = {name: at for at, name in enumerate(names)}
            for at, feature in enumerate(features):
                name, _, word = (feature, "", "") if feature in places else feature.partition("=")
                column = values[:, places[name]]
                rows[start : start + len(values), at] = (
                    column if feature in places else column == self._categories[name][word]
                )
            start += len(values)
        return rows

    def _log_summary(self, kind: known.Kind, rows: Floats) -> None:
        log.info("read %s rows of %s, with %d inputs", f"{len(rows):,}", kind.name, rows.shape[1])
        reasons = defaultdict(list)
        for name, reason in self._dropped.items():
            reasons[reason].append(name)
        for reason, names in reasons.items():
            log.info("dropped %s (%s)", ", ".join(names), reason)
        for note, count in self._notes.items():
            if count:
                log.info("%s %s", f"{count:,}", note)


def _encode(names: Sequence[str], numbers: dict[str, int]) -> Indices:
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)
