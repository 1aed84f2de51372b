"""`nidsd compare`."""

import argparse
import logging
from dataclasses import asdict
from typing import Any

from nidsd.daemon.cli import common, results
from nidsd.models.experiments.compare import Comparison
from nidsd.models.training.recipe import REVIEWED

log = logging.getLogger(__name__)

PLOTS = {"binary": "tradeoff", "multiclass": "tradeoff", "sizes": "sizes", "mse": "mse"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_data(parser, "Flow tables, or folders or zip files of them.")
    add = parser.add_argument
    text = f"The models to compare. Default: {', '.join(REVIEWED)}."
    add("--arch", nargs="+", action="extend", type=common.architecture, metavar="NAME", help=text)
    text = "The attacks to set against benign rows. Default: each that has 100 rows."
    add("--attacks", nargs="+", default=[], metavar="NAME", help=text)
    text = "Default: all but losses, which tries the shallow network with each loss and five seeds."
    add("--experiments", nargs="+", choices=[*PLOTS, "losses"], default=list(PLOTS), help=text)
    common.add_training(parser)
    common.add_reading(parser)


def run(flags: argparse.Namespace) -> None:
    results.prepare(flags)
    dataset = common.read_dataset(flags.data, common.reading_of(flags)).for_task(flags.classes)
    comparison = Comparison(dataset, common.recipe_of(flags), flags.arch or REVIEWED, flags.attacks)
    resolved = {"arch": comparison.architectures, "attacks": comparison.attacks}
    resolved |= asdict(comparison.recipe.schedule)
    metrics: dict[str, Any] = {}
    for name in flags.experiments:
        log.info("the %s experiment", name)
        if not (rows := list(getattr(comparison, name)())):
            continue
        metrics[name] = rows
        results.show_table(rows, flags.report, name)
        results.write_metrics(flags, metrics, dataset.classes, resolved)
        if flags.report and name in PLOTS:
            from nidsd.models.experiments import plots

            getattr(plots, f"plot_{PLOTS[name]}")(rows, flags.report / f"{name}.png")
