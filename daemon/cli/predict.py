"""`nidsd predict`."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from nidsd.daemon.cli import common
from nidsd.daemon.escaping import csv_cell
from nidsd.models.datasets.columns import ReadOptions
from nidsd.models.model_file import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=Path, metavar="DATA", help="Flow tables; they need no labels.")
    add("--model", required=True, metavar="NAME|PATH", help="A model whose inputs they have.")
    add("--out", type=Path, metavar="PATH", help="Write the CSV here, not to standard output.")


def run(flags: argparse.Namespace) -> None:
    """A line for each row that is neither empty nor a header, in their order."""
    if flags.out:
        common.check_output(flags.out, [*flags.data, flags.model])
    model = load_model(flags.model)
    reading = ReadOptions(needs_labels=False, features=model.info.features)
    probabilities = model.table_probabilities(common.read_dataset(flags.data, reading, model).rows)
    names = [csv_cell(name) for name in model.info.classes]
    verdicts = zip(
        probabilities.argmax(axis=1).tolist(), probabilities.max(axis=1).tolist(), strict=True
    )
    with flags.out.open("w", encoding="utf-8") if flags.out else nullcontext(sys.stdout) as file:
        file.write("row,class,score\n")
        file.writelines(
            f"{row},{names[best]},{score:.4f}\n" for row, (best, score) in enumerate(verdicts, 1)
        )
