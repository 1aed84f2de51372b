"""Runs labelled captures through the daemon's own stages, to make training rows."""

import random
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.config.schema import Config
from nidsd.daemon.corpus.mixing import Mix, play, traffic_of
from nidsd.daemon.corpus.workers import run_all
from nidsd.daemon.detection.classifier.inputs import Inputs
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.daemon.progress import Progress
from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.features.errors import NidsdError
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.needs import Needs
from nidsd.features.packets.variation import Variation
from nidsd.features.rows.identities import Identities, identities_of
from nidsd.models.classes import BENIGN, Task, class_of, family_of
from nidsd.models.datasets.capture_labels import ANSWER, LAB, MIXED, Capture
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.datasets.sample import Sample
from nidsd.models.preprocessing import Floats, Numbers
from nidsd.models.training.augmentation import (
    Augmentation,
    augmentations_of,
    benign_weights,
    trainable_rows,
)

BENIGN_SHARE = 0.7  # of the rows drawn in training; the attack families share the rest equally
MAX_ROWS = {True: 60_000, False: 12_000}  # of one kind of traffic: if benign, and if not
# An attack's first flows look like anyone's. Taught as attacks, they would teach false alarms.
INNOCENT_FLOWS = {"portscan": 8, "flood": 10}
INNOCENT_TRIES = 2.5
OF_TRIES = ("bruteforce", "webattack")
POLLING_SHARE = 0.9  # of requests that do not vary
# The size of a batch decides which rows are drawn, as a seed would, so it is fixed.
SAMPLING = Config(threads=1, batch_size=960)
# Other detectors find these. They repeat themselves too, and are neither guesses nor web probes.
CHECK_INS = {"bot", "beacon", "shell", "mining"}
HEAVY_PACKETS = 400  # a flow this heavy is not innocent, even as the first


class Part(NamedTuple):
    """A sample of the rows of one class in one replay of a capture."""

    origins: tuple[str, str]
    label: str
    rows: Floats
    weight: float


def dataset_of(
    captures: Sequence[Capture],
    task: Task,
    features: Sequence[str],
    sources: list[str],
    progress: Progress,
) -> Dataset:
    """Its groups are the origins, numbered in alphabetical order."""
    siblings = Counter(_technique(capture) for capture in captures)
    lenders = [one for one in captures if not one.attacks and one.origin != LAB]
    sample = partial(_sample, task, features, siblings, lenders)
    wanted = [one for one in captures if any(_class_for(rule.label, task) for rule in one.rules)]
    parts = [
        part for found in run_all("Reading captures", sample, wanted, progress) for part in found
    ]
    if not parts:
        raise NidsdError(f"{', '.join(sources)}: no rule matches any flow")
    classes = sorted({part.label for part in parts})
    origins = origins_of(captures)
    sizes = [len(part.rows) for part in parts]
    weights = []
    for part, share in zip(parts, _shares(parts), strict=True):
        own = (
            benign_weights(part.rows, features) if part.label == BENIGN else np.ones(len(part.rows))
        )
        weights.append(own * share / own.sum())
    return Dataset(
        features=list(features),
        rows=np.concatenate([part.rows for part in parts]),
        classes=classes,
        labels=np.repeat([classes.index(part.label) for part in parts], sizes),
        sources=sources,
        groups=np.repeat([origins.index(part.origins[0]) for part in parts], sizes),
        second_groups=np.repeat([origins.index(part.origins[1]) for part in parts], sizes),
        weights=np.concatenate(weights).astype(np.float32),
    )


def origins_of(captures: Sequence[Capture]) -> list[str]:
    return sorted({capture.origin for capture in captures})


def _sample(
    task: Task,
    features: Sequence[str],
    siblings: Counter[tuple[str, str]],
    lenders: Sequence[Capture],
    capture: Capture,
) -> list[Part]:
    inputs = Inputs(features)
    ways = [
        (one, _lender(capture, one, lenders))
        for one in augmentations_of(capture, inputs.layout.observes)
    ]
    ways = [(one, lender) for one, lender in ways if lender or not one.busy]
    share = 1 / siblings[_technique(capture)] / sum(one.weight for one, _ in ways)
    return [part for way in ways for part in _parts_of(capture, *way, task, inputs, share)]


def _class_for(label: str, task: Task) -> str | None:
    is_check_in = task == "gateway" and class_of(label, "all") in CHECK_INS
    return BENIGN if is_check_in else class_of(label, task)


def _technique(capture: Capture) -> tuple[str, str]:
    return capture.origin, capture.rules[0].technique


