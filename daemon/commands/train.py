"""`nidsd train`."""

import argparse
import json
import logging
from pathlib import Path
from typing import get_args

from nidsd.daemon.corpus.examples import dataset_of
from nidsd.daemon.corpus.labels import lists_captures, read_labels
from nidsd.models.classes import Task
from nidsd.models.datasets.dataset import Dataset
from nidsd.models.store import save_model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=Path, metavar="DATA", help="Flow tables, or a labels.csv.")
    add("--out", required=True, type=Path, metavar="MODEL", help="The model file to write.")
    add("--classes", choices=get_args(Task), default="all", help="Default: all.")
    add("--report", type=Path, metavar="DIR", help="Write metrics.json here.")
    add("--seed", type=int, default=0, metavar="N", help="Default: 0.")


def run(flags: argparse.Namespace) -> None:
    from nidsd.models.training.descent import Schedule
    from nidsd.models.training.fit import Recipe, fit, score
    from nidsd.models.training.splits import folds_of_groups, stratified

    dataset = _read(flags.data, flags.classes)
    name = flags.out.stem
    if dataset.groups is None:
        recipe = Recipe(seed=flags.seed)
        parts = stratified(dataset.labels, [0.8, 0.1, 0.1], flags.seed)
        training, validation, test = map(dataset.take, parts)
        model = fit(name, training, validation, recipe)
        scores = score(model, test)
    else:
        schedule = Schedule(batch_size=512, max_epochs=15, epoch_rows=100_000)
        recipe = Recipe(schedule, seed=flags.seed)
        held_out = (
            folds_of_groups(dataset.labels, dataset.groups, 5, flags.seed)[dataset.groups] == 0
        )
        rest = dataset.take(~held_out)
        scores = score(fit(name, rest, rest, recipe), dataset.take(held_out))
        model = fit(name, dataset, dataset, recipe)
    save_model(model.with_info(scores=scores), flags.out)
    log.info("macro F1 %.4f on the test rows; wrote %s", scores["macro_f1"], flags.out)
    if flags.report:
        flags.report.mkdir(parents=True, exist_ok=True)
        (flags.report / "metrics.json").write_text(json.dumps(scores, indent=2))


def _read(paths: list[Path], task: Task) -> Dataset:
    if all(map(lists_captures, paths)):
        captures = [capture for path in paths for capture in read_labels(path)]
        return dataset_of(captures, task, [path.name for path in paths])
    from nidsd.models.datasets.tables import read_tables

    return read_tables(paths).for_task(task)
