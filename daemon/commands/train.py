"""`nidsd train`."""

import argparse
import logging
from pathlib import Path

from nidsd.daemon.commands import common
from nidsd.daemon.corpus.labels import Capture
from nidsd.models.model import Model
from nidsd.models.store import load_model, save_model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_data(parser, "Flow tables, or labels.csv files that list captures.")
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="MODEL", help="The model file to write.")
    add("--from", dest="parent", metavar="MODEL", help="Fine-tune this model.")
    common.add_training(parser)
    common.add_features(parser)


def run(flags: argparse.Namespace) -> None:
    common.check_output(flags.out, flags.data)
    common.make_report_folder(flags.report)
    parent = load_model(flags.parent) if flags.parent else None
    if captures := common.captures_in(flags.data):
        model = _on_captures(flags, captures, parent)
    else:
        model = _on_tables(flags)
    save_model(model, flags.out)
    log.info("wrote %s, with the classes %s", flags.out, ", ".join(model.info.classes))


def _on_captures(flags: argparse.Namespace, captures: list[Capture], parent: Model | None) -> Model:
    from nidsd.daemon.corpus.training import folds_for, train

    sources = [path.name for path in flags.data]
    options = flags.classes, flags.features, flags.seed, parent
    model, metrics = train(folds_for(flags.out.stem, captures, sources, *options))
    log.info("macro F1 %.4f on %s", metrics["macro_f1"], metrics["tested_on"])
    common.write_metrics(flags.report, metrics)
    return model


def _on_tables(flags: argparse.Namespace) -> Model:
    from nidsd.models.datasets.tables import read_tables
    from nidsd.models.training.fit import Recipe, fit, score
    from nidsd.models.training.splits import stratified

    dataset = read_tables(flags.data).for_task(flags.classes)
    parts = stratified(dataset.labels, [0.8, 0.1, 0.1], flags.seed)
    training, validation, test = map(dataset.take, parts)
    model = fit(flags.out.stem, training, validation, Recipe(seed=flags.seed))
    scores = score(model, test)
    common.write_metrics(flags.report, scores)
    return model.with_info(scores=scores)
