"""`nidsd --pcap`: its files, its outputs, and what it finds and says without a model."""

import json
import random
import struct

import pytest

import nidsd as library
from nidsd.models.datasets.known import KINDS
from nidsd.models.model_file import load_model, save_model
from tests import household
from tests.daemon.outputs.report.pages import findings, report_of
from tests.lab.office import NEEDS
from tests.messages import CLOUD, DAY, LAPTOP, check_ins, habits, lookup, visit, with_macs
from tests.paths import DEMO, SHARED
from tests.running import alerts_in, read_rows, records_in, run_program
from tests.traffic import in_order, pcap, scan
from tests.webhook import Webhook


@pytest.fixture
def tunnel(save):
    return save(pcap(in_order(household.tunnel(0, b"cdn-sync.example", LAPTOP, random.Random(1)))))


@pytest.fixture
def hook():
    with Webhook() as webhook:
        yield webhook


def test_pcap_takes_all_that_a_shell_makes_of_a_pattern(nidsd, save, tmp_path):
    a, b, c = (save(pcap(scan(999 * n, f"10.0.0.{n}", CLOUD)), f"{n}.pcap") for n in (1, 2, 3))
    assert len(nidsd("--pcap", a, b, "--no-names", "-r", c).alerts) == 3
    assert f"{a}, {b}" in nidsd("doctor", "-r", a, b).stdout
    assert "600 flows" in nidsd("calibrate", "-r", a, b, "--out", tmp_path / "model").stderr


def test_without_a_model_all_is_found_but_scans_floods_and_guessing(nidsd, save):
    def found(*options):
        result = nidsd("-r", capture, "--leads", "-", *options)
        owns = [record["nidsd"] for record in result.records]
        return [(own["class"], own["evidence"]["summary"]) for own in owns], result

    novel = habits(9) + visit(9 * DAY + 99, "192.168.1.7", 23)
    hidden = household.tunnel(0, b"cdn-sync.example", household.TV, random.Random(1))
    others = hidden + check_ins(client=household.PLUG) + scan(0, household.CAMERA, CLOUD)
    capture = save(with_macs(novel + others, household.MACS | {LAPTOP: "02:00:00:00:00:66"}))
    (usual, _), (records, result) = found(), found("--model", "none")
    assert records == [one for one in usual if one[0] != "portscan"] != usual
    assert dict(records).keys() == {"tunnel", "beacon", "novelty"}
    assert "1 alert (tunnel 1)" in result.stderr
    assert "beacon 1" in result.stderr
    assert [one.nidsd.attack for one in library.alerts(capture, model="none")] == ["tunnel"]


@pytest.mark.parametrize("path", ["-", "/dev/stdout"])
def test_without_a_model_the_flows_keep_standard_output_and_no_alert_is_lost(tunnel, path):
    result = run_program("-r", tunnel, "--model", "none", "--flows", path)
    assert [row["dst_port"] for row in read_rows(result.stdout)] == [53] * 120
    assert "ALERT, severity 1: data hidden in DNS" in result.stderr


def test_without_a_model_the_alerts_may_still_have_a_file(nidsd, tunnel, tmp_path):
    log = tmp_path / "alerts"
    result = nidsd("-r", tunnel, "--model", "none", "--report", "-", "--alerts", log)
    assert "<h1>1 incident and 0 leads" in result.stdout
    assert (len(alerts_in(log.read_text())), "ALERT" in result.stderr) == (1, False)


@pytest.mark.needs(*NEEDS)
def test_without_a_model_the_findings_have_their_metrics(office):
    sensor = office.watch("--model", "none")
    for name in "alerts_total", "leads_total", "incidents_open":
        assert f'nidsd_{name}{{class="tunnel"' in sensor.get("/metrics")


def test_flows_without_verdicts_run_no_detector(tunnel, monkeypatch):
    monkeypatch.delattr("nidsd._library.detectors_for")
    assert library.read_flows(tunnel).num_rows == 120


