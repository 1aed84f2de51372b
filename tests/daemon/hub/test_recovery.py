"""A stream or a hub that has lost what it was sent, and a hub too many."""

import asyncio
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from nidsd.daemon.clock import wall_clock
from nidsd.daemon.hub.stream import STREAM
from nidsd.daemon.state.database import Database
from nidsd.daemon.state.spool import Spool
from nidsd.features.units import DAY
from tests.daemon.hub.running import Hub, Server, query, status_of
from tests.lab import Lab, wait_until
from tests.lab.office import NEEDS
from tests.lab.sensor import Sensor
from tests.traffic import pcap, scan

pytestmark = pytest.mark.needs("nats-server", "openssl")

ALERTS = "findings WHERE NOT is_lead"


@pytest.fixture
def replay(nidsd, server, save, tmp_path):
    """Of one scan from each source, on one state."""

    def run(*sources):
        packets = [one for n, source in enumerate(sources) for one in scan(9 * n, source)]
        options = *server.flags("north"), "--state", tmp_path / "own"
        result = nidsd("-r", save(pcap(packets)), *options)
        assert result.status == 0, result.stderr
        return result.stderr

    return run


def sources_in(webhook):
    return re.findall(r"scan from ([\d.]+)", " ".join(one["message"] for one in webhook.messages))


def stop(hub):
    """Once every alert is with an outbox, which sends at the end."""
    hub.wait_for(0, "untold")
    assert hub.process.stop() == 0


def wipe(server):
    server.process.kill()
    shutil.rmtree(server.folder / "jetstream")
    server.start()


def configure_as_0_2_0(server):
    server.process.kill()
    for path in server.folder.glob("*.conf"):
        text = re.sub(r', \{service: [^{}]*\{?[^{}]*\.progress"\}\}?', "", path.read_text())
        path.write_text(re.sub(r'\[("nidsd\.\w+"), "nidsd\.\w+\.progress"\]', r"\1", text))
        assert "progress" not in path.read_text()
    server.start()


@pytest.mark.parametrize("is_state_lost", [False, True])
def test_after_a_wipe_all_arrives_and_only_what_no_hub_had_wakes_anyone(
    replay, server, hub, webhook, is_state_lost
):
    replay("10.0.1.1")
    stop(hub)
    replay("10.0.1.2")
    wipe(server)
    if is_state_lost:
        shutil.rmtree(hub.state)
    hub.start()
    assert "sent everything again" in replay()
    hub.wait_for(2, ALERTS)
    stop(hub)
    assert sorted(sources_in(webhook)) == ["10.0.1.1", "10.0.1.2"]
    assert is_state_lost or "the server has lost the stream" in hub.process.stderr


@pytest.mark.parametrize("has_backup", [False, True])
def test_a_new_or_restored_state_is_filled_and_wakes_no_one(
    replay, hub, webhook, tmp_path, has_backup
):
    with closing(sqlite3.connect(hub.state / "nidsd.db")) as state:
        state.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    replay("10.0.1.1")
    stop(hub)
    shutil.rmtree(hub.state)
    if has_backup:
        hub.state.mkdir()
        shutil.copy(tmp_path / "backup.db", hub.state / "nidsd.db")
    hub.start()
    replay("10.0.1.2")
    hub.wait_for(2, ALERTS)
    stop(hub)
    assert sources_in(webhook) == ["10.0.1.1", "10.0.1.2"]
    assert "asked to send everything again" in hub.process.stderr


def test_a_stream_whose_files_are_deleted_under_the_server_is_made_anew(replay, server, hub):
    replay("10.0.1.1")
    stop(hub)
    shutil.rmtree(server.folder / "jetstream")
    hub.start()
    replay("10.0.1.2")
    hub.wait_for(2, ALERTS)


def test_a_hub_that_could_not_answer_is_taken_to_have_reported_last_weeks_alerts(
    replay, server, hub, webhook, monkeypatch
):
    stop(hub)
    with monkeypatch.context() as past:
        past.setattr("nidsd.daemon.state.spool.wall_clock", lambda: wall_clock() - 7 * DAY)
        replay("10.0.1.1")
    replay("10.0.1.2")
    wipe(server)
    hub.start()
    replay()
    hub.wait_for(2, ALERTS)
    stop(hub)
    assert sources_in(webhook) == ["10.0.1.2"]


