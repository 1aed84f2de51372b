"""Deals labelled captures into folds, so that whole families or origins are held out."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.corpus.folds import FOLDS, NO_FOLD
from nidsd.daemon.corpus.peers.examples import Examples, class_for
from nidsd.models.classes import BENIGN
from nidsd.models.datasets.capture_labels import LAB, Capture
from nidsd.models.datasets.dataset import Indices
from nidsd.models.datasets.label_rules import LabelRule

HoldOut = Literal["family", "origin"]
BLOCK = 30  # benign captures of one origin that stay together, since neighbours in a list are alike


class PeerFolds:
    """`of_rules` has each rule's fold. A capture of two families is held out with either."""

    def __init__(self, captures: Sequence[Capture], hold_out: HoldOut, seed: int) -> None:
        self.captures = captures
        known = sorted({rule.family.casefold() for one in captures for rule in one.rules} - {""})
        self.families = [[_family(rule, known) for rule in one.rules] for one in captures]
        groups, earlier = [], Counter[str]()
        for capture, families in zip(captures, self.families, strict=True):
            block = f"{capture.origin} {earlier[capture.origin] // BLOCK}"
            earlier[capture.origin] += not any(families)
            first = next(filter(None, families), block)
            is_by_origin = hold_out == "origin" or capture.origin == LAB
            groups.append([capture.origin if is_by_origin else one or first for one in families])
        fold_of = {LAB: NO_FOLD}
        for are_infected in (True, False):
            kept = zip(groups, self.families, strict=True)
            sizes = Counter(
                group
                for its, families in kept
                for group in sorted(set(its) - set(fold_of))
                if any(families) == are_infected
            )
            fold_of |= _deal(sizes, seed)
        self.of_rules = [[fold_of[group] for group in its] for its in groups]

    def tested_in(self, examples: Examples) -> Indices:
        pairs = zip(examples.capture.tolist(), examples.rule.tolist(), strict=True)
        return np.array([self.of_rules[capture][rule] for capture, rule in pairs])

    def without(self, fold: int, examples: Examples) -> NDArray[np.bool_]:
        return np.array([fold not in its for its in self.of_rules])[examples.capture]


def _family(rule: LabelRule, known: Sequence[str]) -> str:
    """Of control traffic. If none is given: one that the technique names, or else the origin."""
    if class_for(rule) in (BENIGN, None):
        return ""
    named = (one for one in known if _letters(one) in _letters(rule.technique))
    return rule.family.casefold() or next(named, f"from {rule.origin or rule.file}")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _deal(sizes: Counter[str], seed: int) -> dict[str, int]:
    """The largest go first, each to the emptiest fold. The seed orders those of like size."""
    shuffled = random.Random(seed).sample(sorted(sizes), len(sizes))
    filled, fold_of = [0] * FOLDS, {}
    for group in sorted(shuffled, key=lambda group: -sizes[group].bit_length()):
        fold_of[group] = filled.index(min(filled))
        filled[fold_of[group]] += sizes[group]
    return fold_of
