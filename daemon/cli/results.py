"""Results as text on standard output, and as files in a report's folder."""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nidsd.daemon.escaping import csv_cell, printable

if TYPE_CHECKING:
    from nidsd.models.experiments.protocols import Tested

Row = Mapping[str, Any]

NOT_SETTINGS = {"data", "seed", "report", "out", "setting_flags"}
FILE_FLAGS = {"config", "model", "parent", "background"}


def make_folder(folder: Path | None) -> None:
    """Before the work, so that none is lost."""
    if folder:
        folder.mkdir(parents=True, exist_ok=True)


def write_metrics(
    flags: argparse.Namespace, metrics: Row, classes: Iterable[str], resolved: Row
) -> None:
    """The scores, after what it takes to repeat the run.

    `resolved` holds the settings that the flags do not show: defaults, and the model's title.
    """
    if not flags.report:
        return
    given = {
        key: _without_folders(value) if key in FILE_FLAGS and value else value
        for key, value in vars(flags).items()
        if key not in NOT_SETTINGS
    }
    provenance = {
        "version": version("nidsd"),
        "data": _without_folders(flags.data),
        "seed": flags.seed,
        "settings": {**given, **resolved},
        "classes": list(classes),
    }
    text = json.dumps({**provenance, **metrics}, indent=2)
    (flags.report / "metrics.json").write_text(text + "\n")


def _without_folders(paths: str | Path | list[Any]) -> str | list[Any]:
    """Reports are published, and a folder may name its user."""
    if isinstance(paths, list):
        return list(map(_without_folders, paths))
    return Path(paths).absolute().name


def show_table(rows: Sequence[Row], folder: Path | None, name: str) -> None:
    columns = [
        key for key, value in rows[0].items() if key == "hidden" or not isinstance(value, list)
    ]
    cells = [columns, *([_text(row[key]) for key in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print()
    for line in cells:
        print(printable("  ".join(map(str.ljust, line, widths)).rstrip()))
    if folder:
        lines = [",".join(map(csv_cell, line)) + "\n" for line in cells]
        (folder / f"{name}.csv").write_text("".join(lines), encoding="utf-8")


def show_test(tested: "Tested", metrics: Row, flags: argparse.Namespace, resolved: Row) -> None:
    folder = flags.report
    by_class = [{"class": name, **scores} for name, scores in metrics["by_class"].items()]
    show_table(by_class, folder, "classes")
    print(
        "\nmacro F1 {macro_f1:.4f}, precision {macro_precision:.4f} and recall {macro_recall:.4f}"
        " on {test_rows:,} rows; attacks missed: {missed_attacks:,};"
        " false alarms: {false_alarms:,}".format(**metrics)
    )
    if (copies := metrics.get("test_rows_copied_from_training")) is not None:
        print(f"{copies:,} of those rows are exact copies of training rows")
    write_metrics(flags, metrics, tested.classes, resolved)
    if folder:
        from nidsd.models.experiments import plots

        plots.plot_confusion(tested, folder / "confusion.png")
        plots.plot_roc(tested, folder / "roc.png")


def _text(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)
