"""A running hub whose state is taken away, or whose clock jumps."""

import json
import shutil

import pytest

from nidsd.daemon.clock import wall_clock
from nidsd.features.units import DAY
from tests.daemon.hub.running import query, status_of
from tests.daemon.hub.sites import Direct, finding, household
from tests.household import CAMERA, LAPTOP
from tests.running import run_program

BEAT = {"type": "heartbeat", "status": "live", "uptime": 9, "packets": 1, "backlog": 0}
BEAT |= {"problems": []}


@pytest.mark.needs("nats-server", "openssl")
def test_a_removed_state_is_made_anew_with_all_that_it_held(server, hub):
    server.send("north", json.dumps(finding("portscan", LAPTOP)).encode())
    hub.wait_for(1, "findings")
    shutil.rmtree(hub.state)
    hub.process.wait_for(lambda: hub.metric("nidsd_state_up") == 0, "it to be noticed")
    hub.process.wait_for(lambda: hub.metric("nidsd_state_up") == 1, "a new state")
    assert "deleted or replaced" in hub.process.stderr
    assert run_program("mute", f"src={CAMERA}", "--state", hub.state).status == 0
    server.send("north", json.dumps(finding("portscan", CAMERA)).encode())
    hub.wait_for(2, "findings")
    status = status_of(hub.state)
    assert [one["src_ip"] for one in status["incidents"]] == [LAPTOP]
    assert status["hub"]["health"] == "well"


@pytest.mark.parametrize("wrong", [wall_clock() + 365 * DAY, DAY], ids=["ahead", "in 1970"])
def test_a_jump_of_its_clock_deletes_nothing_and_it_still_hears_its_sensors(tmp_path, wrong):
    for number, now in enumerate([wall_clock(), wrong, wall_clock()]):
        hub = Direct(tmp_path)
        hub.store.prune(now)
        hub.take(f"site{number}", *household(), now=now)
        hub.take("site0", BEAT | {"packets": number}, now=now)
        hub.store.prune(now)
        hub.store.close()
    assert query(tmp_path, "SELECT count(DISTINCT sensor) FROM devices") == [(3,)]
    assert query(tmp_path, "SELECT packets FROM sensors WHERE name = 'site0'") == [(2,)]


def test_a_hub_keeps_a_fingerprint_and_a_method_but_no_other_text_in_their_place(tmp_path):
    hub, message = Direct(tmp_path), finding("beacon")
    fields = {"ja4": "q13d0311h3_55b375c5d22e_5a1f323ef56d", "http_method": "POST"}
    for key, text in fields.items():
        message["record"]["nidsd"] |= fields | {key: f"{text}\n"}
        assert hub.take("north", message) == "invalid"
    message["record"]["nidsd"] |= fields
    hub.take("north", message)
    [(record,)] = hub.rows("SELECT record FROM findings")
    assert fields.items() <= json.loads(record)["nidsd"].items()
