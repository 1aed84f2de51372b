"""What a stored model reads never changes, whatever an alert needs."""

from functools import cache
from hashlib import sha256

import numpy as np
import pytest

from nidsd.features.context.gateway import gateway_features
from nidsd.features.context.hosts import Context
from nidsd.features.facts import thresholds
from nidsd.features.facts.patterns import Pattern
from nidsd.features.meter import FlowMeter
from tests.correlating import RELEASED_FEATURES, correlate
from tests.features.facts.test_facts import ALWAYS, ATTACKS, ORDINARY
from tests.features.facts.test_thresholds import THRESHOLDS, halves
from tests.features.facts.test_tries import break_in, missing_pages
from tests.running import feed
from tests.traffic import in_order

# If the traffic changes, take the new digest from unchanged source. If the source changes it,
# every stored model reads inputs that it was not trained on.
DIGESTS = "f74809c9e9ed9c6f", "c7cb704c4cde2aac"  # of the inputs of 0.2, and of those about tries
FORGOTTEN = (  # the counts that start afresh when an attack has ended
    *("20 ports", "25 hosts in TCP", "50 hosts in UDP", "200 hosts on a web port"),
    *("50 services of a /24", "10 tries"),
)
NAMES = [name for name in vars(thresholds) if name.isupper()]


@cache
def captures():
    """Both sides of every threshold, every pattern, and attacks that end and begin again."""
    made = [one.traffic(side) for one in THRESHOLDS.values() for side in (one.fails, one.passes)]
    made += [make() for *_, make in ATTACKS.values()] + [make() for make in ORDINARY.values()]
    # Twice either side, with a pause: the first half is just enough to be forgotten, or just not.
    for one in map(THRESHOLDS.get, FORGOTTEN):
        made += [halves(one.traffic(2 * side), 400) for side in (one.fails, one.passes)]
    return [in_order(packets) for packets in made]


def digest_of_inputs():
    digests, context = (sha256(), sha256()), Context(0)

    def add(batch):
        rows = gateway_features(batch.observations, context)
        for digest, part in zip(digests, np.hsplit(rows, [len(RELEASED_FEATURES)]), strict=True):
            digest.update(part.copy())

    meter = FlowMeter(add)
    meter.table.wants_observations = True
    for packets in captures():
        context = Context(0)
        feed(meter, packets)
        meter.finish()
        meter.start_afresh()
    released, meter.decoder.reads_names = digests[0].hexdigest()[:16], True
    for packets in (missing_pages(), break_in()):
        feed(meter, in_order(packets))
        meter.finish()
    return released, digests[1].hexdigest()[:16]


def test_the_inputs_are_those_that_stored_models_were_trained_on():
    assert digest_of_inputs() == DIGESTS


def test_the_traffic_has_every_pattern():
    seen = {event.evidence.details.facts for one in captures() for event in correlate(one, ALWAYS)}
    seen |= {"web_probes", "work"}  # which `digest_of_inputs` adds, and test_tries.py sees
    assert seen == {pattern.name.lower() if pattern else None for pattern in Pattern}


@pytest.mark.parametrize("factor", [1 / 1.5, 1.5])
def test_no_threshold_changes_an_input(monkeypatch, factor):
    for name in NAMES:
        monkeypatch.setattr(thresholds, name, getattr(thresholds, name) * factor)
    assert digest_of_inputs() == DIGESTS


@pytest.mark.parametrize(
    ("name", "case", "factor"),
    [
        ("PORTS", "20 ports", 2),
        ("ARP_HOSTS", "50 addresses asked for twice", 2),
        ("LOGIN_TRIES", "10 tries", 9.5 / 4.5),
        ("UNANSWERED_FLOWS", "600 ignored flows", 2),
        ("CROWD_FACTOR", "3.4 times 40 handshakes", 2),
    ],
)
def test_half_a_threshold_doubles_the_strength(monkeypatch, name, case, factor):
    packets = THRESHOLDS[case].traffic(THRESHOLDS[case].passes)

    def strength():
        return max(event.evidence.details.strength for event in correlate(packets, ALWAYS))

    before = strength()
    monkeypatch.setattr(thresholds, name, getattr(thresholds, name) / 2)
    assert strength() == pytest.approx(before * factor)