def _lender(
    capture: Capture, augmentation: Augmentation, lenders: Sequence[Capture]
) -> Capture | None:
    """The benign capture whose traffic this augmentation mixes in."""
    order = random.Random(f"{capture.name} {augmentation.busy}").sample(lenders, len(lenders))
    return next((one for one in order if augmentation.busy and traffic_of(one.path)), None)


def _parts_of(
    capture: Capture,
    augmentation: Augmentation,
    lender: Capture | None,
    task: Task,
    inputs: Inputs,
    share: float,
) -> list[Part]:
    share *= augmentation.weight
    sampler = Sampler(capture, augmentation, task, inputs, share)
    variation = Variation(augmentation.stretch, augmentation.half, augmentation.payload == "kept")
    mix = Mix(lender.path, augmentation.busy == "target") if lender else None
    config = SAMPLING.model_copy(update={"names": augmentation.payload != "cut"})
    with Pipeline(config, [], [sampler], alter=variation.apply) as pipeline:
        for _ in range(augmentation.rounds):
            play(capture, pipeline.meter, mix)
            variation.begin_again()
        pipeline.finish()
    # Rows of a mix are of two origins, and are held out with either.
    origins = capture.origin, (lender or capture).origin
    return [
        Part(
            origins,
            label,
            sample.rows(),
            share * (min(sample.seen, 10_000) if label == BENIGN else 1) ** 0.35,
        )
        for label, sample in sampler.samples.items()
    ]


class Sampler(Sink):
    """The sink that keeps a sample of each class's rows."""

    def __init__(
        self, capture: Capture, augmentation: Augmentation, task: Task, inputs: Inputs, share: float
    ) -> None:
        self.samples: dict[str, Sample] = {}
        self._capture, self._augmentation = capture, augmentation
        self._inputs, self._share, self._attacks = inputs, share, capture.attacks
        self._labels = [_class_for(rule.label, task) for rule in capture.rules]
        self._innocent: list[list[int]] = [[] for _ in capture.rules]

    @property
    def needs(self) -> Needs:
        return self._inputs.layout.needs

    def write_flows(self, batch: FlowBatch) -> None:
        layout = self._inputs.layout
        rows = self._inputs.rows_of(batch).astype(np.float32)
        flows = identities_of(batch.snapshots(layout))
        rules, voters = self._capture.label(flows), flows.solicited == 0
        if layout.observes:
            self._keep(BENIGN, rows[voters & ((rules == ANSWER) | (rules == MIXED))])
        for number, label in enumerate(self._labels):
            chosen = np.flatnonzero(voters & (rules == number))
            if layout.observes and label:
                chosen = _past_innocence(chosen, flows, self._innocent[number], label)
                is_check_in = label == BENIGN and self._capture.rules[number] in self._attacks
                chosen = chosen[_are_telling(batch.features(layout)[chosen], label, is_check_in)]
            self._keep(label, rows[chosen])

    def _keep(self, label: str | None, rows: Floats) -> None:
        if label == BENIGN:
            rows = rows[trainable_rows(rows, self._inputs.features, self._augmentation)]
        if label and len(rows):
            size = max(round(MAX_ROWS[label == BENIGN] * self._share), 100)
            self.samples.setdefault(label, Sample(size)).add(rows)


def _are_telling(rows: Numbers, label: str, is_check_in: bool) -> NDArray[np.bool_]:
    """False for guesses and probes that look like any polling, and for check-ins with no tries."""
    column = dict(zip(GATEWAY_FEATURES, rows.T, strict=True))
    if is_check_in:
        return column["tries"] >= INNOCENT_TRIES
    if family_of(label) not in OF_TRIES:
        return np.ones(len(rows), dtype=bool)
    is_refused = column["denied_share"] + column["not_found_share"] > 0
    may_be_polling = (column["to_web_port"] > 0) & (column["same_request_share"] > POLLING_SHARE)
    return (column["tries"] >= INNOCENT_TRIES) & (is_refused | ~may_be_polling)


def _past_innocence(chosen: Indices, flows: Identities, first: list[int], label: str) -> Indices:
    """Leave out the attack's first flows. `first` gathers their serials."""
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
    families = [family_of(part.label) for part in parts]
    # Guesses and web probes can look alike, so neither's few kinds may outweigh the other's.
    pools = ["tries" if family in OF_TRIES else family for family in families]
    totals, members = Counter[str](), Counter(dict(zip(families, pools, strict=True)).values())
    for part, pool in zip(parts, pools, strict=True):
        totals[pool] += part.weight  # type: ignore[assignment]
    each = (1 - BENIGN_SHARE) / max(len(set(families) - {BENIGN}), 1)
    return [
        part.weight / totals[pool] * (BENIGN_SHARE if pool == BENIGN else each * members[pool])
        for part, pool in zip(parts, pools, strict=True)
    ]
