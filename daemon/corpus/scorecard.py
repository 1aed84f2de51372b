"""The figures of a model card, from the outcomes of captures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np

from nidsd.daemon.corpus.evaluation import Alert, Outcome
from nidsd.models.classes import BENIGN, class_of, family_of, in_order
from nidsd.models.training.scores import summarise


def is_right(alert: Alert) -> bool:
    return family_of(alert.truth) == family_of(alert.attack) or (
        alert.attack == "attack" and alert.truth not in ("", "answer", BENIGN)
    )


def scorecard(outcomes: Sequence[Outcome], families: Sequence[str]) -> dict[str, Any]:
    """`families` are those that the model knows."""
    attacks = [_attack_line(one) for one in outcomes if one.capture.attacks]
    benign = [_benign_line(one) for one in outcomes if not one.capture.attacks]
    scored = [line for line in attacks if line["scored"]]
    flows = sum((outcome.flows for outcome in outcomes), Counter[tuple[str, str]]())
    names = in_order([BENIGN, *families])
    if "attack" in names:  # a binary model
        for (truth, judged), count in list(flows.items()):
            flows["attack", judged] += count * (truth not in names)
    confusion = np.array([[flows[truth, judged] for judged in names] for truth in names])
    return {
        **summarise(confusion, names),
        "attack_captures": len(scored),
        "detected": sum(line["detected"] for line in scored),
        "rightly_named": sum(line["delay_s"] is not None for line in scored),
        "median_alerts": median([line["alerts"] for line in scored] or [0]),
        "victims_blamed": sum(line["victims_blamed"] for line in attacks),
        "bystanders_blamed": sum(line["bystanders_blamed"] for line in attacks),
        "benign_flows": sum(line["flows"] for line in benign),
        "benign_hours": sum(line["hours"] for line in benign),
        "false_alerts": sum(len(line["false_alerts"]) for line in benign),
        "attacks": attacks,
        "benign": benign,
    }


def _attack_line(outcome: Outcome) -> dict[str, Any]:
    rule, alerts = outcome.capture.attacks[0], outcome.alerts[0]
    on_target = [alert for alert in alerts if alert.truth not in ("", "answer", BENIGN)]
    right = [alert for alert in on_target if is_right(alert)]
    return {
        "file": outcome.capture.name,
        "class": class_of(rule.label, "all"),
        "scored": rule.scored,
        "detected": bool(on_target),
        "named": sorted({alert.attack for alert in on_target}),
        "delay_s": (right[0].time - (outcome.attack_start or 0)) / 1e6 if right else None,
        "alerts": len(on_target),
        "unlabelled_alerts": sum(not alert.truth for alert in alerts),
        "victims_blamed": sum(alert.truth == "answer" for alert in alerts),
        "bystanders_blamed": sum(alert.truth == BENIGN for alert in alerts),
    }


def _benign_line(outcome: Outcome) -> dict[str, Any]:
    false = [alert for alert in outcome.alerts[0] if alert.truth == BENIGN]
    return {
        "file": outcome.capture.name,
        "flows": outcome.flows.total(),
        "flagged": outcome.flows.total() - outcome.flows[BENIGN, BENIGN],
        "hours": len(outcome.minutes) / 60,
        "false_alerts": [f"{alert.attack}, {alert.summary}" for alert in false],
    }


def lines_of(card: dict[str, Any]) -> Iterator[str]:
    """The card as text."""
    yield f"{'attack capture':64}{'class':12}{'named':24}{'alerts':>6}{'delay':>10}"
    for line in card["attacks"]:
        delay = "missed" if line["delay_s"] is None else f"{line['delay_s']:.1f} s"
        note = "" if line["scored"] else "  (not scored)"
        named = " ".join(line["named"])
        yield f"{line['file']:63} {line['class']:11} {named:24}{line['alerts']:6}{delay:>10}{note}"
    yield ""
    yield f"{'benign capture':64}{'flows':>10}{'flagged':>10}{'hours':>8}{'false alerts':>14}"
    for line in card["benign"]:
        figures = f"{line['flows']:10,}{line['flagged']:10,}{line['hours']:8.1f}"
        yield f"{line['file']:63} {figures}{len(line['false_alerts']):14}"
        yield from (f"    {words}" for words in line["false_alerts"])
    yield ""
    yield f"{'flows':16}{'precision':>10}{'recall':>8}{'F1':>8}{'count':>12}"
    for name, one in card["by_class"].items():
        yield f"{name:16}" + "{precision:10.4f}{recall:8.4f}{f1:8.4f}{rows:12,}".format(**one)
    yield from (
        (
            "\nOf {attack_captures} scored attack captures, {detected} were detected and"
            " {rightly_named} rightly named, with a median of {median_alerts:g} alerts each."
            "\nAlerts against victims: {victims_blamed}; against bystanders: {bystanders_blamed}."
            "\nFalse alerts: {false_alerts} in {benign_flows:,} benign flows and"
            " {benign_hours:.1f} hours with traffic."
        )
        .format(**card)
        .splitlines()
    )
