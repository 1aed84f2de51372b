"""Acknowledgements, new devices and the digest at a hub."""

import pytest

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.config.schema import Config
from nidsd.daemon.findings.record import timestamp
from nidsd.daemon.outputs.notify.digest import Digest
from nidsd.features.units import DAY, MINUTE
from tests.daemon.hub.running import query
from tests.daemon.hub.sites import Direct, finding
from tests.daemon.hub.test_state import BEAT, later
from tests.household import LAPTOP, NAS
from tests.traffic import pcap, scan

HANDLING = "SELECT handled > 0, note FROM findings"


def seen_at(message, time):
    message = later(message, state="update")
    message["record"]["nidsd"]["evidence"]["last_seen"] = timestamp(time)
    return message


def test_only_traffic_after_the_acknowledgement_opens_it_again(nidsd, direct):
    now = wall_clock()
    direct.take("north", start := seen_at(finding("portscan", LAPTOP), now - MINUTE))
    (id,) = direct.untold()
    assert nidsd("ack", id, "--note", "unplugged", "--state", direct.state).status == 0
    direct.take("north", late := seen_at(start, now))
    assert (direct.rows(HANDLING), direct.untold()) == ([(1, "unplugged")], [])
    direct.take("north", again := seen_at(late, now + MINUTE))
    assert (direct.rows(HANDLING), direct.untold()) == ([(None, "unplugged")], [id])
    direct.take("north", seen_at(again, now + 2 * MINUTE))
    assert direct.untold() == []


def test_a_lead_that_goes_on_stays_handled(nidsd, direct):
    direct.take("north", lead := finding("beacon"))
    nidsd("ack", lead["record"]["nidsd"]["incident_id"], "--state", direct.state)
    direct.take("north", seen_at(lead, wall_clock() + DAY))
    assert direct.rows(HANDLING) == [(1, "")]


@pytest.mark.needs("nats-server", "openssl")
def test_what_is_handled_at_a_sensor_is_handled_at_its_hub(nidsd, save, server, hub, tmp_path):
    options = *server.flags("north"), "--state", tmp_path / "north"
    (alert,) = nidsd("-r", save(pcap(scan(0, LAPTOP, NAS))), *options).alerts
    nidsd("ack", alert["nidsd"]["incident_id"], "--note", "mine", "--state", tmp_path / "north")
    assert nidsd("-r", save(pcap([])), *options).status == 0
    hub.wait_for(1, "findings WHERE handled")
    assert query(hub.state, HANDLING) == [(1, "mine")]


@pytest.mark.parametrize("is_asked", [False, True])
def test_a_new_device_is_told_only_if_the_owner_asks(tmp_path, is_asked):
    hub = Direct(tmp_path, notify_new_devices=is_asked)
    hub.take("north", finding("beacon"))
    hub.take("north", later(finding("beacon"), incident_id="0" * 12, **{"class": "new_device"}))
    assert hub.untold() == ["0" * 12 + "@north"] * is_asked


def test_the_digest_names_the_sensors_that_are_not_well(direct):
    notices, now = [], wall_clock()
    direct.take("north", BEAT)
    direct.take("south", BEAT | {"problems": ["eth0 is down"]})
    direct.take("north", seen_at(finding("portscan", LAPTOP), now))
    digest = Digest(Config(nats="nats://127.0.0.1:9", state=direct.state), notices.extend)
    digest.look(now - 8 * DAY)
    digest.look(now)
    first, south, incident = notices[0].summary.splitlines()
    assert first.startswith("The hub is well. Sensors that are well: 1 of 2.")
    assert south == "south is NOT well: eth0 is down." and incident.endswith("@north)")


def test_history_is_left_to_the_sensors(nidsd, direct):
    assert "stays at each sensor" in nidsd("history", LAPTOP, "--state", direct.state).complaint()
