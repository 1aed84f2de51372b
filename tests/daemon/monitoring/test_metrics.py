"""The series of the classes and of the model of peers."""

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.findings.classes import CLASSES, SENSOR_CLASSES
from nidsd.daemon.monitoring.metrics import Metrics
from nidsd.daemon.pipeline.pipeline import Pipeline
from tests.messages import check_ins
from tests.running import feed
from tests.traffic import in_order


def samples_after(packets, **settings):
    config = Config(**settings)
    with Pipeline(config, detectors_for(config), []) as pipeline:
        feed(pipeline.meter, in_order(packets))
        pipeline.finish()
        return [one for metric in Metrics(pipeline.stats).collect() for one in metric.samples]


def values(samples, name, label):
    return {one.labels.get(label): one.value for one in samples if one.name == f"nidsd_{name}"}


def test_every_class_and_verdict_has_its_series_from_the_start():
    samples = samples_after([])
    alerting = {name: 0 for name in SENSOR_CLASSES if CLASSES[name].can_alert}
    assert values(samples, "alerts_total", "class") == alerting
    assert values(samples, "incidents_open", "class") == alerting
    assert values(samples, "leads_total", "class") == dict.fromkeys(SENSOR_CLASSES, 0)
    verdicts = values(samples, "peers_judged_total", "verdict")
    assert verdicts == {"benign": 0, "doubtful": 0, "suspect": 0, "sure": 0}


def test_each_look_at_a_peer_is_counted_once_and_timed():
    samples = samples_after(check_ins(0, period=300, port=4444))
    verdicts = values(samples, "peers_judged_total", "verdict")
    looks = len([1, 2, 3, 4, 6, 8, 12, 16, 24, 32])  # after so many of its 40 flows
    assert sum(verdicts.values()) == looks > verdicts["benign"]
    assert values(samples, "peer_batch_duration_seconds_count", None) == {None: looks}
    assert values(samples, "peer_batch_duration_seconds_sum", None)[None] > 0


def test_either_model_can_be_turned_off_alone():
    for setting, other in ("model", "peer_model"), ("peer_model", "model"):
        samples = samples_after([], **{setting: "none"})
        assert not values(samples, f"{setting}_info", "name")
        assert list(values(samples, f"{other}_info", "name").values()) == [1]
