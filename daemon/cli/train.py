"""`nidsd train`."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from nidsd.daemon.cli import common, results
from nidsd.daemon.cli.terminal import progress_bar
from nidsd.features.errors import UsageError
from nidsd.models.datasets.capture_labels import Capture
from nidsd.models.model import Model
from nidsd.models.model_file import load_model, save_model
from nidsd.models.training.recipe import (
    CAPTURE_SCHEDULE,
    PEER_SCHEDULE,
    TABLE_SCHEDULE,
    TRAINERS,
    Recipe,
    tuning_recipe,
)
from nidsd.models.training.rehearsal import in_classes_of

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_data(
        parser, "Flow tables, folders or zip files of them, or a labels.csv of captures."
    )
    add = parser.add_argument
    text = "The model file to write. Default: model.safetensors, which must not exist."
    add("--out", type=Path, metavar="MODEL", help=text)
    text = f"One of {', '.join(TRAINERS)}. Default: shallow."
    add("--arch", type=common.architecture, metavar="NAME", help=text)
    add("--hidden", type=common.count, nargs="+", metavar="N", help="Other widths for its layers.")
    add("--from", dest="parent", metavar="MODEL", help="Fine-tune this model.")
    add("--protocol", choices=("split", "5-fold"), help="For tables. Default: split, 80/10/10.")
    text = "Split a table so that no value of this column is in two parts; or `file`."
    add("--group", metavar="COLUMN", help=text)
    common.add_training(parser)
    common.add_features(parser)
    common.add_reading(parser)


def run(flags: argparse.Namespace) -> None:
    out = flags.out or Path("model.safetensors")
    if not flags.out and out.exists():
        raise UsageError(f"{out} exists; name the file to write with --out")
    results.prepare(flags, out)
    captures = common.captures_in(flags.data)
    recipe = _recipe(flags, bool(captures))
    if recipe.parent.info.judges_peers if recipe.parent else flags.features == "peers":
        from nidsd.daemon.cli import peers

        model = peers.train(flags, out.stem, captures, recipe)
    elif captures:
        model = _on_captures(flags, out.stem, captures, recipe)
    else:
        model = _on_tables(flags, out, recipe)
    save_model(model, out)
    log.info("wrote %s, with the classes %s", out, ", ".join(model.info.classes))


def _recipe(flags: argparse.Namespace, on_captures: bool) -> Recipe:
    schedule = PEER_SCHEDULE if flags.features == "peers" else CAPTURE_SCHEDULE
    recipe = common.recipe_of(flags, schedule if on_captures else TABLE_SCHEDULE)
    if flags.group and flags.protocol:
        raise UsageError("--group is a protocol of its own, so it takes no --protocol")
    if on_captures and (flags.group or flags.protocol):
        raise UsageError("captures are always split by their origin")
    if flags.parent and (flags.arch or flags.hidden):
        raise UsageError("with --from, the architecture is that model's")
    if flags.parent:
        tuning = tuning_recipe(load_model(flags.parent), flags.seed)
        schedule = replace(tuning.schedule, max_epochs=flags.epochs or tuning.schedule.max_epochs)
        return replace(
            tuning, schedule=schedule, loss=flags.loss or tuning.loss, on_epoch=recipe.on_epoch
        )
    hidden = tuple(flags.hidden) if flags.hidden else None
    return replace(recipe, architecture=flags.arch or recipe.architecture, hidden=hidden)


def _on_captures(
    flags: argparse.Namespace, name: str, captures: list[Capture], recipe: Recipe
) -> Model:
    from nidsd.daemon.corpus.training import folds_for, train

    sources = [path.name for path in flags.data]
    model, metrics = train(
        folds_for(name, captures, sources, flags.classes, flags.features, recipe, progress_bar),
        flags.classes,
    )
    log.info("macro F1 %.4f on %s", metrics["macro_f1"], metrics["tested_on"])
    results.write_metrics(flags, metrics, metrics["by_class"], recipe.settings())
    return model


def _on_tables(flags: argparse.Namespace, out: Path, recipe: Recipe) -> Model:
    from nidsd.models.experiments.protocols import LEAST_FOR_FOLDS, allows_folds, run_protocol

    parent = recipe.parent
    reading = common.reading_of(flags, parent.info.features if parent else None)
    dataset = common.read_dataset(flags.data, reading, parent)
    dataset = in_classes_of(parent, dataset) if parent else dataset.for_task(flags.classes)
    protocol = (
        "group" if flags.group else flags.protocol or ("5-fold" if recipe.as_published else "split")
    )
    if protocol == "5-fold" and not allows_folds(dataset):
        log.warning("a class has under %d rows, so there is one split, not five", LEAST_FOR_FOLDS)
        protocol = "split"
    run = run_protocol(out.stem, dataset, recipe, protocol)
    results.show_test(run.tested, run.metrics, flags, recipe.settings() | {"protocol": protocol})
    if flags.report and run.history:
        from nidsd.models.experiments.plots import plot_learning

        plot_learning(run.history, flags.report / "learning.png")
    return run.model
