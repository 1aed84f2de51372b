"""`nidsd evaluate`."""

import argparse
import os
from functools import partial
from pathlib import Path
from typing import Any

from nidsd.daemon.cli import common, results
from nidsd.daemon.cli.terminal import progress_bar
from nidsd.daemon.config.loading import add_flags, load_config
from nidsd.daemon.config.schema import DEFAULT_MODEL, Config
from nidsd.daemon.corpus.evaluation import Outcome, Trial, try_capture
from nidsd.daemon.corpus.mixing import Mix
from nidsd.daemon.corpus.scorecard import scorecard
from nidsd.daemon.corpus.workers import run_all
from nidsd.daemon.detection.classifier.vote_counter import Witnesses
from nidsd.daemon.escaping import printable
from nidsd.features.errors import NidsdError, UsageError
from nidsd.models.classes import Task, class_of, default_families
from nidsd.models.datasets.capture_labels import Capture
from nidsd.models.model import Model
from nidsd.models.model_file import load_info, load_model
from nidsd.models.training.recipe import CAPTURE_SCHEDULE

TITLES = {"mixed": "Mixed into {}", "desktop": "From the desktop of {}", "alone": "The {} alone"}

TryAll = partial[dict[object, Outcome]]  # takes a capture and a model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_data(parser, "labels.csv files that list captures, or labelled flow tables.")
    add_flags(parser, only=("model", "peer_model", "approximate_inputs", "suppress", "max_flows"))
    text = "Also try each attack with this capture mixed in. May be repeated."
    parser.add_argument("--background", action="append", default=[], metavar="PCAP", help=text)
    text = "Also try each attack with this capture's busiest client at the attacker's address."
    parser.add_argument("--desktop", action="append", default=[], metavar="PCAP", help=text)
    text = "Also score the model alone and the facts alone."
    parser.add_argument("--each-witness", action="store_true", help=text)
    text = "Train and test by origin, with the options below, instead of scoring one model."
    parser.add_argument("--cross-validate", action="store_true", help=text)
    common.add_training(parser)
    common.add_features(parser)
    common.add_reading(parser)


def run(flags: argparse.Namespace) -> None:
    config = load_config(flags, os.environ)
    results.prepare(flags)
    captures = common.captures_in(flags.data)
    if flags.model and load_info(config.model).judges_peers:
        flags.peer_model = config.model
        config = config.model_copy(update={"model": DEFAULT_MODEL, "peer_model": config.model})
    if flags.peer_model or flags.features == "peers":
        from nidsd.daemon.cli import peers

        if _trials(flags):
            raise UsageError("--background, --desktop and --each-witness are for a model of flows")
        peers.evaluate(flags, captures, config)
    elif captures:
        _on_captures(flags, captures, config)
    elif flags.cross_validate or _trials(flags):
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


def _trials(flags: argparse.Namespace) -> dict[tuple[str, str], Trial]:
    """The trials beside the plain one, by their place in metrics.json."""
    alone: list[Witnesses] = ["model", "facts"] if flags.each_witness else []
    return {
        **{("mixed", path): Trial(background=[path]) for path in flags.background},
        **{("desktop", path): Trial(mix=Mix(Path(path))) for path in flags.desktop},
        **{("alone", witness): Trial(witness) for witness in alone},
    }


def _try_all(
    trials: dict[tuple[str, str], Trial], task: Task, config: Config, capture: Capture, model: Model
) -> dict[object, Outcome]:
    """Traffic is mixed into scored attacks alone."""
    is_scored = any(rule.scored for rule in capture.attacks if class_of(rule.label, task))
    wanted = {key: trial for key, trial in trials.items() if is_scored or key[0] == "alone"}
    found: dict[object, Outcome] = {None: try_capture(capture, model, config)}
    return found | {key: try_capture(capture, model, config, one) for key, one in wanted.items()}


def _on_captures(flags: argparse.Namespace, captures: list[Capture], config: Config) -> None:
    trials = _trials(flags)
    try_all = partial(_try_all, trials, flags.classes, config)
    found, families = (_cross_validate if flags.cross_validate else _try_model)(
        flags, captures, config, try_all
    )

    def card_of(key: object) -> dict[str, Any]:
        return scorecard([one[key] for one in found if key in one], families, flags.classes)

    card: dict[str, Any] = card_of(None) | {"mixed": {}, "desktop": {}, "alone": {}}
    results.show_scorecard(card)
    for kind, name in trials:
        other, title = card_of((kind, name)), TITLES[kind].format(name)
        missed = [
            one["file"] for one in other["attacks"] if one["scored"] and one["delay_s"] is None
        ]
        card[kind][name] = {"rightly_named": other["rightly_named"], "missed": missed}
        words = "{rightly_named} of {attack_captures} rightly named"
        if kind == "alone":
            figures = "false_alerts", "grave_false_alerts"
            card[kind][name] |= {figure: other[figure] for figure in figures}
            words += ", {false_alerts} false alerts ({grave_false_alerts} of severity 1)"
        elif kind == "desktop":
            card[kind][name]["bystanders_blamed"] = other["bystanders_blamed"]
            words += ", {bystanders_blamed} alerts on the desktop's own traffic"
        print(printable("; missed ".join([f"{title}: {words.format(**other)}", *missed])))
    resolved = (
        common.recipe_of(flags, CAPTURE_SCHEDULE).settings()
        if flags.cross_validate
        else {"model": load_model(config.model).title}
    )
    config = config.model_copy(update={"max_flows": config.flow_capacity})
    resolved |= config.model_dump(mode="json", by_alias=True, include={"suppress", "max_flows"})
    results.write_metrics(flags, card, card["by_class"], resolved)


def _try_model(
    flags: argparse.Namespace, captures: list[Capture], config: Config, try_all: TryAll
) -> tuple[list[dict[object, Outcome]], list[str]]:
    model = load_model(config.model)
    found = run_all("Replaying", partial(try_all, model=model), captures, progress_bar)
    return found, [family.name for family in model.info.families]


def _cross_validate(
    flags: argparse.Namespace, captures: list[Capture], config: Config, try_all: TryAll
) -> tuple[list[dict[object, Outcome]], list[str]]:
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
    families = default_families(folds.dataset.classes)
    return folds.cross_validate(try_all), [family.name for family in families]
