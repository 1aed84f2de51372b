"""Votes and incidents at each of their bounds, with made-up probabilities."""

import dataclasses

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.classifier import Classifier
from nidsd.daemon.detection.classifier.vote_counter import MAX_INCIDENTS
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.models.info import Family
from nidsd.models.model_file import load_info
from tests.correlating import MadeUpModel, correlate, seconds
from tests.running import feed
from tests.traffic import scan, udp

UNCAPPED = {"max_alerts_per_minute": 10**6}


def model(probability=1.0, **rule):
    family = Family(name="odd", classes=["odd"], **{"votes": 5, "quiet_s": 100} | rule)
    return MadeUpModel(lambda row: ("odd", probability), ["odd"], [family])


def flows(count, client="10.0.0.7", at=0, pace=0.01, server="10.0.0.2"):
    return [udp(at + n * pace, f"{client}:{1024 + n}", f"{server}:9") for n in range(count)]


def host(number):
    return f"11.{number >> 16}.{number >> 8 & 255}.{number & 255}"


@pytest.mark.parametrize(("count", "alerts"), [(4, 0), (5, 1)])
def test_an_incident_opens_at_its_number_of_votes(count, alerts):
    assert len(correlate(flows(count), model()).starts) == alerts


@pytest.mark.parametrize(("probability", "alerts"), [(0.749, 0), (0.75, 1)])
def test_a_flow_votes_from_the_threshold_on(probability, alerts):
    assert len(correlate(flows(20), model(probability, threshold=0.75)).starts) == alerts


@pytest.mark.parametrize(("pace", "alerts"), [(10, 1), (20, 0)])
def test_votes_decay(pace, alerts):
    assert len(correlate(flows(60, pace=pace), model(window_s=60)).starts) == alerts


def test_a_flow_votes_once_however_often_it_is_observed():
    assert correlate([udp(at, "10.0.0.7:1", "10.0.0.2:9") for at in range(100)], model()) == []


@pytest.mark.parametrize(("count", "alerts"), [(49, 0), (50, 1)])
def test_one_heavy_flow_is_enough(count, alerts):
    packets = [udp(n / 100, "10.0.0.7:1", "10.0.0.2:9") for n in range(count)]
    assert len(correlate(packets, model(lone_packets=50)).starts) == alerts


@pytest.mark.parametrize(("group_by", "alerts"), [("source", 0), ("target", 1)])
def test_votes_gather_under_the_familys_host(group_by, alerts):
    packets = [packet for n in range(9) for packet in flows(1, host(n))]
    assert len(correlate(packets, model(group_by=group_by)).starts) == alerts


@pytest.mark.parametrize(("gap", "alerts"), [(99, 1), (101, 2)])
def test_an_incident_ends_after_its_quiet_time(gap, alerts):
    assert len(correlate(flows(5) + flows(5, at=gap, server="10.0.0.3"), model()).starts) == alerts


def test_updates_come_each_minute_while_it_grows_and_events_are_frozen():
    events = correlate(flows(100, pace=1), model())
    assert [event.state for event in events] == ["start", "update", "update", "end"]
    assert [seconds(event) for event in events] == pytest.approx([5.5, 65.5, 125.5, 200], abs=0.01)
    assert [event.evidence.flows for event in events] == [5, 65, 100, 100]
    with pytest.raises(dataclasses.FrozenInstanceError):
        events[0].state = "end"


@pytest.mark.parametrize("extra", [0, 3])
def test_past_the_bound_the_least_severe_incident_ends_early(extra):
    crowd = [flows(5, host(n), at=2 + n / 100) for n in range(MAX_INCIDENTS - 1)]
    crowd += [flows(5, host(MAX_INCIDENTS + n), at=20 + n) for n in range(extra)]
    packets = flows(5) + [packet for some in crowd for packet in some]
    events = correlate(packets, model(), **UNCAPPED)
    assert len(events.starts) == MAX_INCIDENTS + extra
    early = [event for event in events if event.state == "end" and seconds(event) < 100]
    assert [str(event.finding.flow.client) for event in early] == list(map(host, range(extra)))
    assert events.stats.incidents_evicted == extra


def test_in_a_full_table_a_crowd_displaces_little_and_a_graver_incident_still_finds_room():
    crowd = [flows(5, host(n), at=n / 1000, pace=0) for n in range(MAX_INCIDENTS + 1000)]
    packets = [packet for some in crowd for packet in some] + flows(5, at=1.5, pace=0)
    events = correlate(packets, model(), **UNCAPPED)
    # The last thousand hosts come within a second, in which one incident may go each tenth.
    # The host at home displaces one more.
    assert (events.stats.incidents_evicted, events.stats.model.votes_lost) == (10 + 1, 1000 - 10)
    assert [event.finding.severity for event in events.starts].count(1) == 1


def test_a_crowd_of_single_votes_does_not_displace_a_host_that_votes_again():
    crowd = [udp(1 + n / 20_000, f"{host(n)}:1", "10.0.0.9:9") for n in range(100_000)]
    (alert,) = correlate(flows(3) + crowd + flows(3, at=7, server="10.0.0.3"), model()).starts
    assert str(alert.finding.flow.client) == "10.0.0.7"


@pytest.mark.parametrize(("count", "error"), [(1536, 0), (20_000, 0.1)])
def test_sources_are_counted_exactly_and_then_estimated(count, error):
    crowd = [udp(n / 1000, f"{host(n)}:1", "10.0.0.9:9") for n in range(count)]
    evidence = correlate(crowd, model(group_by="target"))[-1].evidence
    assert evidence.flows == count
    assert evidence.sources == pytest.approx(count, rel=error)


def test_a_table_larger_than_the_detector_was_made_for_is_refused():
    classifier = Classifier(Config(max_flows=16), model=model())
    with Pipeline(Config(threads=1), [classifier], []) as pipeline:
        feed(pipeline.meter, flows(500, pace=0.001))
        with pytest.raises(ValueError, match="larger"):
            pipeline.finish()


def shipped(opinion):
    info = load_info("gateway")
    return MadeUpModel(opinion, info.classes[1:], info.families)


@pytest.mark.parametrize(("score", "alerts"), [(0.899, 0), (0.901, 1)])
def test_the_shipped_model_agrees_from_a_score_of_0_9(score, alerts):
    events = correlate(scan(ports=30), shipped(lambda row: ("portscan", score)))
    assert len(events.starts) == alerts


@pytest.mark.parametrize(("votes", "alerts"), [(14, 0), (15, 1)])
def test_a_scan_needs_15_votes(votes, alerts):
    opinions = iter([0] * (30 - votes) + [1] * votes)
    events = correlate(scan(ports=30), shipped(lambda row: ("portscan", next(opinions))))
    assert len(events.starts) == alerts


@pytest.mark.parametrize(("score", "leads"), [(0.49, 0), (0.51, 1)])
def test_half_of_the_facts_and_a_suspicious_model_are_a_lead_after_a_minute(score, leads):
    events = correlate(scan(ports=12), shipped(lambda row: ("portscan", score)))
    assert [round(seconds(lead)) for lead in events.leads] == [60] * leads


@pytest.mark.parametrize(("pause", "alerts"), [(295, 1), (305, 2)])
def test_a_scan_ends_after_five_quiet_minutes(pause, alerts):
    packets = scan(ports=30) + scan(pause, target="10.0.0.3", ports=30)
    assert len(correlate(packets, shipped(lambda row: ("portscan", 1))).starts) == alerts
