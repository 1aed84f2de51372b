"""`nidsd train` and `nidsd evaluate`, for a model of peers."""

import argparse
from fnmatch import fnmatchcase
from typing import Any

from nidsd.daemon.cli import common, results
from nidsd.daemon.cli.terminal import progress_bar
from nidsd.daemon.config.schema import Config
from nidsd.daemon.corpus.peers.evaluation import Outcomes, cross_validate, try_model
from nidsd.daemon.corpus.peers.examples import CLASSES, examples_of
from nidsd.daemon.corpus.peers.folds import PeerFolds
from nidsd.daemon.corpus.peers.scorecard import scorecard
from nidsd.daemon.corpus.peers.training import Trainer
from nidsd.daemon.detection.infections.input_names import PEER_FEATURES
from nidsd.daemon.escaping import printable
from nidsd.features.errors import UsageError
from nidsd.models.datasets.capture_labels import Capture, read_labels
from nidsd.models.model import Model
from nidsd.models.model_file import load_model
from nidsd.models.training.recipe import PEER_SCHEDULE, Recipe

TABLES = "infected_by_folder", "infected_by_year", "benign_by_folder"


def train(flags: argparse.Namespace, name: str, captures: list[Capture], recipe: Recipe) -> Model:
    """It is scored only for a report, since that takes five times as long."""
    _require(captures)
    trainer = _trainer(flags, name, captures, recipe)
    if flags.report:
        _show(flags, captures, cross_validate(trainer, Config(), progress_bar), recipe.settings())
    return trainer.model()


def evaluate(flags: argparse.Namespace, captures: list[Capture], config: Config) -> None:
    _require(captures)
    if flags.cross_validate and flags.peer_model:
        raise UsageError("--cross-validate trains its own models, so it takes no --peer-model")
    if flags.cross_validate:
        recipe = common.recipe_of(flags, PEER_SCHEDULE)
        outcomes = cross_validate(_trainer(flags, "fold", captures, recipe), config, progress_bar)
        _show(flags, captures, outcomes, recipe.settings())
    else:
        model = load_model(config.peer_model)
        outcomes = try_model(captures, model, config, progress_bar)
        _show(flags, captures, outcomes, {"peer_model": model.title})


def _require(captures: list[Capture]) -> None:
    if not captures:
        raise UsageError("a model of peers takes a labels.csv of captures, not flow tables")


def _trainer(
    flags: argparse.Namespace, name: str, captures: list[Capture], recipe: Recipe
) -> Trainer:
    features = recipe.parent.info.features if recipe.parent else list(PEER_FEATURES)
    for pattern in [] if recipe.parent else flags.drop:
        kept = [one for one in features if not fnmatchcase(one, pattern)]
        if len(kept) in (0, len(features)):
            raise UsageError(f"--drop {pattern}: it must match some of the inputs, and not all")
        features = kept
    examples, sources = examples_of(captures, progress_bar), [path.name for path in flags.data]
    folds = PeerFolds(captures, flags.hold_out, flags.seed)
    return Trainer(name, sources, examples, folds, features, recipe)


def _show(
    flags: argparse.Namespace,
    captures: list[Capture],
    outcomes: dict[int, Outcomes],
    resolved: dict[str, Any],
) -> None:
    folders = [path.absolute().parent.name for path in flags.data for _ in read_labels(path)]
    cards = {}
    for mode, names in (("with_names", True), ("without_names", False)):
        tried = [(folders[at], captures[at], its[names]) for at, its in outcomes.items()]
        card = cards[mode] = scorecard(tried)
        print(f"{mode.replace('_', ' ').capitalize()}:")
        for rows in filter(None, map(card.get, TABLES)):
            results.show_table(rows, None, "")
        for line in card["benign"]:
            for words in filter(lambda words: words.startswith("alert"), line["findings"]):
                print(printable(f"    {line['file']}: {words}"))
        print()
    results.write_metrics(flags, cards, CLASSES, resolved)
