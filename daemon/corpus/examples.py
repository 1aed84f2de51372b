"""Runs labelled captures through the daemon's own stages, to make training rows."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nidsd.daemon.capture.files.source import FileSource
from nidsd.daemon.corpus.workers import run_all
from nidsd.daemon.detection.classifier.inputs import Inputs
from nidsd.features.context.hosts import Context
from nidsd.features.errors import NidsdError
from nidsd.features.meter import Batch, FlowMeter
from nidsd.features.packets.variation import Variation
from nidsd.features.rows.identities import Identities, identities_of
from nidsd.models.classes import BENIGN, Task, class_of, family_of
from nidsd.models.datasets.capture_labels import ANSWER, Capture
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.datasets.sample import Sample
from nidsd.models.preprocessing import Floats
from nidsd.models.training.augmentation import Augmentation, augmentations_of, can_teach, emphasis

BENIGN_SHARE = 0.7  # of the rows drawn in training; the attack families share the rest equally
MAX_ROWS = {True: 60_000, False: 12_000}  # of one kind of traffic: if benign, and if not
# An attack's first flows look like anyone's. Taught as attacks, they would teach false alarms.
INNOCENT_FLOWS = {"portscan": 8, "flood": 10, "bruteforce": 2}
HEAVY_PACKETS = 400  # a flow this heavy is not innocent, even as the first


class Part(NamedTuple):
    """A sample of the rows of one class in one replay of a capture."""

    origin: str
    label: str
    rows: Floats
    weight: float


def dataset_of(
    captures: Sequence[Capture], task: Task, features: Sequence[str], sources: list[str]
) -> Dataset:
    """Its groups are the origins, numbered in alphabetical order."""
    siblings = Counter(_technique(capture) for capture in captures)

    def sample(capture: Capture) -> list[Part]:
        replays = augmentations_of(capture, Inputs(features, Context(0)).observes)
        share = 1 / siblings[_technique(capture)] / sum(replay.weight for replay in replays)
        return [part for one in replays for part in _parts_of(capture, one, task, features, share)]

    wanted = [one for one in captures if any(class_of(rule.label, task) for rule in one.rules)]
    parts = [part for found in run_all("Reading captures", sample, wanted) for part in found]
    if not parts:
        raise NidsdError(f"{', '.join(sources)}: no rule matches any flow")
    classes = sorted({part.label for part in parts})
    origins = origins_of(captures)
    sizes = [len(part.rows) for part in parts]
    weights = []
    for part, share in zip(parts, _shares(parts), strict=True):
        own = emphasis(part.rows, features) if part.label == BENIGN else np.ones(len(part.rows))
        weights.append(own * share / own.sum())
    return Dataset(
        features=list(features),
        rows=np.concatenate([part.rows for part in parts]),
        classes=classes,
        labels=np.repeat([classes.index(part.label) for part in parts], sizes),
        sources=sources,
        groups=np.repeat([origins.index(part.origin) for part in parts], sizes),
        weights=np.concatenate(weights).astype(np.float32),
    )


def origins_of(captures: Sequence[Capture]) -> list[str]:
    return sorted({capture.origin for capture in captures})


def _technique(capture: Capture) -> tuple[str, str]:
    return capture.origin, capture.rules[0].technique


def _parts_of(
    capture: Capture, replay: Augmentation, task: Task, features: Sequence[str], share: float
) -> list[Part]:
    inputs = Inputs(features, Context(0))
    labels = {number: class_of(rule.label, task) for number, rule in enumerate(capture.rules)}
    samples: dict[str, Sample] = {}
    innocent: dict[int, list[int]] = {number: [] for number in labels}

    def keep(label: str | None, rows: Floats) -> None:
        rows = rows[can_teach(rows, features, replay)] if label == BENIGN else rows
        if label and len(rows):
            size = round(MAX_ROWS[label == BENIGN] * share * replay.weight)
            samples.setdefault(label, Sample(max(size, 100))).add(rows)

    def collect(batch: Batch) -> None:
        snapshots = inputs.stream_of(batch)
        rows, flows = inputs.describe(snapshots).astype(np.float32), identities_of(snapshots)
        rules = capture.label(flows)
        voters = flows.solicited == 0
        keep(BENIGN if inputs.observes else None, rows[voters & (rules == ANSWER)])
        for number, label in labels.items():
            chosen = np.flatnonzero(voters & (rules == number))
            if inputs.observes and label and label != BENIGN:
                chosen = _past_innocence(chosen, flows, innocent[number], label)
            keep(label, rows[chosen])

    variation = Variation(replay.stretch, replay.half)
    meter = FlowMeter(collect, alter=variation.apply)
    inputs.subscribe(meter.table)
    for _ in range(replay.rounds):
        FileSource([str(capture.path)]).play_all(meter)
        variation.begin_again()
    meter.finish()
    return [
        Part(
            capture.origin,
            label,
            sample.rows(),
            replay.weight * share * (min(sample.seen, 10_000) if label == BENIGN else 1) ** 0.35,
        )
        for label, sample in samples.items()
    ]


def _past_innocence(chosen: Indices, flows: Identities, first: list[int], label: str) -> Indices:
    """Leave out the attack's first flows, at their first look. `first` gathers their serials."""
    limit = INNOCENT_FLOWS.get(family_of(label), 0)
    for at, index in enumerate(chosen):
        if len(first) >= limit or flows.packets[index] >= HEAVY_PACKETS:
            first += [0] * (limit - len(first))
            return chosen[at:]
        if flows.serial[index] not in first:
            first.append(flows.serial[index])
    return chosen[:0]


def _shares(parts: Sequence[Part]) -> list[float]:
    """Each kind of traffic counts about equally within its family, however many captures it has."""
    totals: dict[str, float] = {}
    for part in parts:
        totals[family_of(part.label)] = totals.get(family_of(part.label), 0) + part.weight
    attack_share = (1 - BENIGN_SHARE) / max(len(totals) - 1, 1)
    return [
        part.weight
        / totals[family_of(part.label)]
        * (BENIGN_SHARE if part.label == BENIGN else attack_share)
        for part in parts
    ]
