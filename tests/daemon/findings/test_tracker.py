"""The life of a finding, under a detector that a test steers."""

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detector import Behaviour, Detector, evidence_of
from nidsd.daemon.findings.detection import Details
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.features.units import MINUTE, SECOND
from tests.correlating import Events, seconds
from tests.messages import CLOUD, LAPTOP, STRANGER, lookup
from tests.running import feed
from tests.traffic import START, in_order, udp


class Steered(Detector):
    """A question for KEY.lead or KEY.alert opens one, which grows for `lasts` minutes."""

    max_open = 3

    def __init__(self, lasts=0, is_slow=True):
        super().__init__(Config())
        self._lasts, self._is_slow = lasts * MINUTE, is_slow

    def on_question(self, question):
        (key, kind), start = question.name.split("."), self.inventory.now

        def gather():
            last = min(self.inventory.now, start + self._lasts)
            return evidence_of(question.flow, Details(key), (start, last), packets=last - start)

        detection = Behaviour(key, "odd", gather, quiet=24 * 60 * MINUTE, is_lead=kind == "lead")
        detection.is_slow = self._is_slow
        self.open(detection)


def events_of(names, *detectors, until=3 * 86_400, **ends):
    packets = [packet for at, name in enumerate(names) for packet in lookup(at, name, **ends)]
    packets += [udp(at, "10.0.0.1:1", "10.0.0.2:1") for at in range(0, until, 3600)]
    with Pipeline(Config(), detectors, [events := Events()]) as pipeline:
        feed(pipeline.meter, in_order(packets))
        pipeline.finish()
        events.stats = pipeline.stats()
    return events


def story(events):
    return [(one.evidence.details.facts, one.record.event_type, one.state) for one in events]


@pytest.mark.parametrize(
    ("kind", "is_slow", "least", "parts"),
    [
        ("alert", False, 60, 10),
        ("lead", False, 60, 10),
        ("alert", True, 60, 4),
        ("lead", True, 600, 4),
    ],
)
def test_reviews_come_at_a_part_of_its_age_and_at_least_hourly(kind, is_slow, least, parts):
    *ages, end = map(seconds, events_of([f"a.{kind}"], Steered(20 * 60, is_slow)))
    wanted = [age + min(max(age / parts, least), 3600) for age in ages[:-1]]
    assert ages == pytest.approx([0, *wanted], abs=0.01)
    assert (ages[-1] - ages[-2], end) == pytest.approx((3600, (20 + 24) * 3600))


def test_an_alert_takes_the_place_of_its_lead():
    assert story(events_of(["a.lead", "a.alert"], Steered())) == [
        *(("a", "lead", "start"), ("a", "lead", "end")),
        *(("a", "alert", "start"), ("a", "incident", "end")),
    ]


def test_a_full_detector_ends_its_own_oldest_lead_and_no_other_detectors():
    roomy = Steered()
    roomy.share.capacity, roomy.share.numbers = 9, iter(range(1000, 9999))
    events = events_of(["a.alert", "b.lead", "c.lead", "d.alert"], Steered(), roomy)
    early = [one for one in events if one.state == "end" and one.time < (START + 9) * SECOND]
    assert (story(early), events.stats.incidents_evicted) == ([("b", "lead", "end")], 1)


def test_the_source_that_holds_the_most_is_the_one_that_loses_one():
    packets = lookup(0, "a.lead", client="192.168.1.7") + lookup(1, "b.alert")
    packets += lookup(2, "c.alert") + lookup(3, "d.alert")
    with Pipeline(Config(), [Steered()], [events := Events()]) as pipeline:
        feed(pipeline.meter, packets)
        pipeline.finish()
    assert story(one for one in events if one.state == "end")[0] == ("b", "incident", "end")


@pytest.mark.parametrize(
    ("ends", "direction", "severity"),
    [
        ((LAPTOP, CLOUD), "outbound", 1),
        ((LAPTOP, "192.168.1.5"), "internal", 1),
        ((CLOUD, LAPTOP), "inbound", 2),
        ((CLOUD, STRANGER), "external", 2),
    ],
)
def test_what_comes_from_inside_has_severity_1(ends, direction, severity):
    (start,) = events_of(["a.alert"], Steered(), client=ends[0], server=ends[1]).starts
    assert (start.record.nidsd.direction, start.record.alert.severity) == (direction, severity)
