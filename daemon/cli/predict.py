"""`nidsd predict`."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from nidsd.daemon.cli import common, results
from nidsd.daemon.escaping import csv_cell
from nidsd.daemon.paths import STANDARD_OUTPUT
from nidsd.daemon.runtime.output_checks import check_table_path
from nidsd.models.datasets.columns import ReadOptions
from nidsd.models.model_file import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=Path, metavar="DATA", help="Flow tables; they need no labels.")
    add("--model", required=True, metavar="NAME|PATH", help="A model whose inputs they have.")
    text = "Write the CSV here, not to standard output."
    add("--out", default=STANDARD_OUTPUT, metavar="PATH", help=text)
    add("--label", metavar="COLUMN", help="The label's column, in a table of no known layout.")


def run(flags: argparse.Namespace) -> None:
    """A line for each row that is not empty, a header or a total, in their order."""
    from nidsd.models.datasets.predictions import PredictionWriter

    check_table_path("--out", flags.out, results.inputs_of(flags))
    model = load_model(flags.model)
    writer = PredictionWriter(model.info.classes, csv_cell)
    options = ReadOptions(
        label=flags.label, needs_labels=False, features=model.info.features, on_rows=writer.add
    )
    probabilities = model.table_probabilities(common.read_dataset(flags.data, options, model).rows)
    is_file = flags.out != STANDARD_OUTPUT
    with Path(flags.out).open("wb") if is_file else nullcontext(sys.stdout.buffer) as file:
        file.writelines(map(str.encode, writer.text(probabilities)))  # UTF-8 in any locale
        file.flush()
