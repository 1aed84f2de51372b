"""The figures of the peer model's card, from the outcomes of captures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from nidsd.daemon.corpus.peers.evaluation import Found, Outcome
from nidsd.daemon.corpus.peers.examples import class_for
from nidsd.daemon.detection.infections.silence import CLASSES
from nidsd.daemon.detection.infections.suspect import BOT, SHELL
from nidsd.models.datasets.capture_labels import Capture

Line = dict[str, Any]
Tried = tuple[str, Capture, list[Outcome]]  # the folder of its labels.csv comes first


def scorecard(tried: Sequence[Tried]) -> dict[str, Any]:
    """A capture is `found` if a finding of the model names its host and one of its servers."""
    infected = [
        _infected_line(*one)
        for one in tried
        if any(class_for(rule) in (BOT, SHELL) for rule in one[1].rules)
    ]
    benign = [_benign_line(*one) for one in tried if not one[1].attacks]
    counts = "captures", "found", "alerted", "rules", "rules_found"
    errors = "captures", "peers", "false_alerts", "model_leads", "all_leads"
    return {
        "infected_by_folder": _sums(infected, "folder", counts),
        "infected_by_year": _sums([line for line in infected if line["year"]], "year", counts),
        "benign_by_folder": _sums(benign, "folder", errors),
        "infected": infected,
        "benign": benign,
    }


def _infected_line(folder: str, capture: Capture, outcomes: list[Outcome]) -> Line:
    control = {at for at, rule in enumerate(capture.rules) if class_for(rule) in (BOT, SHELL)}
    hits = [
        (found, rules)
        for outcome in outcomes
        for found in _of_the_model(outcome)
        if (rules := found.rules & control & set(outcome.rules))
    ]
    return {
        "folder": folder,
        "file": capture.name,
        "year": capture.rules[min(control)].year,
        "captures": 1,
        "found": int(bool(hits)),
        "alerted": int(not all(found.is_lead for found, _ in hits)),
        "rules": len(control),
        "rules_found": len({rule for _, rules in hits for rule in rules}),
    }


def _benign_line(folder: str, capture: Capture, outcomes: list[Outcome]) -> Line:
    own = _of_the_model(outcome := outcomes[0])
    return {
        "folder": folder,
        "file": capture.name,
        "captures": 1,
        "peers": outcome.peers,
        "false_alerts": sum(not found.is_lead for found in own),
        "model_leads": sum(found.is_lead for found in own),
        "all_leads": sum(found.is_lead for found in outcome.found),
        "findings": [f"{'lead' if one.is_lead else 'alert'}: {one.summary}" for one in own],
    }


def _of_the_model(outcome: Outcome) -> list[Found]:
    return [found for found in outcome.found if found.attack in CLASSES]


def _sums(lines: Sequence[Line], key: str, figures: Sequence[str]) -> list[Mapping[str, Any]]:
    groups = defaultdict(list)
    for line in lines:
        groups[line[key]].append(line)
    return [
        {key: name} | {figure: sum(line[figure] for line in its) for figure in figures}
        for name, its in sorted(groups.items())
    ]
