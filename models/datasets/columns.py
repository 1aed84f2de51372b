"""What becomes of each column of a table: a feature, the label, or nothing, with the reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from nidsd.features.errors import NidsdError
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.models.datasets import known
from nidsd.models.datasets.known import key_of
from nidsd.models.info import MAX_FEATURES

IDENTIFIER = "identifiers"
LEAKAGE = "they give the label away"
REPEATED = "repeated"
UNSERVABLE = "nidsd cannot compute them from packets; --recipe paper keeps them"


class Passthrough(NamedTuple):
    """A column that is copied to the predictions: an identifier, or the label."""

    key: str  # the same in every file, however each spells the name
    name: str
    place: int


@dataclass(frozen=True)
class ReadOptions:
    """The options for reading a table."""

    label: str | None = None
    benign: str | None = None
    group: str | None = None
    drop: Sequence[str] = ()
    drop_unlabelled: bool = False
    needs_labels: bool = True
    keep_unservable: bool = False
    features: Sequence[str] | None = None  # a model's, in place of all that would be chosen
    # Is given each batch's count of rows, and its passthrough columns with their Arrow arrays.
    on_rows: Callable[[int, list[tuple[Passthrough, Any]]], None] | None = None

    @property
    def wanted(self) -> list[str]:
        """The columns by which a header is told from a title."""
        return [self.label or "label", *(name.partition("=")[0] for name in self.features or ())]


class Columns:
    """The role of each column of one file, as places in its header."""

    def __init__(self, source: str, header: Sequence[str], options: ReadOptions) -> None:
        if len(header) > MAX_FEATURES:
            raise NidsdError(
                f"{source}: it has {len(header):,} columns; the limit is {MAX_FEATURES:,}"
            )
        self.kind = known.kind_of(header)
        self.header = [name.strip() for name in header]
        self._source, self._label = source, options.label
        self._names = known.proper_names(header, self.kind)
        # Each part of the label is in one column, or in several of one name.
        self.label_parts = self._find_labels(options)
        self.labels = [at for places in self.label_parts for at in places]
        by_column = options.group and options.group != "file"
        self.group = self._place_of(options.group or "", "--group") if by_column else None
        self.passthrough = self._find_passthrough(options) if options.on_rows else []
        self.features: dict[str, int] = {}
        self.dropped: dict[str, str] = {}
        if options.features is None:
            self._choose(options)
        else:
            self._take(options.features)

    def is_label(self, at: int) -> bool:
        """Even if the labels are not read."""
        names = [self._label] if self._label else self.kind.labels
        return at in self.labels or key_of(self.header[at]) in map(key_of, names)

    def _find_labels(self, options: ReadOptions) -> list[list[int]]:
        if not options.needs_labels:
            return []
        wanted = [options.label] if options.label else self.kind.labels
        return [self._places_of(name, "--label") for name in wanted]

    def _find_passthrough(self, options: ReadOptions) -> list[Passthrough]:
        wanted = known.IDENTIFIERS | known.DESCRIPTIVE | self.kind.identifiers
        wanted |= set(self.kind.labels)
        label = self._place_of(options.label, "--label") if options.label else None
        found: dict[str, Passthrough] = {}
        for at, name in enumerate(self.header):
            key = key_of(name)
            is_index = at == 0 and key in ("", "unnamed0")  # as pandas writes its index
            if key in wanted or at == label or is_index:
                key, name = ("index", "index") if is_index else (key, name)
                while key in found:
                    key += "_"
                found[key] = Passthrough(key, name, at)
        return list(found.values())

    def _place_of(self, name: str, flag: str) -> int:
        return self._places_of(name, flag)[0]

    def _places_of(self, name: str, flag: str) -> list[int]:
        places = [
            at
            for at, spellings in enumerate(zip(self.header, self._names, strict=True))
            if key_of(name) in map(key_of, spellings)
        ]
        if not places:
            shown = (
                self.header
                if len(self.header) < 7
                else [*self.header[:3], "...", *self.header[-3:]]
            )
            raise NidsdError(
                f"{self._source}: it has no column {name!r}. Its header"
                f" reads: {', '.join(shown)[:200]}. Name the column with {flag}"
            )
        return places

    def _choose(self, options: ReadOptions) -> None:
        unwanted = {self._place_of(name, "--drop"): "as asked" for name in options.drop}
        if self.group is not None:
            unwanted[self.group] = "the group"
        for at, name in enumerate(self._names):
            if at in self.labels:
                continue
            if reason := unwanted.get(at) or self._reason_against(at, options):
                self.dropped[self.header[at] or "(unnamed)"] = reason
            elif name in self.features and self.kind.layout:
                self.dropped[self.header[at]] = REPEATED
            else:
                self.features[f"{name}.1" if name in self.features else name] = at

    def _reason_against(self, at: int, options: ReadOptions) -> str | None:
        key, kind = key_of(self.header[at]), self.kind
        if key in known.LEAKY | kind.leaky or (kind is not known.OTHER and key in kind.labels):
            return LEAKAGE
        if not key or key.startswith("unnamed") or key in known.IDENTIFIERS | kind.identifiers:
            return IDENTIFIER
        return UNSERVABLE if key in kind.unservable and not options.keep_unservable else None

    def _take(self, features: Sequence[str]) -> None:
        places: dict[str, int] = {}
        for at, name in enumerate(self._names):
            places.setdefault(key_of(f"{name}.1" if key_of(name) in places else name), at)
        lacking = []
        for feature in features:
            column = feature if key_of(feature) in places else feature.partition("=")[0]
            if key_of(column) in places:
                self.features[column] = places[key_of(column)]
            else:
                lacking.append(column)
        if lacking:
            layouts = [name for name, one in LAYOUTS.items() if set(features) <= set(one.features)]
            raise NidsdError(
                f"{self._source}: it lacks {len(lacking)} of the model's {len(features)} inputs,"
                f" such as {', '.join(lacking[:5])}"
                + "".join(f". Make the table with --flow-format {name}" for name in layouts[:1])
            )
