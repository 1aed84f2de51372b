"""What a hub makes of its sensors' messages, and what its views then show."""

import json
import random
import re
from contextlib import closing

import pytest

from nidsd.daemon.clock import uptime, wall_clock
from nidsd.daemon.console.app import PAGES, Console
from nidsd.daemon.hub import batch
from nidsd.daemon.hub.silence import Silence
from nidsd.daemon.outputs.notify.messages import Offers, notice_of, wordings
from nidsd.daemon.state import mutes
from nidsd.daemon.state.access import opened
from nidsd.features import protocols
from nidsd.features.units import DAY, SECOND
from tests.daemon.hub.sites import OUTSIDER, Direct, device, finding, household
from tests.household import CAMERA, HOSTILE, LAPTOP, MACS, PLUG
from tests.traffic import pcap, scan

BEAT = {"type": "heartbeat", "status": "live", "uptime": 9, "packets": 5, "backlog": 0}
BEAT["problems"] = []


@pytest.fixture
def status(nidsd, direct):
    return lambda *more: json.loads(
        nidsd("status", "--state", direct.state, "--json", *more).stdout
    )


@pytest.fixture
def mute(nidsd, direct):
    return lambda *words: nidsd("mute", *words, "--state", direct.state)


def page(direct, path, **fields):
    answer = Console(direct.state)._page(PAGES[path], fields)
    assert answer.status_code == 200, answer.body
    return answer.body.decode()


def later(message, **own):
    message = json.loads(json.dumps(message))
    message["revision"] += 1
    message["record"]["nidsd"] |= own
    return message


def test_a_record_counts_once_however_often_and_late_it_comes(direct, status):
    start = later(finding("portscan", LAPTOP), state="start")
    end = later(start, state="end")
    results = [direct.take("north", one) for one in (start, start, end, start, end)]
    assert results == ["stored", "duplicate", "stored", "duplicate", "duplicate"]
    assert [(one["host"], one["open"]) for one in status()["incidents"]] == [("north", False)]
    assert len(direct.untold()) == 1


def test_the_same_addresses_and_ids_at_two_sites_are_two_of_each(direct, status):
    for site in "north", "south":
        direct.take(site, *household())
    for table in "devices", "findings":
        counts = direct.rows(f"SELECT count(*) FROM {table} WHERE sensor != '' GROUP BY sensor")
        assert counts == [(sum(one["type"] + "s" == table for one in household()),)] * 2
    south = status("--sensor", "south")
    assert {one["host"] for one in south["incidents"] + south["leads"]} == {"south"}
    assert [one["name"] for one in south["sensors"]] == ["south"]
    for path in "/", "/incidents", "/leads", "/devices":
        assert set(re.findall(r"%40(\w+)", page(direct, path))) == {"north", "south"}
        assert set(re.findall(r"%40(\w+)", page(direct, path, sensor="south"))) == {"south"}
    camera = page(direct, "/devices/{id}", id=f"{MACS[CAMERA]}@north")
    assert set(re.findall(r"%40(\w+)", camera)) == {"north"}
    assert "camera-cloud.example" in camera
    assert 'href="/?sensor=south"' in page(direct, "/sensors")


def test_an_outside_source_or_a_rare_server_at_two_sites_is_a_lead_and_no_private_one(
    direct, status
):
    def shared():
        leads = [one["nidsd"] for one in status()["leads"] if "sensors" in one["nidsd"]]
        return {(one["class"], one["suspect"]): sorted(one["sensors"]) for one in leads}

    upstream = later(finding("portscan", OUTSIDER), incident_id="0" * 12)
    upstream["record"]["src_ip"] = "100.64.0.1"
    direct.take("north", *household(), upstream)
    assert shared() == {}
    direct.take("south", *household(), upstream)
    beacons = (finding("beacon", host)["record"]["dest_ip"] for host in (CAMERA, PLUG))
    servers = [("shared_server", name) for name in (*beacons, "cdn-sync.example")]
    assert shared() == {one: ["north", "south"] for one in [("shared_source", OUTSIDER), *servers]}
    direct.take("west", finding("portscan", OUTSIDER))
    assert shared()["shared_source", OUTSIDER] == ["north", "south", "west"]
    [(id,)] = direct.rows("SELECT id FROM findings WHERE class = 'shared_source'")
    assert "attacked 3 sites" in (text := page(direct, "/findings/{id}", id=id))
    assert set(re.findall(r"findings/\w+%40(\w+)", text)) == {"north", "south", "west"}


def test_sightings_that_are_weeks_apart_are_no_lead(direct, status):
    long_ago = finding("portscan", OUTSIDER)
    long_ago["record"]["nidsd"]["evidence"]["last_seen"] = "2023-11-01T00:00:00.000000+0000"
    direct.take("north", long_ago)
    direct.take("south", finding("portscan", OUTSIDER))
    assert status()["leads"] == []


