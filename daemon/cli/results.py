"""Results as text on standard output, and as files in a report's folder."""

import argparse
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from nidsd.daemon.escaping import csv_cell, printable
from nidsd.daemon.paths import STANDARD_OUTPUT
from nidsd.daemon.runtime.output_checks import check_model_path, check_table_path
from nidsd.features.errors import UsageError

if TYPE_CHECKING:
    from nidsd.models.experiments.protocols import Tested

Row = Mapping[str, Any]

UNLIMITED_WIDTH = 1 << 20  # so that rich neither wraps nor cuts a cell
NOT_SETTINGS = {"data", "seed", "report", "out", "setting_flags"}
REPORT_TABLES = (
    "classes",
    "unknown",
    "width",
    "depth",
    "binary",
    "multiclass",
    "sizes",
    "mse",
    "losses",
)
FILE_FLAGS = {"config", "model", "peer_model", "parent", "background", "desktop"}


def prepare(flags: argparse.Namespace, model: Path | None = None) -> None:
    """Check where the results will go before the work, so that none is lost."""
    inputs, folder = inputs_of(flags), flags.report
    if str(folder) == STANDARD_OUTPUT:
        raise UsageError("--report takes a folder; the tables are on standard output anyway")
    if folder and folder.is_dir():
        for name in REPORT_TABLES:
            check_table_path("--report", folder / f"{name}.csv", inputs)
    elif folder:
        folder.mkdir(parents=True)
    if model:
        check_model_path(model, inputs)


def inputs_of(flags: argparse.Namespace) -> list[Path]:
    """The files that a command reads, but for the captures that a labels.csv lists."""
    from nidsd.models.datasets.files import files_in

    named = [getattr(flags, key, None) for key in ("config", "model", "peer_model", "parent")]
    return [
        *(file for path in flags.data for file in files_in(path)),
        *map(Path, filter(None, named)),
    ]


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
    print()
    _print_table(columns, cells[1:])
    if folder:
        assert name in REPORT_TABLES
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


def show_scorecard(card: Row) -> None:
    attacks = [
        [
            *(line["file"], line["class"], " ".join(line["named"]), str(line["alerts"])),
            f"{line['delay_s']:.1f} s"
            if line["delay_s"] is not None
            else "a lead"
            if line["leads"]
            else "missed",
            "" if line["scored"] else "(not scored)",
        ]
        for line in card["attacks"]
    ]
    _print_table(["attack capture", "class", "named", "alerts", "delay", ""], attacks, (3, 4))
    print()
    benign = [
        [
            *(line["file"], f"{line['flows']:,}", f"{line['flagged']:,}"),
            *(f"{line['hours']:.1f}", str(len(line["false_alerts"])), str(len(line["leads"]))),
        ]
        for line in card["benign"]
    ]
    header = ["benign capture", "flows", "flagged", "hours", "false alerts", "leads"]
    _print_table(header, benign, range(1, 6))
    for line in card["benign"]:
        for alert in line["false_alerts"]:
            print(printable(f"    {line['file']}: {alert}"))
    print()
    flows = [
        [name, *(_text(one[key]) for key in ("precision", "recall", "f1")), f"{one['rows']:,}"]
        for name, one in card["by_class"].items()
    ]
    _print_table(["flows", "precision", "recall", "F1", "count"], flows, range(1, 5))
    print(
        "\nOf {attack_captures} scored attack captures, {detected} were detected and"
        " {rightly_named} rightly named, with a median of {median_alerts:g} alerts each."
        "\nAlerts against victims: {victims_blamed}; against bystanders: {bystanders_blamed}."
        "\nFalse alerts: {false_alerts} in {benign_flows:,} benign flows and"
        " {benign_hours:.1f} hours with traffic; {grave_false_alerts} of severity 1."
        "\nLeads there: {benign_leads} in {device_days:,} device-days.".format(**card)
    )


def _print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right_aligned: Sequence[int] = ()
) -> None:
    """Cells are `Text`, because rich reads a plain string as markup."""
    table = Table(box=None, pad_edge=False)
    for at, title in enumerate(header):
        table.add_column(Text(printable(title)), justify="right" if at in right_aligned else "left")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    text = io.StringIO()
    Console(file=text, width=UNLIMITED_WIDTH, force_terminal=False).print(table)
    print(*map(str.rstrip, text.getvalue().splitlines()), sep="\n")


def _text(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)
