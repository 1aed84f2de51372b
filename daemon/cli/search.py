"""`nidsd search`."""

import argparse
from dataclasses import replace
from pathlib import Path

from nidsd.daemon.cli import common, results
from nidsd.models.experiments.protocols import run_protocol
from nidsd.models.experiments.search import search
from nidsd.models.model_file import save_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_data(parser, "Flow tables, or folders or zip files of them.")
    parser.add_argument("--out", type=Path, metavar="MODEL", help="Write the chosen model here.")
    text = "What a larger network must gain in macro F1. Default: 0.0005."
    parser.add_argument("--least-gain", type=float, default=0.0005, metavar="F1", help=text)
    common.add_training(parser)
    common.add_reading(parser)


def run(flags: argparse.Namespace) -> None:
    results.prepare(flags, flags.out)
    dataset = common.read_dataset(flags.data, common.reading_of(flags)).for_task(flags.classes)
    recipe = common.recipe_of(flags)
    hidden, steps = search(dataset, recipe, flags.least_gain)
    for kind, rows in steps.items():
        results.show_table(rows, flags.report, kind)
    print(f"\nchosen on the validation rows: hidden layers of {', '.join(map(str, hidden))}")
    recipe = replace(recipe, hidden=hidden)
    chosen = run_protocol(flags.out.stem if flags.out else "search", dataset, recipe)
    if flags.out:
        save_model(chosen.model, flags.out)
    metrics = chosen.metrics | {"hidden": hidden, "search": steps}
    results.show_test(chosen.tested, metrics, flags, recipe.settings())
    if flags.report:
        from nidsd.models.experiments.plots import plot_search

        plot_search(steps, flags.report / "search.png")