def test_a_mute_holds_for_one_site_in_views_and_messages_until_it_is_undone(
    direct, status, mute, nidsd
):
    first = finding("portscan", LAPTOP)
    id = first["record"]["nidsd"]["incident_id"]
    for site in "north", "south":
        direct.take(site, first)
    direct.untold()
    assert "several ids" in mute(id).complaint(2)
    assert "sensor=north" in mute(f"{id}@north").stdout
    second = later(first, incident_id="1" * 12, state="start")
    for site in "north", "south":
        direct.take(site, second)
    assert direct.untold() == ["1" * 12 + "@south"]
    assert [one["host"] for one in status()["incidents"]] == ["south"] * 2
    assert "%40north" not in page(direct, "/") + page(direct, "/incidents")
    nidsd("unmute", 1, "--state", direct.state)
    assert len(status()["incidents"]) == 4
    direct.take("north", later(second, state="update"))
    assert direct.untold() == ["1" * 12 + "@north"]


def test_an_attack_that_outgrows_its_mute_is_told(direct, mute):
    narrow = later(finding("portscan", LAPTOP), state="start")
    mute("dest=192.168.1.0/28")
    direct.take("north", narrow)
    for network, count in ("192.168.1.0/29", 0), ("192.168.0.0/16", 1):
        narrow = later(narrow, state="update")
        narrow["record"]["nidsd"]["evidence"] |= {"targets": 6, "dest_network": network}
        direct.take("north", narrow)
        assert len(direct.untold()) == count


def test_every_finding_can_be_muted_by_its_id(direct, status, mute):
    for site in "north", "south":
        direct.take(site, *household())
    while shown := status()["leads"] + status()["incidents"]:
        assert mute(shown[0]["id"]).status == 0
        assert shown[0] not in status()["leads"] + status()["incidents"]


def test_a_device_is_muted_and_labelled_at_its_own_site(direct, mute):
    camera = device("porch-camera")
    for site in "north", "south":
        direct.take(site, camera)
    assert "@north" in mute("--device", CAMERA).complaint(2)
    for words in (CAMERA, "--sensor", "south"), (f"{MACS[CAMERA]}@south",):
        assert f"device={MACS[CAMERA]} sensor=south" in mute("--device", *words).stdout
    with opened(direct.state, to_write=True) as state:
        mutes.set_label(state, f"{MACS[CAMERA]}@south", "Porch")
    direct.take("south", camera | {"revision": 999})
    assert direct.rows("SELECT sensor, label FROM devices") == [("north", None), ("south", "Porch")]
    direct.take("north", {"type": "device_gone", "revision": 999, "id": camera["id"]})
    assert direct.rows("SELECT DISTINCT device FROM peers") == [(f"{MACS[CAMERA]}@south",)]


@pytest.mark.parametrize(
    ("sensors_first", "typed", "shown"),
    [
        ("Door", [], "Door"),
        ("Door", ["Porch"], "Porch"),
        ("Door", ["", ""], None),
        (None, [""], "Door"),
    ],
)
def test_a_label_that_is_given_or_taken_away_at_the_hub_stands(direct, sensors_first, typed, shown):
    camera, scan = device("porch-camera"), finding("portscan", CAMERA)
    direct.take("south", camera | {"label": sensors_first})
    with opened(direct.state, to_write=True) as state:
        for label in typed:
            mutes.set_label(state, f"{MACS[CAMERA]}@south", label)
    scan = later(scan, src_device=scan["record"]["nidsd"]["src_device"] | {"label": "Door"})
    for site in "north", "south":
        direct.take(site, camera | {"label": "Door", "revision": 999}, scan)
    wanted = {"north": "Door", "south": shown}
    assert dict(direct.rows("SELECT sensor, label FROM devices")) == wanted
    told = direct.store.untold(-1)
    assert {one.sensor: one.record.nidsd.src_device.label for one in told} == wanted


def test_a_newer_sensors_fields_and_types_break_nothing(direct):
    def with_more(value):
        if isinstance(value, list):
            return list(map(with_more, value))
        if not isinstance(value, dict) or value.keys() == {"class", "direction"}:
            return value
        return {key: with_more(one) for key, one in value.items()} | {"novel": {"a": [1]}}

    assert direct.take("north", *with_more(household())) == "stored"
    assert direct.take("north", with_more(BEAT)) == "heartbeat"
    assert direct.take("north", {"type": "novel"}) == "unknown_type"


def places(value):
    for key, one in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        yield from places(one) if isinstance(one, dict | list) else ()


