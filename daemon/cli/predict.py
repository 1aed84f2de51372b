"""`nidsd predict`."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from nidsd.daemon.cli import common
from nidsd.daemon.escaping import csv_cell
from nidsd.daemon.outputs.paths import check_writable
from nidsd.models.datasets.columns import ReadOptions
from nidsd.models.model_file import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=Path, metavar="DATA", help="Flow tables; they need no labels.")
    add("--model", required=True, metavar="NAME|PATH", help="A model whose inputs they have.")
    add("--out", type=Path, metavar="PATH", help="Write the CSV here, not to standard output.")
    add("--label", metavar="COLUMN", help="The label's column, in a table of no known layout.")


def run(flags: argparse.Namespace) -> None:
    """A line for each row that is neither empty nor a header, in their order."""
    from nidsd.models.datasets.predictions import PredictionWriter

    if flags.out:
        check_writable(flags.out, [*flags.data, flags.model])
    model = load_model(flags.model)
    writer = PredictionWriter(model.info.classes, csv_cell)
    options = ReadOptions(
        label=flags.label, needs_labels=False, features=model.info.features, on_rows=writer.add
    )
    probabilities = model.table_probabilities(common.read_dataset(flags.data, options, model).rows)
    with flags.out.open("w", encoding="utf-8") if flags.out else nullcontext(sys.stdout) as file:
        file.writelines(writer.text(probabilities))
