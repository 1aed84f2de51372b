"""From looks at peers to a model with its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nidsd.daemon.corpus.folds import FOLDS, NO_FOLD
from nidsd.daemon.corpus.peers.examples import CLASSES, Examples
from nidsd.daemon.corpus.peers.folds import PeerFolds
from nidsd.daemon.corpus.peers.thresholds import WITH_NAMES, WITHOUT_NAMES, thresholds_for
from nidsd.daemon.detection.infections.input_names import DETAILS, PEER_FEATURES
from nidsd.daemon.detection.infections.peer_model import PeerModel
from nidsd.daemon.detection.infections.suspect import BOT
from nidsd.features.errors import NidsdError
from nidsd.models.datasets.capture_labels import LAB
from nidsd.models.datasets.dataset import Dataset, Indices
from nidsd.models.info import Thresholds
from nidsd.models.model import Model
from nidsd.models.preprocessing import Floats
from nidsd.models.training.fit import fit
from nidsd.models.training.recipe import Recipe

# Shares of the rows that are drawn in training.
BENIGN_SHARE, NAMED_SHARE, LAB_SHARE = 0.8, 0.75, 0.15
CROWDED_SHARE = 0.05  # without their details, as flows are while the table is crowded
# So many looks at a peer, peers in a capture or captures of a family count as this power of one.
LOOKS_POWER, BENIGN_PEERS_POWER, SERVERS_POWER, CAPTURES_POWER = 0.25, 0.75, 0.3, 0.5
OWN_TRAFFIC_WEIGHT = 3  # of an infected host's benign peers, which are the best counter-examples
# Beyond their share, since the lab's are the only check-ins over TLS 1.3. But unless its server
# is seen to have no name, one may be just like a benign poller.
LAB_BOT_WEIGHT, NAMED_LAB_BOT_WEIGHT = 8, 3
VALIDATION_ROWS = 1000  # they only show progress, since the last epoch is kept


@dataclass
class Trainer:
    """The examples, and the choices of what to train on them."""

    name: str
    sources: list[str]
    examples: Examples
    folds: PeerFolds
    features: Sequence[str]
    recipe: Recipe

    def model(self, held_out: int = FOLDS) -> Model:
        """By default, of every fold. A fine-tuned model keeps its parent's thresholds."""
        examples = self.examples.take(self.folds.without(held_out, self.examples))
        if not (self.recipe.parent or _has_both_sides(examples)):
            raise NidsdError(
                f"{', '.join(self.sources)}: training needs benign peers, and bots or shells"
                + " outside each fold" * (held_out < FOLDS)
            )
        model, parent = self._fit(examples), self.recipe.parent
        chosen = parent.info.thresholds if parent else self._thresholds(examples, model)
        return model.with_info(thresholds=chosen)

    def _thresholds(self, examples: Examples, model: Model) -> dict[str, Thresholds]:
        """Each benign look is scored by a model of the other folds, where there can be one."""
        odds, tested_in = self._odds(model, examples), self.folds.tested_in(examples)
        is_benign = np.array([not one.attacks for one in self.folds.captures])[examples.capture]
        for fold in set(tested_in[is_benign]) - {NO_FOLD}:
            if _has_both_sides(rest := examples.take(self.folds.without(fold, examples))):
                own = tested_in == fold
                odds[own] = self._odds(self._fit(rest), examples.take(own))
        counts = is_benign & (tested_in != NO_FOLD)
        counts = counts if counts.any() else examples.labels == 0
        named, nameless = counts & examples.reads_names, counts & ~examples.is_told_names
        return {
            "with_names": thresholds_for(examples.take(named), odds[named], WITH_NAMES),
            "without_names": thresholds_for(examples.take(nameless), odds[nameless], WITHOUT_NAMES),
        }

    def _fit(self, examples: Examples) -> Model:
        weights, crowded = self._weights(examples), examples.rows.copy()
        crowded[:, list(map(PEER_FEATURES.index, DETAILS))] = 0
        rows = np.concatenate([examples.rows, crowded])
        shared = np.outer([1 - CROWDED_SHARE, CROWDED_SHARE], weights)
        dataset = Dataset(
            features=list(self.features),
            rows=rows[:, list(map(PEER_FEATURES.index, self.features))],
            classes=list(CLASSES),
            labels=np.tile(examples.labels, 2),
            sources=self.sources,
            weights=shared.astype(np.float32).ravel(),
        )
        drawn = np.random.default_rng(0).integers(len(weights), size=VALIDATION_ROWS)
        validation = replace(dataset.take(drawn), weights=None)
        return fit(self.name, dataset, validation, self.recipe).model

    def _weights(self, examples: Examples) -> NDArray[np.float64]:
        """No long contact, large capture or much-published family may outweigh the others."""
        captures, is_benign = self.folds.captures, examples.labels == 0
        is_lab = np.array([one.origin == LAB for one in captures])[examples.capture]
        is_infected = np.array(list(map(any, self.folds.families)))[examples.capture]
        pairs = zip(examples.capture.tolist(), examples.rule.tolist(), strict=True)
        families = _numbers([self.folds.families[capture][rule] for capture, rule in pairs])
        weights = _damped(np.ones(len(is_lab)), examples.groups(examples.peer), LOOKS_POWER)
        power = np.where(is_benign, BENIGN_PEERS_POWER, SERVERS_POWER)
        weights = _damped(weights, examples.groups(examples.labels), power)
        weights = _damped(weights, families, np.where(is_benign | is_lab, 1, CAPTURES_POWER))
        weights[is_benign & is_infected & ~is_lab] *= OWN_TRAFFIC_WEIGHT
        sides = (is_benign, BENIGN_SHARE), (examples.reads_names, NAMED_SHARE), (is_lab, LAB_SHARE)
        weights = _damped(weights, _numbers(np.column_stack([side for side, _ in sides])), 0)
        for side, share in sides:
            weights *= np.where(side, share, 1 - share)
        is_named = (examples.rows[:, PEER_FEATURES.index("has_name")] > 0) | ~examples.reads_names
        is_lab_bot = is_lab & (examples.labels == CLASSES.index(BOT))
        weights[is_lab_bot] *= np.where(is_named[is_lab_bot], NAMED_LAB_BOT_WEIGHT, LAB_BOT_WEIGHT)
        return weights

    @staticmethod
    def _odds(model: Model, examples: Examples) -> Floats:
        return PeerModel(model).judge(examples.rows).odds


def _has_both_sides(examples: Examples) -> bool:
    return bool(examples.labels.any() and not examples.labels.all())


def _numbers(keys: Any) -> Indices:
    return np.unique(keys, axis=0, return_inverse=True)[1]


def _damped(weights: NDArray[np.float64], groups: Indices, power: Any) -> NDArray[np.float64]:
    """Each group's total is raised to the power."""
    return weights * np.bincount(groups, weights)[groups] ** (power - 1.0)