def test_no_value_in_any_field_breaks_the_hub_or_a_view(direct, nidsd):
    values = [None, -1, 0, 1 << 70, 1e308, float("nan"), "", HOSTILE, "\ud800", "a@b\n", [], {}]
    values += ["fe80::1%" + HOSTILE, "9999-99-99T00:00:00.000000+0000", "::/0", "lead", "start"]
    chance, results, serial = random.Random(1), set(), 0
    for model in finding("beacon"), finding("portscan", OUTSIDER), device("porch-camera"), BEAT:
        for at in range(len(list(places(model)))):
            for value in chance.sample(values, 5):
                message, serial = json.loads(json.dumps(model)), serial + 1
                holder, key = list(places(message))[at]
                holder[key] = value
                results.add(direct.take(f"site{serial}", message))
    assert results == {"stored", "heartbeat", "invalid", "unknown_type"}
    console, texts = Console(direct.state), [page(direct, one) for one in PAGES if "{" not in one]
    for table in "findings", "devices":
        ids = direct.rows(f"SELECT id FROM {table}")
        texts += [
            console._page(PAGES[f"/{table}/{{id}}"], {"id": id}).body.decode() for (id,) in ids
        ]
    assert sum('data-kind="page"' in text for text in texts) == len(texts) - 1  # all but History
    assert not any("<img src=x" in text for text in texts)
    for one in direct.store.untold(-1):
        list(wordings([notice_of(one.record, one.sensor, one.raised)] * 2, "hub", Offers(True)))
    for words in ["status"], ["status", "--json"], ["mute", "dest=0.0.0.0/0"]:
        assert nidsd(*words, "--state", direct.state).status == 0


def test_a_sensor_that_floods_the_state_displaces_only_itself(tmp_path):
    hub = Direct(tmp_path, state_mib=2)
    with closing(hub.store):
        hub.take("north", *household())
        kept = hub.rows("SELECT id FROM findings UNION SELECT id FROM devices")
        model, camera = finding("portscan", LAPTOP), device("porch-camera")
        flood = [later(model, incident_id=f"{n:012x}", **{"class": f"c{n}"}) for n in range(1500)]
        flood += [camera | {"id": f"10.0.{n >> 8}.{n & 255}"} for n in range(6000)]
        assert hub.take("south", *flood) == "stored"
        assert hub.store.displaced > 1000
        assert set(kept) <= set(hub.rows("SELECT id FROM findings UNION SELECT id FROM devices"))


def test_sensors_are_bounded(direct, monkeypatch):
    monkeypatch.setattr(batch, "MAX_SENSORS", 2)
    results = [direct.take(name, BEAT) for name in "abca"]
    assert results == ["heartbeat", "heartbeat", "too_many_sensors", "heartbeat"]


@pytest.mark.parametrize(("days", "is_kept"), [(29, True), (31, False)])
def test_it_keeps_an_old_capture_for_30_days_from_its_arrival(direct, monkeypatch, days, is_kept):
    direct.take("north", *household())
    direct.store.prune(wall_clock())
    monkeypatch.setattr("nidsd.daemon.hub.store.uptime", lambda: uptime() + days * DAY)
    direct.store.prune(wall_clock())
    for table in "findings", "devices", "peers", "received", "suspects", "untold":
        assert bool(direct.rows(f"SELECT 1 FROM {table}")) == is_kept


def test_silence_is_told_once_and_only_of_time_in_which_the_hub_could_hear(direct, status, mute):
    began, silence = wall_clock(), Silence({}, 0)

    def review(seconds, *beating):
        now = began + seconds * SECOND
        for name in beating:
            direct.take(name, BEAT | {"status": "replay" if name == "file" else "live"}, now=now)
        silent, notices = silence.review(direct.store.sensors(), seconds, now)
        direct.store.mark_silent(silent)
        return [(one.sensor, one.headline.split()[-1]) for one in notices]

    assert review(0, "north", "south", "file") == review(50, "north") == []
    assert review(61) == [("south", "silent")]
    health = {one["name"]: one["health"] for one in status()["sensors"]}
    assert health == {"north": "well", "south": "silent", "file": "replay"}
    assert "south</bdi> is silent" in page(direct, "/")
    silence.note_deaf(1000)
    assert review(1050) == []
    assert review(1061, "south") == [("north", "silent"), ("south", "back")]
    mute("--sensor", "north", "--for", "ever")
    assert "is silent" not in page(direct, "/")


def test_a_hub_and_a_sensor_refuse_each_others_state(direct, nidsd, save, tmp_path):
    other = Direct(tmp_path / "stopped")
    other.store.close()
    assert "it is a hub's" in nidsd("-r", save(pcap(scan())), "--state", other.state).stderr
    nidsd("-r", save(pcap(scan())), "--state", tmp_path / "sensor")
    hub = "hub", "--nats", "nats://127.0.0.1:9", "--metrics", "off", "--state"
    assert "it is a sensor's" in nidsd(*hub, tmp_path / "sensor").complaint()
    assert "another program is using it" in nidsd(*hub, direct.state).complaint()


def test_a_record_of_any_protocol_or_of_a_clock_at_1970_is_taken_and_can_be_muted(direct, mute):
    model = finding("portscan", LAPTOP)
    model["record"]["nidsd"]["evidence"]["first_seen"] = "1969-12-31T23:10:00.000000+0000"
    for number in range(256):
        model = later(model, incident_id=f"{number:012x}")
        model["record"]["proto"] = protocols.NAMES.get(number, f"{number:03}")
        assert direct.take("north", model) == "stored", number
    assert mute(f"{255:012x}").status == 0
    assert direct.rows("SELECT id FROM findings WHERE mute") == [(f"{255:012x}@north",)]