def test_acknowledgements_and_reconnections_cost_no_write():
    spool, state = Spool("north"), Database.in_memory().connection
    spool.open(state)
    writes = state.total_changes
    spool.receipt = spool.receipt._replace(sent=5, sequence=9, server="another run")
    spool.settle(state, is_last=False)
    assert (state.total_changes, spool.is_due(is_last=False)) == (writes, False)


def test_plain_restarts_send_nothing_again(replay, server, hub):
    replay("10.0.1.1")
    stop(hub)
    assert server.process.stop() is not None
    server.start()
    hub.start()
    assert " 0 records published" in replay()


def test_the_permissions_of_0_2_0_still_work_and_can_be_upgraded(replay, server, hub):
    def settings():
        return {path: path.read_text() for path in server.folder.glob("*.conf")}

    async def delete_the_stream():
        async with server.connected("hub") as client:
            await client.jetstream().delete_stream(STREAM)

    current = settings()
    stop(hub)
    configure_as_0_2_0(server)
    assert replay("10.0.1.1").count("fleet.sh upgrade") == 1
    asyncio.run(delete_the_stream())
    hub.start()
    assert "the stream is new" in replay()
    hub.wait_for(1, ALERTS)
    for _ in range(2):
        server.admit("upgrade")
        assert settings() == current


def test_a_sensor_cannot_answer_for_the_hub_or_hear_another_ask(server, hub):
    heard = []

    async def misbehave():
        async def note(message):
            heard.append(message)

        async with server.connected("north") as north, server.connected("south") as south:
            for subject in "nidsd.*.progress", "nidsd.south.progress", "_INBOX.>":
                await north.subscribe(subject, cb=note)
            await north.publish("nidsd.south.progress", reply="_INBOX.north")
            await north.publish("nidsd.north.progress", reply="nidsd.south")
            await north.flush()
            assert b"epoch" in (await south.request("nidsd.south.progress", timeout=30)).data
            await north.flush()
            await south.jetstream().publish("nidsd.south", b"{}")

    asyncio.run(misbehave())
    wait_until(lambda: hub.metric("nidsd_hub_messages_total"), "south's message")
    assert (heard, hub.metric("nidsd_hub_messages_total")) == ([], 1)


def test_a_second_hub_says_so_and_waits_and_is_filled_once_the_first_has_gone(
    replay, server, hub, tmp_path
):
    second = Hub(server, tmp_path / "second")
    try:
        replay("10.0.1.1")
        hub.wait_for(1, ALERTS)
        assert "a second hub is on this server" in hub.process.stderr
        assert "another hub" in status_of(second.state)["hub"]["problems"][0]
        hub.process.kill()
        wait_until(lambda: second.metric("nidsd_hub_connected"), "its turn")
        replay()
        second.wait_for(1, ALERTS)
    finally:
        second.process.kill()


@pytest.mark.needs(*NEEDS)
def test_a_live_sensor_fills_a_new_hub_by_itself(tmp_path):
    with Lab() as lab:
        centre, site = lab.wan_host("centre"), lab.lan_host("north")
        server = Server(tmp_path, "north", host=centre.ipv4, launch=centre.start)
        hub = Hub(server, tmp_path / "hub", launch=centre.start)
        sensor = Sensor(site, "eth0", *server.flags("north"), "--state", tmp_path / "own")
        lab.lan_host("scanner").run("nmap", "-sS", "-n", "-Pn", "-p1-300", site.ipv4)
        hub.wait_for(1, ALERTS)
        confirmed = "SELECT 1 FROM spool, receipts WHERE NOT is_device"
        confirmed += " AND spool.revision <= json_extract(server, '$.reported')"
        wait_until(lambda: query(tmp_path / "own", confirmed), "the confirmation")
        hub.process.kill()
        shutil.rmtree(hub.state)
        wipe(server)
        hub.start()
        hub.wait_for(1, ALERTS)
        sensor.wait_for_log("sent everything again")
        assert sensor.process.stop() == 0
        hub.wait_for(1, "sensors WHERE status = 'stopped'")
        assert query(hub.state, f"SELECT is_open FROM {ALERTS}") == [(0,)]
        url = re.search(r"metrics at (\S+)", hub.process.stderr)[1]
        assert 'nidsd_hub_alerts_total{severity="1"} 0' in centre.run("curl", "-s", url).stdout
