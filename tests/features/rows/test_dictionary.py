"""The dictionary of features: it is whole, and its limits are those of the code."""

import pytest

from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.features.rows.dictionary import DICTIONARY, describe_feature
from nidsd.features.rows.layouts import LAYOUTS
from tests.features.flows.test_observations import DOWN, UP, observations
from tests.traffic import CLIENT, SERVER, conversation, in_order, scan, tcp, udp

FEATURES = {name: layout.features for name, layout in LAYOUTS.items()}
FEATURES["gateway"] = GATEWAY_FEATURES


@pytest.mark.parametrize("layout", FEATURES)
def test_every_feature_has_a_unit_and_a_meaning(layout):
    assert tuple(DICTIONARY[layout]) == FEATURES[layout]
    assert all(all(describe_feature(name, layout)) for name in FEATURES[layout])


@pytest.mark.parametrize("layout", ["gateway", "lycos"])
def test_no_two_features_mean_the_same(layout):
    assert len({entry.meaning for entry in DICTIONARY[layout].values()}) == len(FEATURES[layout])


def test_a_name_is_looked_up_in_the_given_layout_or_the_first_that_has_it():
    assert describe_feature("flow_duration", "cicflowmeter")[0] == "seconds"
    assert describe_feature("flow_duration") == describe_feature("flow_duration", "gateway")
    assert describe_feature("Flow IAT Max") == describe_feature("iat_max", "lycos")
    assert describe_feature("pair_failed_ports_4m") == (
        "ports",
        "distinct ports of the target on which this source failed, over about 4 minutes",
    )


@pytest.mark.parametrize("arguments", [("nothing",), ("turns", "lycos"), ("turns", "nothing")])
def test_an_unknown_feature_is_a_key_error(arguments):
    with pytest.raises(KeyError):
        describe_feature(*arguments)


def extremes():
    """Traffic that goes past every floor and cap."""
    attacker, port = "10.0.0.66", SERVER.rpartition(":")[2]
    for n in range(2000):
        at, other = n / 4000, f"10.1.{n // 250}.{n % 250 + 1}"
        yield tcp(at, f"{attacker}:50000", f"{other}:{port}", "S")
        yield tcp(at, f"{other}:50000", SERVER, "S")
        yield from conversation(at, f"{attacker}:{1024 + n}")[: 3 if n % 2 else None]
    yield from scan(ports=400)
    for n in range(40):
        ends = f"{attacker}:{5000 + n}", SERVER
        yield from conversation(n, *ends)[:5]
        yield tcp(n + 0.1, *ends, "FA", 50, seq=1101)
    for n in range(30_000):
        yield udp(n / 60_000, CLIENT, "10.0.0.3:53", 1400)
        yield udp(0.5 + n / 60_000, "10.0.0.3:53", CLIENT, 100)
    for n in range(70):
        yield from (udp(n, *UP), udp(n + 0.9, *DOWN))
    yield from (tcp(0, "10.0.0.4:1", SERVER, "S") for _ in range(10))
    for n in range(200):
        yield tcp(n / 100, "10.0.0.7:1", f"10.2.{n}.1:{2000 + n}", "S")
        yield tcp(n / 100, "10.0.0.8:1", f"10.3.0.{n % 20}:{n // 20 + 1}", "S")
    for n in range(20_000):
        yield udp(n / 10_000, f"10.4.{n // 250}.{n % 250}:123", f"10.5.0.{n % 250}:9000", 1400)
    for n in range(30):
        yield from conversation(
            n * 700 if n < 3 else 1400 + n, f"10.0.0.9:{1024 + n}", "10.0.0.2:3389", (200,) * 8
        )
    yield from conversation(
        0, "10.0.0.10:1", SERVER, (10, 20) * 2000, dict.fromkeys(range(4000), -0.009)
    )
    # Data after a close, and then a new SYN, end a connection that is still open, and young.
    ends = "10.0.0.5:1", SERVER
    yield from conversation(0, *ends)[:6]
    yield from (tcp(0.1, *ends, "PA", 50, seq=1102), tcp(0.2, *ends, "S"))


def test_the_floors_and_caps_are_the_least_and_greatest_values():
    seen = observations(in_order(extremes()))
    for name, entry in DICTIONARY["gateway"].items():
        values = [one[name] for one in seen]
        if entry.floor:
            assert min(filter(None, values)) == entry.floor, name
        if entry.cap:
            assert max(values) == entry.cap, name
        if entry.unit in ("share", "0 or 1"):
            assert max(values) <= 1, name
