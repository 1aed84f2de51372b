"""The regular message."""

from datetime import UTC, datetime

import pytest

from nidsd.daemon.config.schema import Config
from nidsd.daemon.outputs.notify.backlog import Backlog
from nidsd.daemon.outputs.notify.digest import Digest, Glance
from nidsd.daemon.outputs.notify.messages import Notice, Offers, wordings
from nidsd.features.units import DAY, HOUR, SECOND
from tests.daemon.detection.novelty.test_new_devices import NEW_MAC, PHONE, home
from tests.daemon.state.conftest import WrongClock
from tests.lab import Lab
from tests.lab.office import NEEDS, Office
from tests.lan import CAMERA, SERVER, honest, lease, probes
from tests.traffic import START
from tests.webhook import Webhook

TUESDAY_NIGHT = START * SECOND


def digests(times, glance=lambda now: Glance(), **settings):
    """Each look is a new run's."""
    notices, digest = [], None
    for now in times:
        if not digest or settings.get("state"):
            digest = Digest(Config(**settings), notices.extend)
        digest.glance = glance(now)
        digest.look(now)
    return notices


@pytest.mark.parametrize(("period", "days"), [("weekly", [20, 27]), ("daily", [*range(15, 29)])])
def test_it_comes_once_at_eight_across_restarts(nidsd, save, tmp_path, period, days):
    nidsd("-r", save(home()), "--state", tmp_path / "state")
    times = range(TUESDAY_NIGHT, TUESDAY_NIGHT + 14 * DAY, HOUR)
    notices = digests(times, digest=period, state=tmp_path / "state")
    moments = [datetime.fromtimestamp(one.moment / SECOND, UTC) for one in notices]
    assert [(one.day, one.hour) for one in moments] == [(day, 8) for day in days]


def test_a_clock_that_jumps_gives_one_and_does_not_silence_it():
    days = 0, 365, 365, 1, 2, 8
    assert len(digests([TUESDAY_NIGHT + day * DAY for day in days])) == 2


def test_it_gives_the_health_the_incidents_and_the_new_devices(nidsd, save, tmp_path):
    more = lease(4 * 86_400, PHONE, "<b>@all", NEW_MAC), honest(probes(99, CAMERA, SERVER))
    (alert,) = nidsd("-r", save(home(*more)), "--state", tmp_path / "state").alerts
    times = [TUESDAY_NIGHT + day * DAY for day in (0, 7, 14)]
    full, empty = digests(times, state=tmp_path / "state")
    first, incident, device = full.summary.splitlines()
    assert first == (
        "The sensor is well. Since 2023-11-14 22:13 UTC: 1 incident, 0 leads and 1 new device."
    )
    assert "port scan from camera" in incident and alert["nidsd"]["incident_id"] in incident
    assert device.startswith(f"new device ?b??all ({PHONE})")
    assert empty.summary.endswith("0 incidents, 0 leads and 0 new devices.")
    *_, (_, shortest) = wordings([full], "home", Offers())
    assert shortest == first


def test_without_a_state_it_gives_the_counts_since_the_last():
    def glance(now):
        return Glance(["eth0 is down"], {"shell": 3 * (now - TUESDAY_NIGHT) // (7 * DAY)}, {})

    _, second = digests([TUESDAY_NIGHT + day * DAY for day in (0, 7, 14)], glance)
    assert second.summary.startswith("The sensor is NOT well: eth0 is down.")
    assert second.summary.endswith("Incidents: reverse shell (3).")


def test_it_is_never_joined_with_alerts_and_goes_after_them():
    (digest,) = digests([TUESDAY_NIGHT, TUESDAY_NIGHT + 7 * DAY])
    alert = Notice("a", 3, digest.time, "port scan", "")
    assert Backlog([digest, alert]).next_message(0)[1] == [alert]
    assert Backlog([digest, alert]).last_messages(0) == [[alert], [digest]]


@pytest.mark.needs(*NEEDS, "faketime")
def test_a_live_sensor_sends_it_by_default(tmp_path):
    clock = WrongClock(tmp_path / "clock")
    with Lab() as lab, (office := Office(lab)).gateway.entered(), Webhook() as webhook:
        options = "--notify", webhook.url, "--state", tmp_path / "state"
        sensor = office.watch(*options, env=clock.env)
        office.probe(3)
        sensor.wait_for((tmp_path / "state/digest").exists, "the first look")
        clock.set(8 * 86_400)
        sensor.wait_for(lambda: webhook.messages, "the digest")
    assert webhook.messages[0]["title"].endswith(": weekly digest")
