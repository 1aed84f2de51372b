"""What several commands share: their arguments, and how they read and write."""

import argparse
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from nidsd.daemon.corpus.labels import Capture, lists_captures, read_labels
from nidsd.features.errors import NidsdError, UsageError
from nidsd.models.classes import Task


def add_data(parser: argparse.ArgumentParser, kinds: str) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help=kinds)
    parser.add_argument("--report", type=Path, metavar="DIR", help="Write metrics.json here.")


def add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--classes", choices=get_args(Task), default="all", help="Default: all.")
    add("--seed", type=whole_number, default=0, metavar="N", help="Default: 0.")


def add_features(parser: argparse.ArgumentParser) -> None:
    text = "What to compute from captures: with host context (the default), or the 78 alone."
    parser.add_argument("--features", choices=("gateway", "lycos"), default="gateway", help=text)


def whole_number(text: str) -> int:
    if not 0 <= int(text) < 2**32:
        raise ValueError(text)
    return int(text)


def captures_in(paths: Sequence[Path]) -> list[Capture]:
    """Empty if the paths are flow tables."""
    kinds = set(map(lists_captures, paths))
    if len(kinds) > 1:
        raise UsageError("give either flow tables or lists of captures, not both")
    return [capture for path in paths if True in kinds for capture in read_labels(path)]


def check_output(path: Path, inputs: Sequence[Path | str]) -> None:
    """Before the work, so that none is lost."""
    if path.is_dir():
        raise UsageError(f"{path}: it is a folder; name a file")
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"{path}: its folder is missing or cannot be written")
    if path.exists() and any(Path(one).exists() and path.samefile(one) for one in inputs):
        raise UsageError(f"{path}: that file is also an input")


def make_report_folder(folder: Path | None) -> None:
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise NidsdError(f"{folder}: {error.strerror}") from None


def write_metrics(folder: Path | None, metrics: dict[str, Any]) -> None:
    if folder:
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n")
