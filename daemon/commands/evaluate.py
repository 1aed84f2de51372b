"""`nidsd evaluate`."""

import argparse
import os

from nidsd.daemon.commands import common
from nidsd.daemon.config import Config
from nidsd.daemon.corpus.labels import Capture
from nidsd.daemon.corpus.scorecard import lines_of, scorecard
from nidsd.daemon.corpus.trial import Outcome, try_capture
from nidsd.daemon.corpus.workers import run_all
from nidsd.daemon.printing import printable
from nidsd.daemon.settings import add_flags, load_config
from nidsd.features.errors import NidsdError, UsageError
from nidsd.models.classes import default_families
from nidsd.models.model import Model
from nidsd.models.store import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_data(parser, "labels.csv files that list captures.")
    add_flags(parser, only=("model", "suppress", "max_flows"))
    text = "Also try each attack with this capture mixed in. May be repeated."
    parser.add_argument("--background", action="append", default=[], metavar="PCAP", help=text)
    text = "Train and test by origin, with the options below, instead of scoring one model."
    parser.add_argument("--cross-validate", action="store_true", help=text)
    common.add_training(parser)
    common.add_features(parser)


def run(flags: argparse.Namespace) -> None:
    config = load_config(flags, os.environ)
    common.make_report_folder(flags.report)
    captures = common.captures_in(flags.data)
    if not captures:
        raise UsageError("give a labels.csv that lists captures")
    trials = _cross_validate if flags.cross_validate else _try_model
    (plain, *mixed), families = trials(flags, captures, config)
    card = scorecard(plain, families)
    print("\n".join(map(printable, lines_of(card))))
    card["mixed"] = {}
    for path, outcomes in zip(flags.background, mixed, strict=True):
        lines = [line for line in scorecard(outcomes, families)["attacks"] if line["scored"]]
        missed = [line["file"] for line in lines if line["delay_s"] is None]
        card["mixed"][path] = {"rightly_named": len(lines) - len(missed), "missed": missed}
        found = f"Mixed into {path}: {len(lines) - len(missed)} of {len(lines)} rightly named"
        print(printable("; missed ".join([found, *missed])))
    common.write_metrics(flags.report, card)


def _try_model(
    flags: argparse.Namespace, captures: list[Capture], config: Config
) -> tuple[list[list[Outcome]], list[str]]:
    model = load_model(config.model)
    found = run_all(
        "Replaying", lambda one: _try_mixes(one, model, config, flags.background), captures
    )
    return _by_mix(found, flags), [family.name for family in model.info.families]


def _cross_validate(
    flags: argparse.Namespace, captures: list[Capture], config: Config
) -> tuple[list[list[Outcome]], list[str]]:
    from nidsd.daemon.corpus.training import folds_for

    if flags.model:
        raise UsageError("--cross-validate trains its own models, so it takes no --model")
    sources = [path.name for path in flags.data]
    folds = folds_for("fold", captures, sources, flags.classes, flags.features, flags.seed)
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
