"""Tables of flows, as they are published, to one dataset."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from nidsd.features.errors import NidsdError
from nidsd.models.classes import BENIGN, class_of
from nidsd.models.datasets import files, known
from nidsd.models.datasets.cells import (
    SPREADSHEET_NUMBER,
    categorical_of,
    names_a_total,
    number_in,
    numbers_of,
)
from nidsd.models.datasets.columns import LEAKAGE, Columns, ReadOptions
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.datasets.decimals import ADVICE, DecimalMarks
from nidsd.models.datasets.label_rules import Mask
from nidsd.models.datasets.row_labels import is_unlabelled, labels_of
from nidsd.models.preprocessing import PIECE_ROWS, Floats

log = logging.getLogger(__name__)

NAMES_SHOWN = 5
TOTAL_COLUMNS = 2  # the first, in which a row of totals has its title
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
        columns, marks = None, DecimalMarks(source.name)
        for header, cells, position in files.read_source(source, options.wanted):
            columns = columns or builder.begin(source.name, header)
            builder.add(source.name, columns, cells, marks)
            show((done + position) / total)
        marks.check()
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
        if self._kind and self._kind.name != columns.kind.name:
            raise NidsdError(
                f"{source} is {columns.kind.name}, and the files before it are {self._kind.name};"
                " their columns do not mean the same"
            )
        self._kind = columns.kind
        self._dropped |= columns.dropped
        return columns

    def add(self, source: str, columns: Columns, cells: list[Any], marks: DecimalMarks) -> None:
        labels = self._label_codes(source, columns, cells)
        kept = self._data_rows(columns, cells) & ~self._totals(columns, cells, labels)
        if self._options.needs_labels and (lacking := kept & (labels < 0)).any():
            if not self._options.drop_unlabelled:
                first = [_text_of(column[int(lacking.argmax())].as_py()) for column in cells[:3]]
                raise NidsdError(
                    f"{source}: it has rows with no label; the first begins"
                    f" {','.join(first)[:60]!r}. Label them (for captures, with --flow-labels), or"
                    " leave them out with --drop-unlabelled"
                )
            self._notes["unlabelled rows left out"] += int(lacking.sum())
            kept &= ~lacking
        if self._options.needs_labels and columns.kind.layout == "gateway":
            kept &= ~self._solicited(columns, cells, kept)
        if not kept.any():
            return
        cells = cells if kept.all() else [column.filter(kept) for column in cells]
        values = np.empty((int(kept.sum()), len(columns.features)), dtype=np.float32)
        for place, (name, at) in enumerate(columns.features.items()):
            column = cells[at] if name in self._categories else marks.with_points(name, cells[at])
            values[:, place] = self._values_of(source, name, column)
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

    def _data_rows(self, columns: Columns, cells: list[Any]) -> Mask:
        """Not the empty ones, nor the header again."""
        skipped = np.ones(len(cells[0]), dtype=bool)
        for at in [*columns.labels, *columns.features.values()]:
            words = categorical_of(cells[at])
            skipped &= words.where([word in ("", columns.header[at]) for word in words.distinct])
            if not skipped.any():
                break
        self._notes["empty or header rows skipped"] += int(skipped.sum())
        return ~skipped

    def _totals(self, columns: Columns, cells: list[Any], labels: Indices) -> Mask:
        """A spreadsheet's sums and averages. In a column of words, such a word may be data."""
        totals = np.zeros(len(labels), dtype=bool)
        names = {at: name for name, at in columns.features.items()}
        is_typed = self._options.features is not None or columns.kind.layout
        for at, column in enumerate(cells[:TOTAL_COLUMNS]):
            may_be_data = at in names and (names[at] in self._categories or not is_typed)
            if not may_be_data and not columns.is_label(at):
                totals |= names_a_total(column)
            elif self._options.needs_labels:
                totals |= names_a_total(column) & (labels < 0)
        self._notes["rows of totals or averages skipped"] += int(totals.sum())
        return totals

    def _solicited(self, columns: Columns, cells: list[Any], kept: Mask) -> Mask:
        """They have an attack's label, but are its target's answers."""
        if "solicited" not in columns.header:
            return np.zeros_like(kept)
        words = categorical_of(cells[columns.header.index("solicited")])
        solicited = kept & words.where([number_in(word) == 1 for word in words.distinct])
        self._notes["solicited rows, which never vote, left out"] += int(solicited.sum())
        return solicited

    def _label_codes(self, source: str, columns: Columns, cells: list[Any]) -> Indices:
        """-1 for no label."""
        labels, codes = labels_of(source, columns, cells)
        benign = class_of(self._options.benign or BENIGN, "all")
        # As the corrected CIC-IDS2017's authors advise. Elsewhere the word is the user's own.
        attempted = "Attempted" if columns.kind.layout == "cic" else " - Attempted"
        for at, label in enumerate(labels):
            if label.endswith(attempted):
                self._notes["attempted attacks, with no payload, taken as benign"] += int(
                    (codes == at).sum()
                )
            if label.endswith(attempted) or class_of(label, "all") == benign:
                labels[at] = BENIGN
        numbers = _encode(labels, self._label_numbers)
        numbers[list(map(is_unlabelled, labels))] = -1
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
            raise NidsdError(f"{source}: the column {name} has {odd!r}; {ADVICE}")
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
            values = np.array([codes.get(word, -1) for word in words.distinct], np.float32)
            if self._options.features is not None:
                unseen = int((values[words.codes] < 0).sum())
                self._notes[f"cells of {name} with a value that the model has not seen"] += unseen
            return values[words.codes]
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
                advice = "mend it" + ", or give --drop" * (self._options.features is None)
                raise NidsdError(f"{self._non_numeric_example[name]} among its numbers; {advice}")
            self._notes[f"cells of {name} that are not numbers, taken as missing"] = count
        features = list(self._options.features or self._choose_features(labels))
        if not features:
            raise NidsdError(f"{', '.join(sources)}: no column is left to learn from")
        groups = np.concatenate(self._groups) if self._groups else None
        rows = self._assemble(features, len(labels))
        self._note_imputation(features, rows)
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

    def _note_imputation(self, features: list[str], rows: Floats) -> None:
        """Count the cells that a model's Preprocessor will replace."""
        for kind, is_kind, taken in (
            ("infinite", np.isinf, "extreme"),
            ("missing", np.isnan, "median"),
        ):
            starts = range(0, len(rows), PIECE_ROWS)
            counts = np.sum([is_kind(rows[at : at + PIECE_ROWS]).sum(axis=0) for at in starts], 0)
            names = [name for name, count in zip(features, counts, strict=True) if count]
            shown = ", ".join(names[:NAMES_SHOWN]) + ", ..." * (len(names) > NAMES_SHOWN)
            note = f"{kind} cells taken as their column's {taken} in training ({shown})"
            self._notes[note] = int(counts.sum())

    def _log_summary(self, kind: known.Kind, rows: Floats) -> None:
        log.info("read %s rows of %s, with %d inputs", f"{len(rows):,}", kind.name, rows.shape[1])
        reasons = defaultdict(list)
        for name, reason in self._dropped.items():
            reasons[reason].append(name)
        for reason, names in reasons.items():
            log.info("dropped %s (%s)", ", ".join(names), reason)
        for name in sorted(self._categories.keys() - self._dropped.keys()):
            _warn_of_spellings(name, self._categories[name])
        for note, count in self._notes.items():
            if count:
                log.info("%s %s", f"{count:,}", note)


def _warn_of_spellings(column: str, values: Iterable[str]) -> None:
    """They are not merged, because in some columns, such as Argus's flags, case has a meaning."""
    seen: dict[str, str] = {}
    for value in values:
        key = known.key_of(unicodedata.normalize("NFKC", value))
        if (other := seen.setdefault(key, value)) != value:
            text = "the column %s has both %r and %r, which are taken as different values"
            log.warning(text, column, other, value)
            return


def _text_of(cell: object) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _encode(names: Sequence[str], numbers: dict[str, int]) -> Indices:
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)