def test_a_replay_leaves_the_service_and_the_world_alone(nidsd, save, hook, tmp_path, monkeypatch):
    files = {name: save("live\n", f"service/{name}") for name in ("alerts", "leads", "flows")}
    settings = files | {"iface": "eth0", "notify": hook.url, "syslog": tmp_path / "no-socket"}
    settings |= {"publish": f"nats://127.0.0.1:{hook.server_port}", "sensor": "gw"}
    config = save("".join(f"{key} = '{value}'\n" for key, value in settings.items()), "nidsd.toml")
    monkeypatch.setenv("NIDSD_STATE", str(tmp_path / "service/state"))
    result = nidsd("--config", config, "-r", DEMO)
    assert (result.status, [one["host"] for one in result.alerts], hook.tries) == (0, ["gw"], 0)
    assert "leaves out the settings' notify, publish, syslog, alerts, leads" in result.stderr
    assert [path.read_text() for path in (tmp_path / "service").iterdir()] == ["live\n"] * 3


def test_a_replay_notifies_only_if_its_command_line_asks(nidsd, save, hook, tmp_path, monkeypatch):
    monkeypatch.setenv("NIDSD_NOTIFY", hook.url)
    config = save(f"pcap = '{DEMO}'\nalerts = '{tmp_path / 'log'}'", "replay.toml")
    assert (nidsd("--config", config).status, hook.tries) == (0, 0)
    assert records_in((tmp_path / "log").read_text())  # no service has these settings
    assert (nidsd("-r", DEMO, "--send").status, hook.tries) == (0, 1)
    assert (nidsd("-r", DEMO, "--notify", hook.url).status, hook.tries) == (0, 2)


def test_a_message_and_the_report_call_a_target_the_same(nidsd, save, hook, tmp_path):
    nas, macs = "192.168.1.5", {LAPTOP: "02:00:00:00:00:66", "192.168.1.5": "02:00:00:00:00:05"}
    named = lookup(0, "nas.example.co.uk", nas) + visit(1, nas) + visit(2, CLOUD, client=nas)
    capture = save(with_macs(named + scan(3, LAPTOP, nas), macs))
    options = "--device-labels", f"{nas}=NAS", "--notify", hook.url, "--alerts", tmp_path / "log"
    [shown] = findings(report_of(nidsd, capture, tmp_path, *options), "incidents")
    assert json.loads((tmp_path / "log").read_text().splitlines()[0])["nidsd"]["domain"]
    assert f"to NAS ({nas})" in shown
    assert f"to NAS ({nas})" in hook.messages[0]["title"]


@pytest.mark.parametrize(
    ("cut", "whole", "is_warned"), [(5, 5, True), (5, 6, False), (4, 0, False), (40, 0, True)]
)
def test_names_that_the_snap_length_has_cut_give_a_warning(
    nidsd, save, tmp_path, cut, whole, is_warned
):
    capture = pcap([])
    for at in range(cut + whole):
        record = pcap(lookup(at, "www.example.com", CLOUD)[:1])[len(pcap([])) :]
        kept = len(record) - 16 - 12 * (at < cut)
        capture += record[:8] + struct.pack("<I", kept) + record[12 : 16 + kept]
    result = nidsd("-r", save(capture), "--report", tmp_path / "page")
    warning = f"could not be read from {cut} of {cut + whole} messages"
    assert (warning in result.stderr, warning in (tmp_path / "page").read_text()) == (
        is_warned,
    ) * 2


@pytest.mark.needs("shared")
def test_a_public_tunnel_whose_names_are_cut_gives_the_warning(nidsd):
    capture = SHARED / "assorted/attack/whale-withme__light_text.pcap.gz"
    assert "names could not be read" in nidsd("-r", capture).stderr


def test_whatever_advises_approximate_inputs_takes_it(nidsd, save, tmp_path):
    shipped, model = load_model("lycos78"), tmp_path / "model"
    dataset = next(kind.name for kind in KINDS if kind.mismatch)
    training = shipped.info.training.model_copy(update={"dataset": dataset})
    save_model(shipped.with_info(training=training), model)
    capture, labels = save(pcap(visit(0, CLOUD))), save("file,label\ncapture.pcap,benign", "l.csv")
    for words in ("evaluate", labels), ("calibrate", "-r", capture, "--out", tmp_path / "out"):
        assert "--approximate-inputs" in nidsd(*words, "--model", model).stderr
        assert nidsd(*words, "--model", model, "--approximate-inputs").status == 0
    with pytest.raises(library.NidsdError, match="approximate_inputs=True"):
        library.read_flows(capture, verdicts=True, model=model)
    allowed = {"model": model, "approximate_inputs": True}
    assert library.read_flows(capture, verdicts=True, **allowed).num_rows == 1
    assert len(list(library.iter_flows(capture, verdicts=True, **allowed))) == 1
    assert list(library.alerts(capture, **allowed)) == []
