"""Records are written from plain dictionaries, which must agree with the record's model."""

from dataclasses import replace
from ipaddress import ip_address

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detectors import detectors_for, model_for
from nidsd.daemon.findings.eve import ended_by_crash, fields_of, line_of
from nidsd.daemon.findings.events import Withheld
from nidsd.daemon.findings.record import Record, fields_in
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.runtime.playback import Playback
from nidsd.features.protocols import ICMP
from tests import household
from tests.correlating import Events

HOSTS = ip_address("192.0.2.1"), ip_address("2001:db8::1")
HUBS_OWN = {"suspect", "sensors"}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "household.pcap"
    path.write_bytes(household.capture())
    labels = [f"{household.NAS}=NAS"]
    config, events = Config.parse({"pcap": [path], "device_labels": labels}), Events()
    with Pipeline(config, detectors_for(config, model_for(config)), [events]) as pipeline:
        for _ in Playback(config).steps(pipeline, lambda rules: None):
            pass
        pipeline.finish()
    records = list(map(fields_of, [*events, *rarer_kinds(events.starts[0])]))
    starts = [fields_of(events.starts[0]), fields_of(events.leads[0])]
    return records + [ended_by_crash(record, 0) for record in starts]


def rarer_kinds(event):
    network = event.evidence.source_network.supernet(8)
    crowd = {"source_network": network, "target_network": network, "tries": 12}
    whole = event.evidence._replace(score=1, strength=1, verified=1)
    return [
        event._replace(state="update", evidence=event.evidence._replace(**crowd)),
        event._replace(state="end", is_muted=True),
        event._replace(state="withheld", withheld=Withheld(2, 9, ((HOSTS[0], 9),), 0)),
        event._replace(flow=event.flow._replace(protocol=ICMP, tunnel=HOSTS)),
        event._replace(evidence=whole, incident=replace(event.finding, is_lead=True)),
    ]


def keys_in(part):
    if isinstance(part, dict):
        return set(part).union(*map(keys_in, part.values()))
    return set().union(*map(keys_in, part)) if isinstance(part, list) else set()


def test_a_record_gives_the_same_line_once_validated(records):
    for record in records:
        assert line_of(record) == line_of(fields_in(Record.model_validate(record)))


def test_those_records_have_every_type_and_field(records):
    schema = Record.model_json_schema(mode="serialization")
    fields = {name for part in (schema, *schema["$defs"].values()) for name in part["properties"]}
    assert keys_in(records) == fields - HUBS_OWN
    types = schema["properties"]["event_type"]["enum"]
    assert {record["event_type"] for record in records} == set(types)
