"""What several commands share: their arguments, and how they read and write."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from nidsd.daemon.cli.terminal import occasional_log, progress_bar
from nidsd.features.errors import UsageError
from nidsd.models.classes import Task
from nidsd.models.datasets.capture_labels import Capture, lists_captures, read_labels
from nidsd.models.datasets.columns import ReadOptions
from nidsd.models.datasets.dataset import Dataset
from nidsd.models.datasets.known import key_of
from nidsd.models.model import Model
from nidsd.models.training.recipe import (
    LOSSES,
    PAPER_SCHEDULE,
    TABLE_SCHEDULE,
    TRAINERS,
    Epoch,
    Recipe,
    Schedule,
)

log = logging.getLogger(__name__)

FEATURE_SETS = "gateway", "lycos", "peers"


def add_data(parser: argparse.ArgumentParser, kinds: str) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help=kinds)
    parser.add_argument(
        "--report", type=Path, metavar="DIR", help="Write metrics.json, tables and plots here."
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("flow tables").add_argument
    add("--label", metavar="COLUMN", help="The label's column, in a table of no known layout.")
    add("--benign", metavar="LABEL", help="The benign label, if not benign, normal, nonTOR or 0.")
    add("--drop", action="append", default=[], metavar="COLUMN", help="Leave this column out.")
    add("--drop-unlabelled", action="store_true", help="Leave out rows that have no label.")


def add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--classes", choices=get_args(Task), default="all", help="Default: all.")
    add("--loss", choices=LOSSES, help="Default: improved for the shallow network.")
    text = "paper: no logarithm, a fixed rate, the loss as printed, and five folds."
    add("--recipe", choices=("default", "paper"), default="default", help=text)
    add("--epochs", type=count, metavar="N", help="The most epochs to train for.")
    add("--seed", type=whole_number, default=0, metavar="N", help="Default: 0.")


def architecture(text: str) -> str:
    """Takes MLP-1, mlp1 and k-NN alike."""
    names = {key_of(name): name for name in TRAINERS} | {"randomforest": "forest", "rf": "forest"}
    if key_of(text) not in names:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(TRAINERS)}")
    return names[key_of(text)]


def recipe_of(flags: argparse.Namespace, schedule: Schedule = TABLE_SCHEDULE) -> Recipe:
    is_paper = flags.recipe == "paper"
    schedule = PAPER_SCHEDULE if is_paper else schedule
    schedule = replace(schedule, max_epochs=flags.epochs or schedule.max_epochs)
    return Recipe(
        schedule, loss=flags.loss, as_published=is_paper, seed=flags.seed, on_epoch=EpochLog()
    )


class EpochLog:
    """A callback that logs an epoch's scores now and then. A worker process gets a new one."""

    def __init__(self) -> None:
        self._log = occasional_log()

    def __call__(self, epoch: Epoch) -> None:
        self._log(
            f"training: validation loss {epoch.validation_loss:.4f}, F1 {epoch.validation_f1:.4f}"
        )

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return EpochLog, ()


def reading_of(flags: argparse.Namespace, features: Sequence[str] | None = None) -> ReadOptions:
    return ReadOptions(
        label=flags.label,
        benign=flags.benign,
        group=getattr(flags, "group", None),
        drop=flags.drop,
        drop_unlabelled=flags.drop_unlabelled,
        keep_unservable=flags.recipe == "paper",
        features=features,
    )


def read_dataset(
    paths: Sequence[Path], reading: ReadOptions, model: Model | None = None
) -> Dataset:
    """`model` is the one whose inputs are being read."""
    from nidsd.models.datasets.tables import read_tables

    if any(map(lists_captures, paths)):
        raise UsageError("this takes flow tables; make one from captures with --flow-labels")
    with progress_bar("Reading", 1) as show:
        dataset = read_tables(paths, reading, show)
    if model and model.info.training.dataset not in (None, dataset.kind):
        text = "the model was trained on %s, whose columns may not mean quite the same"
        log.warning(text, model.info.training.dataset)
    return dataset


def add_features(parser: argparse.ArgumentParser) -> None:
    text = "What to compute from captures: flows with host context (the default), the 78 Lycos"
    text += " features alone, or the inputs of a model of peers."
    parser.add_argument("--features", choices=FEATURE_SETS, default="gateway", help=text)
    text = "What a model of peers is not trained on when it is tested. Default: family."
    parser.add_argument("--hold-out", choices=("family", "origin"), default="family", help=text)


def whole_number(text: str) -> int:
    if not 0 <= int(text) < 2**32:
        raise ValueError(text)
    return int(text)


def count(text: str) -> int:
    if not whole_number(text):
        raise ValueError(text)
    return int(text)


def captures_in(paths: Sequence[Path]) -> list[Capture]:
    """Empty if the paths are flow tables."""
    kinds = set(map(lists_captures, paths))
    if len(kinds) > 1:
        raise UsageError("give either flow tables or lists of captures, not both")
    return [capture for path in paths if True in kinds for capture in read_labels(path)]
