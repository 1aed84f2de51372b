"""`nidsd evaluate`."""

import argparse
import os

from nidsd.daemon.cli import common, results
from nidsd.daemon.cli.terminal import progress_bar
from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.config.schema import Config
from nidsd.daemon.corpus.evaluation import Outcome, try_capture
from nidsd.daemon.corpus.scorecard import scorecard
from nidsd.daemon.corpus.workers import run_all
from nidsd.daemon.escaping import printable
from nidsd.features.errors import NidsdError, UsageError
from nidsd.models.classes import default_families
from nidsd.models.datasets.capture_labels import Capture
from nidsd.models.model import Model
from nidsd.models.model_file import load_model
from nidsd.models.training.recipe import CAPTURE_SCHEDULE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_data(parser, "labels.csv files that list captures, or labelled flow tables.")
    add_flags(parser, only=("model", "suppress", "max_flows"))
    text = "Also try each attack with this capture mixed in. May be repeated."
    parser.add_argument("--background", action="append", default=[], metavar="PCAP", help=text)
    text = "Train and test by origin, with the options below, instead of scoring one model."
    parser.add_argument("--cross-validate", action="store_true", help=text)
    common.add_training(parser)
    common.add_features(parser)
    common.add_reading(parser)


def run(flags: argparse.Namespace) -> None:
    config = load_config(flags, os.environ)
    results.make_folder(flags.report)
    captures = common.captures_in(flags.data)
    if captures:
        _on_captures(flags, captures, config)
    elif flags.cross_validate or flags.background:
        raise UsageError("those options are for captures; for tables, see nidsd train --protocol")
    else:
        _on_tables(flags, load_model(config.model))


def _on_tables(flags: argparse.Namespace, model: Model) -> None:
    """Rows of classes that the model lacks are not scored; its verdicts on them are counted."""
    from nidsd.models.experiments.protocols import Tested
    from nidsd.models.training.rehearsal import in_classes_of

    reading = common.reading_of(flags, model.info.features)
    dataset = in_classes_of(model, common.read_dataset(flags.data, reading, model))
    probabilities, classes = model.table_probabilities(dataset.rows), model.info.classes
    known, flagged = dataset.labels < len(classes), probabilities.argmax(axis=1) > 0
    tested = Tested(classes, dataset.labels[known], probabilities[known])
    unknown = [
        {"unknown_class": name, "rows": int(own.sum()), "called_attack": int(flagged[own].sum())}
        for label, name in enumerate(dataset.classes)
        if label >= len(classes) and (own := dataset.labels == label).any()
    ]
    if unknown:
        results.show_table(unknown, flags.report, "unknown")
    if not known.any():
        raise NidsdError(f"no row is of the model's classes, which are {', '.join(classes)}")
    metrics = tested.metrics() | {"unknown_classes": unknown}
    results.show_test(tested, metrics, flags, {"model": model.title})


def _on_captures(flags: argparse.Namespace, captures: list[Capture], config: Config) -> None:
    trials = _cross_validate if flags.cross_validate else _try_model
    (plain, *mixed), families = trials(flags, captures, config)
    card = scorecard(plain, families)
    results.show_scorecard(card)
    card["mixed"] = {}
    for path, outcomes in zip(flags.background, mixed, strict=True):
        lines = [line for line in scorecard(outcomes, families)["attacks"] if line["scored"]]
        missed = [line["file"] for line in lines if line["delay_s"] is None]
        card["mixed"][path] = {"rightly_named": len(lines) - len(missed), "missed": missed}
        found = f"Mixed into {path}: {len(lines) - len(missed)} of {len(lines)} rightly named"
        print(printable("; missed ".join([found, *missed])))
    resolved = (
        common.recipe_of(flags, CAPTURE_SCHEDULE).settings()
        if flags.cross_validate
        else {"model": load_model(config.model).title}
    )
    resolved |= config.model_dump(mode="json", by_alias=True, include={"suppress", "max_flows"})
    results.write_metrics(flags, card, card["by_class"], resolved)


def _try_model(
    flags: argparse.Namespace, captures: list[Capture], config: Config
) -> tuple[list[list[Outcome]], list[str]]:
    model = load_model(config.model)
    found = run_all(
        "Replaying",
        lambda one: _try_mixes(one, model, config, flags.background),
        captures,
        progress_bar,
    )
    return _by_mix(found, flags), [family.name for family in model.info.families]


def _cross_validate(
    flags: argparse.Namespace, captures: list[Capture], config: Config
) -> tuple[list[list[Outcome]], list[str]]:
    from nidsd.daemon.corpus.training import folds_for

    if flags.model:
        raise UsageError("--cross-validate trains its own models, so it takes no --model")
    sources = [path.name for path in flags.data]
    recipe = common.recipe_of(flags, CAPTURE_SCHEDULE)
    folds = folds_for(
        "fold", captures, sources, flags.classes, flags.features, recipe, progress_bar
    )
    if not folds.possible:
        raise NidsdError("to cross-validate, each class needs captures from two origins or more")
    found = folds.cross_validate(
        lambda one, model: _try_mixes(one, model, config, flags.background)
    )
    return _by_mix(found, flags), [one.name for one in default_families(folds.dataset.classes)]


def _try_mixes(
    capture: Capture, model: Model, config: Config, backgrounds: list[str]
) -> list[Outcome]:
    """Alone, and then in each background if it is a scored attack."""
    scored = any(rule.scored for rule in capture.attacks)
    mixes = [[], *([path] for path in backgrounds if scored)]
    return [try_capture(capture, [model], config, mix) for mix in mixes]


def _by_mix(found: list[list[Outcome]], flags: argparse.Namespace) -> list[list[Outcome]]:
    mixes = range(1 + len(flags.background))
    return [[outcomes[mix] for outcomes in found if mix < len(outcomes)] for mix in mixes]
