"""The figures of a model card, from the outcomes of captures."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np

from nidsd.daemon.corpus.evaluation import Alert, Outcome
from nidsd.models.classes import BENIGN, Task, class_of, family_of, in_order
from nidsd.models.training.scores import summarise


def is_right(alert: Alert) -> bool:
    return family_of(alert.truth) == family_of(alert.attack) or (
        alert.attack == "attack" and alert.truth not in ("", "answer", BENIGN)
    )


def scorecard(
    outcomes: Sequence[Outcome], families: Sequence[str], task: Task = "all"
) -> dict[str, Any]:
    """`families` are those that the model knows. Attacks that `task` leaves out are not scored."""
    attacks = [_attack_line(one, task) for one in outcomes if one.capture.attacks]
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
        "grave_false_alerts": sum(line["grave_false_alerts"] for line in benign),
        "benign_leads": sum(len(line["leads"]) for line in benign),
        "device_days": sum(line["device_days"] for line in benign),
        "attacks": attacks,
        "benign": benign,
    }


def _attack_line(outcome: Outcome, task: Task) -> dict[str, Any]:
    rule, alerts = outcome.capture.attacks[0], outcome.alerts
    on_target = [alert for alert in alerts if alert.truth not in ("", "answer", BENIGN)]
    right = [alert for alert in on_target if is_right(alert)]
    return {
        "file": outcome.capture.name,
        "class": class_of(rule.label, "all"),
        "scored": rule.scored and class_of(rule.label, task) is not None,
        "detected": bool(on_target),
        "named": sorted({alert.attack for alert in on_target}),
        "delay_s": (right[0].time - (outcome.attack_start or 0)) / 1e6 if right else None,
        "alerts": len(on_target),
        "leads": sum(lead.truth not in ("", "answer", BENIGN) for lead in outcome.leads),
        "unlabelled_alerts": sum(not alert.truth for alert in alerts),
        "victims_blamed": sum(alert.truth == "answer" for alert in alerts),
        "bystanders_blamed": sum(alert.truth == BENIGN for alert in alerts),
    }


def _benign_line(outcome: Outcome) -> dict[str, Any]:
    false = [alert for alert in outcome.alerts if alert.truth == BENIGN]
    return {
        "file": outcome.capture.name,
        "flows": outcome.flows.total(),
        "flagged": outcome.flows.total() - outcome.flows[BENIGN, BENIGN],
        "hours": len(outcome.minutes) / 60,
        "false_alerts": [f"{alert.attack}, {alert.summary}" for alert in false],
        "grave_false_alerts": sum(alert.severity == 1 for alert in false),
        "leads": [f"{lead.attack}, {lead.summary}" for lead in outcome.leads],
        "device_days": len(outcome.device_days),
    }
