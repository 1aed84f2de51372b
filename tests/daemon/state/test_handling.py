"""An acknowledged incident is closed, and the next attack alerts again."""

import json

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.findings.record import microseconds_in
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.features.units import SECOND
from tests.correlating import Events
from tests.lan import guesses
from tests.messages import CLOUD, LAPTOP, STRANGER, check_ins
from tests.running import feed
from tests.traffic import START, in_order, scan

ATTACKS = {  # each from a second on, and when it is over
    "portscan": (lambda at: scan(at, LAPTOP, CLOUD), 5),
    "bruteforce": (lambda at: guesses(at, STRANGER, LAPTOP), 130),
}


def handled_between(first, pause, second):
    """The events, with the first alert acknowledged at that second."""
    config = Config()
    with Pipeline(config, detectors_for(config), [events := Events()]) as pipeline:
        feed(pipeline.meter, in_order(first))
        pipeline.meter.tick((START + pause) * SECOND)
        pipeline.edit((), (), (events.starts[0].record.nidsd.incident_id,))
        feed(pipeline.meter, in_order(second))
        pipeline.finish()
    return [event.record for event in events if event.state != "update"]


@pytest.mark.parametrize("attack", ATTACKS)
def test_the_next_attack_is_a_new_alert_within_seconds(attack):
    packets, over = ATTACKS[attack]
    first, end, again, last = handled_between(packets(0), over, packets(over + 9))
    assert (end.nidsd.incident_id, end.nidsd.handled) == (first.nidsd.incident_id, True)
    assert (again.event_type, again.nidsd.attack) == ("alert", attack)
    assert again.nidsd.follows == first.nidsd.incident_id != again.nidsd.incident_id
    assert (last.nidsd.incident_id, last.nidsd.handled) == (again.nidsd.incident_id, None)
    assert seconds_between(end, again) < 20


@pytest.mark.parametrize("attack", ATTACKS)
def test_what_is_left_of_the_handled_attack_raises_nothing(attack):
    packets, over = ATTACKS[attack]
    assert [one.nidsd.state for one in handled_between(packets(0), over, [])] == ["start", "end"]


def seconds_between(one, other):
    return (microseconds_in(other.timestamp) - microseconds_in(one.timestamp)) / SECOND


@pytest.fixture
def status(nidsd, state):
    return lambda: json.loads(nidsd("status", "--json", "--state", state).stdout)


@pytest.mark.usefixtures("any_beacon")
def test_ack_closes_an_incident_and_a_lead_with_a_note(nidsd, replay, state, status):
    packets = scan(0, LAPTOP, CLOUD) + check_ins(client="192.168.1.100")
    replay(packets)
    ids = [status()[kind][0]["id"] for kind in ("incidents", "leads")]
    result = nidsd("ack", ids[0][:6].upper(), ids[1], "--note", "wiped\x1b it", "--state", state)
    assert result.stdout.count("Handled") == 2
    assert "Already handled" in nidsd("ack", ids[0], "--state", state).stdout
    replay(packets)
    (incident,) = status()["incidents"]
    assert (incident["note"], incident["open"]) == ("wiped\\x1b it", False)
    assert status()["leads"] == status()["mutes"] == []
    assert "handled (wiped" in nidsd("status", "--state", state).stdout


@pytest.mark.parametrize("words", [[""], ["f" * 12], ["--note", "x" * 501]])
def test_a_wrong_id_or_note_changes_nothing(nidsd, replay, state, status, words):
    (alert,) = replay(scan(0, LAPTOP, CLOUD)).alerts
    nidsd("ack", alert["nidsd"]["incident_id"], *words, "--state", state).complaint(2)
    assert "handled" not in status()["incidents"][0]


def test_a_records_traffic_shows_a_pause_and_stays_short(replay):
    bursts = [scan(at, LAPTOP, CLOUD) for at in range(0, 6000, 200)]
    records = replay(in_order(*bursts)).records
    assert "traffic" not in records[0]["nidsd"]["evidence"]
    (_, first), (pause, same), (later, more) = records[1]["nidsd"]["evidence"]["traffic"]
    assert first == same < more and 120 < pause < later < 202
    evidence = records[-1]["nidsd"]["evidence"]
    assert len(evidence["traffic"]) == 24 and evidence["traffic"] == sorted(evidence["traffic"])
    assert evidence["traffic"][-1][1] == evidence["packets"]
