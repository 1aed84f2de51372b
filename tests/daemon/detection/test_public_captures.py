"""Tunnels, infections and novelty on real traffic."""

import json

import pytest

from tests import behaviour_scores as scores
from tests.paths import SHARED


@pytest.mark.needs("shared")
def test_public_tunnels_alert():
    rules = scores.rules("tunnel")
    assert (len(rules), [rule["file"] for rule in rules if not scores.tunnel_found(rule)]) == (
        13,
        [],
    )


@pytest.mark.needs("shared")
def test_the_shipped_peer_model_still_knows_its_training_captures(nidsd, tmp_path):
    """It would not if an input changed its meaning. The model's card has the held-out figures."""
    labels = [SHARED / name / "labels.csv" for name in ("infected", "everyday")]
    assert nidsd("evaluate", *labels, "--peer-model", "peers", "--report", tmp_path).status == 0
    card = json.loads((tmp_path / "metrics.json").read_text())["with_names"]
    (infected,), (benign,) = card["infected_by_folder"], card["benign_by_folder"]
    assert infected["found"] >= 0.7 * infected["captures"]
    assert infected["alerted"] >= 0.3 * infected["captures"]
    assert (benign["false_alerts"], benign["all_leads"] <= 25) == (0, True)


@pytest.mark.needs("shared")
def test_public_benign_traffic_raises_no_such_alert_and_clean_devices_few_leads():
    found = {path: scores.findings(path) for path in SHARED.glob("[cn]a*/benign/*")}
    assert len(found) == 49
    assert not any(scores.alerts_of(events, "tunnel") for events in found.values())
    assert sum(len(scores.leads_of(found[device])) for device in scores.DEVICES) <= 20
