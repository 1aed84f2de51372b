"""Runs labelled captures through the daemon's own flow table, to make training rows."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nidsd.daemon.capture.playlist import Playlist
from nidsd.daemon.corpus.labels import Capture
from nidsd.daemon.progress import progress_bar
from nidsd.features.errors import NidsdError
from nidsd.features.flows.table import FlowTable
from nidsd.features.meter import FlowMeter
from nidsd.features.rows.columns import LYCOS_FEATURES
from nidsd.features.rows.identities import identities_of
from nidsd.features.rows.lycos import lycos_features
from nidsd.models.classes import BENIGN, Task, class_of
from nidsd.models.datasets.dataset import Dataset
from nidsd.models.preparation import Floats

BENIGN_SHARE = 0.6  # of the rows drawn in training; the attack classes share the rest equally


class Part(NamedTuple):
    """The rows of one class in one capture."""

    origin: str
    label: str
    rows: Floats


def dataset_of(captures: Sequence[Capture], task: Task, sources: list[str]) -> Dataset:
    parts = []
    with progress_bar("Reading captures", len(captures)) as show:
        for done, capture in enumerate(captures, 1):
            parts += _parts_of(capture, task)
            show(done)
    if not parts:
        raise NidsdError(f"{', '.join(sources)}: no rule matches any flow")
    classes = sorted({part.label for part in parts})
    origins = sorted({part.origin for part in parts})
    sizes = [len(part.rows) for part in parts]
    return Dataset(
        features=list(LYCOS_FEATURES),
        rows=np.concatenate([part.rows for part in parts]),
        classes=classes,
        labels=np.repeat([classes.index(part.label) for part in parts], sizes),
        sources=sources,
        groups=np.repeat([origins.index(part.origin) for part in parts], sizes),
        weights=np.repeat(np.divide(_shares(parts), sizes), sizes).astype(np.float32),
    ).for_task("all")


def _parts_of(capture: Capture, task: Task) -> list[Part]:
    found: dict[str, list[Floats]] = {}

    def collect(table: FlowTable) -> None:
        rows, flows = lycos_features(table.rows).astype(np.float32), identities_of(table.rows)
        free = np.ones(len(rows), dtype=bool)
        for rule in capture.rules:
            chosen = rule.matches(flows) & free
            free &= ~chosen
            if chosen.any() and (label := class_of(rule.label, task)):
                found.setdefault(label, []).append(rows[chosen])

    meter = FlowMeter(collect)
    for _ in Playlist([str(capture.path)]).play(meter):
        pass
    meter.finish()
    return [Part(capture.origin, label, np.concatenate(rows)) for label, rows in found.items()]


def _shares(parts: Sequence[Part]) -> list[float]:
    """A capture counts by the root of its size, and an origin by the root of its captures."""
    siblings = Counter((part.origin, part.label) for part in parts)
    raw = [(len(part.rows) ** 0.5 / siblings[part.origin, part.label]) ** 0.5 for part in parts]
    totals: Counter[str] = Counter()
    for part, share in zip(parts, raw, strict=True):
        totals[part.label] += share
    attack_share = (1 - BENIGN_SHARE) / max(len(totals) - 1, 1)
    return [
        share / totals[part.label] * (BENIGN_SHARE if part.label == BENIGN else attack_share)
        for part, share in zip(parts, raw, strict=True)
    ]
