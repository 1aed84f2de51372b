"""Scores the best plain rule of three conditions on the peer model's inputs, in the same folds."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from nidsd.daemon.corpus.folds import FOLDS, NO_FOLD
from nidsd.daemon.corpus.peers.examples import examples_of
from nidsd.daemon.corpus.peers.folds import PeerFolds
from nidsd.daemon.corpus.peers.thresholds import LEAD_RATE
from nidsd.daemon.detection.infections.input_names import PEER_FEATURES
from nidsd.daemon.progress import no_progress
from nidsd.models.datasets.capture_labels import read_labels

CONDITIONS, BEAM = 3, 200
CUTS = np.linspace(0.02, 0.98, 17)  # quantiles of the infections' values


def holds(rows, rule):
    return np.all([(rows[:, at] >= cut) == is_above for at, cut, is_above in rule], axis=0)


def best_rule(examples):
    """That finds most captures, and marks no more benign peers than the network may."""
    is_bad = examples.labels > 0
    bad, good = examples.take(is_bad), examples.take(~is_bad)
    cuts = np.quantile(bad.rows, CUTS, axis=0).T
    conditions = [
        (at, cut, is_above)
        for at, its in enumerate(cuts)
        for cut in np.unique([*its, 0.5])
        for is_above in (True, False)
    ]
    on_bad, on_good = (
        np.float32([holds(x.rows, [one]) for one in conditions]) for x in (bad, good)
    )
    # A capture and a benign peer each count once, however many looks they have.
    worth, cost = (
        np.float32(1 / np.bincount(groups)[groups])
        for groups in (bad.groups(), good.groups(good.peer))
    )
    budget, beam = LEAD_RATE * cost.sum(), [[]]
    for left in reversed(range(CONDITIONS)):
        found = np.array([on_bad[rule].prod(axis=0) * worth for rule in beam]) @ on_bad.T
        false = np.array([on_good[rule].prod(axis=0) * cost for rule in beam]) @ on_good.T
        merit = found / np.maximum(false / budget, 1) ** 0.3 if left else found * (false <= budget)
        best = np.unravel_index(np.argsort(-merit, axis=None)[:BEAM], merit.shape)
        beam = [[*beam[rule], condition] for rule, condition in zip(*best, strict=True)]
    return [conditions[at] for at in beam[0]]


def main():
    parser = argparse.ArgumentParser("python -m tests.peer_rule", description=__doc__)
    parser.add_argument("labels", nargs="+", type=Path)
    parser.add_argument("--hold-out", choices=("family", "origin"), default="family")
    flags = parser.parse_args()
    listed = [(path.parent.name, one) for path in flags.labels for one in read_labels(path)]
    folders, captures = zip(*listed, strict=True)
    folds, examples = PeerFolds(captures, flags.hold_out, 0), examples_of(captures, no_progress)
    examples = examples.take(examples.reads_names & (folds.tested_in(examples) != NO_FOLD))
    found, false = set(), set()
    for fold in range(FOLDS):
        rule = best_rule(examples.take(folds.without(fold, examples)))
        words = (f"{PEER_FEATURES[at]} {'>=' if up else '<'} {cut:.4g}" for at, cut, up in rule)
        print(" and ".join(words))
        hit = examples.take((folds.tested_in(examples) == fold) & holds(examples.rows, rule))
        found.update(hit.capture[hit.labels > 0])
        marked = zip(hit.capture, hit.device, hit.server, strict=True)
        false.update(one for one in marked if not captures[one[0]].attacks)
    print("infected captures found:", dict(Counter(folders[at] for at in found)))
    print("leads in benign captures:", dict(Counter(folders[at] for at, *_ in false)))


if __name__ == "__main__":
    main()
