"""The live parts, joined as the service joins them, on an interface that is never opened."""

import json
from types import SimpleNamespace

import pyarrow.parquet
import pytest

from nidsd.daemon.capture.live import source as live_source
from nidsd.daemon.capture.names import InterfaceNames
from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.detectors import detectors_for
from nidsd.daemon.runtime.assembly import Assembly
from nidsd.daemon.runtime.reload import reload
from nidsd.features.errors import NidsdError
from nidsd.models.model_file import load_model, save_model
from tests.running import alerts_in, feed, read_rows, records_in
from tests.traffic import CLIENT, SERVER, START, conversation, pcap, scan, tcp


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"iface": ["absent0"], "alerts": "alerts.json", "flows": "flows.csv", "threads": 1}
    config, names = Config(**settings), InterfaceNames()
    with Assembly(config, detectors_for(config), [], names.name_of) as assembly:
        assembly.open()
        pipeline = assembly.pipeline
        source = live_source.LiveSource(config, names, pipeline.meter)

        def wait_until(seconds):
            now = round((START + seconds) * 1e6) + live_source.LAG
            monkeypatch.setattr(live_source, "wall_clock", lambda: now)
            monkeypatch.setattr(live_source, "uptime", lambda: now)
            source.tick()

        def stop():
            with assembly:
                pipeline.finish()

        yield SimpleNamespace(
            see=lambda packets: feed(pipeline.meter, packets),
            reload=lambda **new: reload(config, Config(**settings | new), source, assembly),
            stats=pipeline.stats,
            wait_until=wait_until,
            stop=stop,
        )


def test_a_flow_expires_on_time_on_a_silent_link(service):
    service.see([tcp(0, CLIENT, SERVER, "S")])
    service.wait_until(119.9)
    assert (service.stats().flows.open, service.stats().flows.finished) == (1, 0)
    service.wait_until(120)
    assert (service.stats().flows.open, service.stats().flows.finished) == (0, 1)
    service.stop()


@pytest.mark.parametrize("name", ["next.jsonl", "next.parquet"])
def test_open_flows_outlive_a_reload_and_each_row_is_in_its_files_format(service, tmp_path, name):
    service.see([*conversation(), tcp(1, "10.0.0.5:1", SERVER, "S")])
    service.reload(flows=name)
    service.stop()
    assert [row["src_port"] for row in read_rows((tmp_path / "flows.csv").read_text())] == [40000]
    if name.endswith("parquet"):
        (row,) = pyarrow.parquet.read_table(tmp_path / name).to_pylist()
    else:
        row = json.loads((tmp_path / name).read_text())
    assert row["src_addr"] == "10.0.0.5"


@pytest.mark.parametrize(
    "fault",
    [{"model": "gone"}, {"model": "none"}, {"flows": "no/dir.csv"}, {"suppress": ["class=x"]}],
    ids=str,
)
def test_a_refused_reload_changes_nothing(service, tmp_path, fault):
    with pytest.raises(NidsdError):
        service.reload(**{"home_networks": ["192.0.2.0/24"], "alerts": "other.json"} | fault)
    service.see(scan())
    service.stop()
    (alert,) = alerts_in((tmp_path / "alerts.json").read_text())
    assert alert["nidsd"]["direction"] == "internal"


@pytest.mark.parametrize(("model", "still_open"), [("gateway", 1), ("lycos78", 0)])
def test_an_incident_ends_only_if_the_new_model_reads_other_inputs(
    service, tmp_path, model, still_open
):
    service.see(scan())
    service.wait_until(5)
    judged = service.stats().model.flows_by_class
    assert service.reload(model=model, max_flows=16).max_flows == Config().max_flows
    assert sum(service.stats().alerts.open.values()) == still_open
    assert service.stats().model.flows_by_class == judged
    service.stop()
    records = records_in((tmp_path / "alerts.json").read_text())
    assert (records[0]["nidsd"]["state"], records[-1]["nidsd"]["state"]) == ("start", "end")


def test_a_quiet_incident_ends_under_the_name_of_the_model_then_in_force(service, tmp_path):
    save_model(load_model("gateway").with_info(name="next"), tmp_path / "next.safetensors")
    service.see(scan())
    service.wait_until(150)
    service.reload(model="next.safetensors")
    service.stop()
    records = records_in((tmp_path / "alerts.json").read_text())
    assert [records[at]["nidsd"]["model"]["name"] for at in (0, -1)] == ["gateway", "next"]


def test_past_the_detailed_slots_it_gets_no_row_rather_than_a_wrong_one(
    service, tmp_path, flows, monkeypatch
):
    monkeypatch.setattr("nidsd.features.meter.DETAILED_SLOTS", 1)
    packets, later = conversation(), conversation(9, "10.0.0.7:5000")
    service.reload(flows=None)
    service.see(packets[:5])
    service.reload(flows="late.csv")
    service.see(packets[5:] + later)
    service.stop()
    assert read_rows((tmp_path / "late.csv").read_text()) == flows(pcap(later))


def test_a_flow_that_began_with_no_flow_file_gets_a_whole_row(service, tmp_path, flows):
    packets = conversation(turns=(100, 200, 300, 400))
    service.reload(flows=None)
    service.see(packets[:5])
    service.reload(flows="late.csv")
    service.see(packets[5:])
    service.stop()
    assert read_rows((tmp_path / "late.csv").read_text()) == flows(pcap(packets))
