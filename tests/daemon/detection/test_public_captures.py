"""Tunnels, beacons and novelty on real traffic."""

import pytest

from tests import behaviour_scores as scores
from tests.paths import SHARED


@pytest.mark.needs("shared")
def test_public_tunnels_alert():
    assert sum(bool(scores.tunnel_found(rule)) for rule in scores.rules("tunnel")) >= 9


@pytest.mark.needs("shared")
def test_public_beacons_are_leads_alone_and_on_a_devices_eighth_day():
    rules = scores.rules("beacon")
    assert sum(scores.place_alone(rule) in (1, 2, 3) for rule in rules) >= 13
    devices = scores.DEVICES * len(rules)
    assert sum(map(bool, map(scores.place_on_day_8, rules, devices))) >= 15


@pytest.mark.needs("shared")
def test_public_benign_traffic_raises_no_such_alert_and_clean_devices_few_leads():
    found = {path: scores.findings(path) for path in SHARED.glob("[cn]a*/benign/*")}
    assert len(found) == 49
    assert not any(scores.alerts_of(events, "tunnel", "beacon") for events in found.values())
    assert sum(len(scores.leads_of(found[device])) for device in scores.DEVICES) <= 20
