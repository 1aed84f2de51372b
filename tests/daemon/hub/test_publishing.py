"""Sensors, a server with the shipped configuration, and a hub, on loopback."""

import asyncio
import json
import re
import shutil
import socket
import sqlite3
from contextlib import closing

import pytest

from nidsd.daemon.hub import stream
from nidsd.daemon.outputs.publish import publisher
from tests import household
from tests.daemon.hub.running import query, status_of
from tests.daemon.hub.sites import finding
from tests.lab import wait_until
from tests.releases import released
from tests.running import pick
from tests.traffic import in_order, pcap, scan

pytestmark = pytest.mark.needs("nats-server", "openssl")


@pytest.fixture
def replay(nidsd, server, save):
    def run(packets, *options, sensor="north"):
        capture = save(packets if isinstance(packets, bytes) else pcap(packets))
        return nidsd("-r", capture, *server.flags(sensor), *options)

    return run


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setitem(publisher.PATIENCE_SECONDS, "replay", 2)


def scans(count, at=0):
    return in_order(*(scan(at + n, f"10.1.{n >> 8}.{n & 255}", ports=45) for n in range(count)))


def test_a_replay_gives_the_hub_what_its_own_state_holds(replay, hub, webhook, tmp_path):
    result = replay(household.capture(), "--state", tmp_path / "own")
    assert result.status == 0, result.stderr
    own = status_of(tmp_path / "own")
    hub.wait_for(len(own["incidents"]) + len(own["leads"]), "findings")
    hub.wait_for(len(household.DEVICES), "devices")
    hubs = status_of(hub.state)
    for kind in "incidents", "leads":
        assert hubs[kind] == [one | {"id": one["id"] + "@north"} for one in own[kind]]
    totals = "SELECT mac, name, addresses, sent, received FROM devices ORDER BY id"
    wait_until(lambda: query(hub.state, totals) == query(tmp_path / "own", totals), "the totals")
    wait_until(lambda: webhook.messages, "a message")
    assert "north: port scan from annas-laptop" in webhook.messages[0]["message"]
    assert "@north)" in webhook.messages[0]["message"]
    assert hub.metric("nidsd_hub_alerts_total") == len(result.alerts)
    assert hub.process.stop() == 0


@pytest.mark.usefixtures("impatient")
def test_a_replay_says_what_is_left_and_the_next_sends_it(replay, server, hub, tmp_path):
    server.process.kill()
    result = replay(scans(3), "--state", tmp_path / "own")
    assert (result.status, len(result.alerts)) == (1, 3)
    assert "3 records not sent: the connection was refused; the next run" in result.stderr
    assert "tls://" not in result.stderr
    server.start()
    assert replay([], "--state", tmp_path / "own").status == 0
    hub.wait_for(3, "findings")
    assert "0 records published" in replay([], "--state", tmp_path / "own").stderr


def test_what_a_server_acknowledged_and_then_lost_is_sent_again(replay, server, hub, tmp_path):
    hub.process.kill()
    assert replay(scans(3), "--state", tmp_path / "own").status == 0
    server.process.kill()
    shutil.rmtree(server.folder / "jetstream")
    server.start()
    hub.start()
    assert replay([], "--state", tmp_path / "own").status == 0
    hub.wait_for(3, "findings")


@pytest.mark.usefixtures("impatient")
def test_a_full_share_of_the_stream_loses_nothing_and_holds_up_no_other(
    replay, server, hub, tmp_path
):
    async def narrow():
        async with server.connected("hub") as client:
            await client.jetstream().update_stream(
                stream.STREAM_CONFIG.evolve(max_msgs_per_subject=5)
            )

    hub.process.kill()
    asyncio.run(narrow())
    assert "maximum messages per subject" in replay(scans(9), "--state", tmp_path / "own").stderr
    assert replay(scans(1), sensor="south").status == 0
    hub.start()
    wait_until(lambda: replay([], "--state", tmp_path / "own").status == 0, "the rest", 60)
    hub.wait_for(10, "findings")


@pytest.mark.usefixtures("impatient")
def test_the_backlog_is_bounded_by_the_state_and_its_loss_is_told(replay, server, tmp_path):
    options = "--state", tmp_path / "own", "--state-mib", 1, "--max-alerts-per-minute", 9999
    result = replay(scans(700), *options)
    spooled, kept = (query(options[1], f"SELECT id FROM {one}") for one in ("spool", "findings"))
    assert set(spooled) == set(kept)
    told = re.search(r"(\d+) records not sent, ([\d,]+) lost: the state was full", result.stderr)
    assert (result.status, int(told[1])) == (1, len(kept))
    assert 0 < 700 - len(kept) <= int(told[2].replace(",", ""))


def test_a_released_state_is_published_whole(replay, hub, tmp_path):
    state = released(tmp_path) / "sensor"
    counts = {one: len(query(state, f"SELECT id FROM {one}")) for one in ("findings", "devices")}
    assert replay([], "--state", state).status == 0
    for table, count in counts.items():
        hub.wait_for(count, table)


def test_a_sensor_can_neither_publish_as_another_nor_read_nor_change_the_stream(server, hub):
    forged = finding("portscan")
    forged["record"]["host"] = "south"
    payload, overheard = json.dumps(forged).encode(), []

    async def misbehave():
        async def note(message):
            overheard.append(message)

        async with server.connected("north") as north, server.connected("south") as south:
            for subject in ">", "nidsd.*", "nidsd.south", "_INBOX.>":
                await north.subscribe(subject, cb=note)
            await north.flush()
            await south.jetstream().publish("nidsd.south", b"{}")
            await north.flush()
            assert overheard == []
            for subject in "nidsd.south", f"$JS.API.STREAM.DELETE.{stream.STREAM}":
                await north.publish(subject, payload)
                await north.publish(subject, b"")
            await north.publish("nidsd.north", b"{}", reply="nidsd.south")
            await north.jetstream().publish("nidsd.north", payload)

    asyncio.run(misbehave())
    hub.wait_for(1, "findings")
    assert [one["host"] for one in status_of(hub.state)["incidents"]] == ["north"]
    wait_until(lambda: hub.metric("nidsd_hub_messages_total", result="stored"), "its count")
    assert hub.metric("nidsd_hub_messages_total") == 3
    assert 'Publish Violation - User "north", Subject "nidsd.south"' in server.process.stderr


def test_bad_messages_are_counted_and_skipped(server, hub):
    good = json.dumps(finding("portscan")).encode()
    server.send(
        "north", b"", b"\xff", b"[" * 9999, good[:-9], good + b" " * 40_000, b'{"type":"x"}'
    )
    server.send("north", b"{}", headers={"Status": "409", "Description": "Consumer Deleted"})
    server.send("north", good, good)
    expected = {"invalid": 5, "oversized": 1, "unknown_type": 1, "stored": 1, "duplicate": 1}

    def counts():
        samples = [one for one in hub.samples() if one.name == "nidsd_hub_messages_total"]
        return {one.labels["result"]: one.value for one in samples if one.value}

    hub.process.wait_for(lambda: counts() == expected, "the counts")


def test_a_hub_whose_state_is_locked_loses_nothing(server, hub):
    with closing(sqlite3.connect(hub.state / "nidsd.db", timeout=30)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        server.send("north", json.dumps(finding("portscan")).encode())
        wait_until(lambda: not hub.metric("nidsd_state_up"), "the fault")
        hub.process.kill()
    hub.start()
    hub.wait_for(1, "findings")


def test_the_doctor_names_what_is_wrong_and_shows_no_password(nidsd, server, hub, save):
    settings, capture = server.settings("north"), save(pcap([]))
    url = settings["publish"]
    password = url.split(":")[2].partition("@")[0]
    for cause, options in {
        "takes north": (),
        "a sensor's name must be its user's": ("--sensor", "south"),
        "refuses the user or the password": ("--publish", url.replace(password, password * 2)),
        "not trusted": ("--publish", url.replace("127.0.0.1", "localhost")),
        "holds no certificate": ("--nats-ca", capture),
        "expected one URL": ("--publish", url.replace("tls", "https")),
    }.items():
        result = nidsd("doctor", "-r", capture, *server.flags("north"), *options)
        assert (cause in result.stdout, result.status) == (True, bool(options)), result.stdout
        assert password not in result.stdout + result.stderr
    assert "takes the hub" in nidsd("doctor", *server.flags("hub")).stdout
    assert pick(status_of(hub.state)["hub"], "health", "is_running") == ("well", True)


def test_no_password_goes_to_a_server_that_offers_no_tls(nidsd, save):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer():
            with listener.accept()[0] as client:
                client.sendall(b'INFO {"auth_required":true}\r\n')
                return client.recv(9999)

        async def both():
            url = f"tls://north:secret@127.0.0.1:{listener.getsockname()[1]}"
            doctor = "doctor", "-r", save(pcap([])), "--publish", url
            return await asyncio.gather(
                asyncio.to_thread(answer), asyncio.to_thread(nidsd, *doctor)
            )

        listener.settimeout(30)
        heard, result = asyncio.run(both())
    assert (heard, "it offers no TLS" in result.stdout) == (b"", True)


def test_a_plain_connection_beyond_loopback_is_refused_before_it_is_tried(nidsd, save, tmp_path):
    url = "nats://north:secret@192.0.2.1"
    for words in ("-r", save(pcap([])), "--publish"), ("hub", "--state", tmp_path, "--nats"):
        complaint = nidsd(*words, url).complaint(2)
        assert ("--nats-plain" in complaint, "secret" in complaint) == (True, False)
    assert "needs --state" in nidsd("-i", "none0", "--publish", "nats://127.0.0.1:9").complaint(2)
