"""The state while live: through a crash, a lock and a full disk."""

import json
import random
import signal
import sqlite3
import time
from contextlib import closing, contextmanager
from datetime import datetime

import pytest
from scapy.layers.dns import DNS, DNSQR, DNSRR
from scapy.layers.inet import IP, UDP

from tests.lab import LAN
from tests.lab.dhcp import leasing, mac_of, take_lease
from tests.lab.office import NEEDS
from tests.lab.servers import start_dnsmasq, start_nginx
from tests.paths import NIDSD
from tests.running import pick, records_in
from tests.traffic import START, Sent, conversation, in_order, pcap

pytestmark = pytest.mark.needs(*NEEDS)

HOUR, DAYS = 3600, 6
CONTACT_SECONDS = 2.5  # a contact is named when it closes, which must be before any new look-up
RESOLVER = LAN.ipv4(1)
# So many that, were they forgotten, they would make a lead on new servers.
USUAL = {f"api.cloud{number}.test": f"198.18.0.{number}" for number in range(1, 15)}


def query(folder, statement):
    with closing(sqlite3.connect(f"file:{folder}/nidsd.db?mode=ro", uri=True)) as connection:
        return connection.execute(statement).fetchall()


def wait_until_saved(sensor, folder, source):
    alerts = "SELECT src_ip FROM findings WHERE NOT is_lead"
    sensor.wait_for(lambda: (source,) in query(folder, alerts), "the incident to be saved")


def visit(at, device, port, name):
    """A look-up, and a connection to its answer."""
    question = DNS(id=port, qd=DNSQR(qname=name))
    answer = DNS(id=port, qr=1, qd=question.qd, an=DNSRR(rrname=name, rdata=USUAL[name]))
    return [
        Sent(at, bytes(IP(src=device, dst=RESOLVER) / UDP(sport=port, dport=53) / question)),
        Sent(at + 0.01, bytes(IP(src=RESOLVER, dst=device) / UDP(sport=53, dport=port) / answer)),
        *conversation(at + 0.02, f"{device}:{port}", f"{USUAL[name]}:80"),
    ]


def history(device, gateway):
    """A capture of days of visits to the usual servers, until an hour ago."""
    chance, end = random.Random(0), time.time() - START - HOUR
    visits = [
        visit(end - (day + chance.random()) * 24 * HOUR, device.ipv4, 40000 + day * 50 + nth, name)
        for day in range(DAYS)
        for nth, name in enumerate([*USUAL] * 2)
    ]
    macs = mac_of(device), mac_of(gateway, LAN.interface)
    own, routers = (bytes.fromhex(mac.replace(":", "")) for mac in macs)

    def frame(packet):
        addresses = routers + own if IP(packet[:20]).src == device.ipv4 else own + routers
        return addresses + b"\x08\0" + packet

    return pcap(in_order(*visits), frame=frame)


def fetch(device, *hosts):
    device.run("curl", "--fail", "--silent", "--head", *(f"http://{host}/" for host in hosts))


@pytest.mark.needs("dnsmasq", "busybox", "nginx")
def test_after_a_kill_incidents_end_names_stay_and_nothing_usual_is_new(
    office, nidsd, save, tmp_path
):
    camera, state, leads = office.client, tmp_path / "state", tmp_path / "leads.json"
    cloud = office.lab.wan_host("cloud", owns=["198.18.0.0/28"])
    start_nginx(cloud)
    start_nginx(cloud, port=8080)
    records = [f"host-record={name},{address}" for name, address in USUAL.items()]
    start_dnsmasq(office.gateway, settings=[*records, *leasing(camera.ipv4)])
    assert nidsd("--pcap", save(history(camera, office.gateway)), "--state", state).status == 0
    mac = mac_of(camera)
    assert query(state, f"SELECT is_settled FROM devices WHERE id = '{mac}'") == [(1,)]

    def peers():
        rows = f"SELECT server, port, contacts FROM peers WHERE device = '{mac}' AND protocol = 6"
        return {(server, port): contacts for server, port, contacts in query(state, rows)}

    def live_as_usual(sensor, scanner):
        """By cached addresses first, then by name. The scan's alert has all of it saved."""
        for hosts in USUAL.values(), USUAL:
            fetch(camera, *hosts)
            time.sleep(CONTACT_SECONDS)
        scanner.run("nmap", "-sS", "-n", "-Pn", "-p1000-1300", camera.ipv4)
        (alert,) = sensor.wait_for_alerts()
        assert alert["nidsd"]["dest_device"] == {"id": mac, "mac": mac, "name": "porch-camera"}
        wait_until_saved(sensor, state, scanner.ipv4)
        return alert

    usual, options = peers(), ("--state", state, "--leads", leads)
    assert len(usual) == len(USUAL)
    sensor = office.watch(*options)
    take_lease(camera, b"porch-camera")
    alert = live_as_usual(sensor, office.server)
    sensor.process.send_signal(signal.SIGKILL)
    sensor.process.wait()
    assert records_in(sensor.process.stdout) == [alert]

    sensor = office.watch(*options)
    live_as_usual(sensor, office.lab.wan_host("other"))
    end = records_in(sensor.process.stdout)[0]["nidsd"]
    assert pick(end, "state", "end_reason") == ("end", "crash")
    assert end["incident_id"] == alert["nidsd"]["incident_id"]
    assert leads.read_text() == ""

    fetch(camera, f"{next(iter(USUAL))}:8080")
    sensor.wait_for(leads.read_text, "a lead")
    sensor.stop()
    (lead,) = records_in(leads.read_text())
    assert (lead["nidsd"]["class"], lead["dest_port"]) == ("novelty", 8080)
    assert lead["nidsd"]["src_device"]["name"] == "porch-camera"
    assert peers() == {peer: count + 4 for peer, count in usual.items()} | {
        ("cloud1.test", 8080): 1
    }


@pytest.mark.needs("nginx")
@pytest.mark.usefixtures("any_beacon")
def test_status_has_a_beacons_latest_check_in(office, nidsd, tmp_path):
    start_nginx(cloud := office.lab.wan_host("cloud"))
    state, leads = tmp_path / "state", tmp_path / "leads.json"
    sensor = office.watch("--state", state, "--leads", leads)
    for count in range(22):
        if count == 18:
            sensor.wait_for(leads.read_text, "a lead", 90)
        fetch(office.client, cloud.ipv4)
        latest = time.time()
        time.sleep(0.7)
    time.sleep(CONTACT_SECONDS)
    (lead,) = json.loads(nidsd("status", "--state", state, "--json").stdout)["leads"]
    evidence = lead["nidsd"]["evidence"]
    assert evidence["flows"] == 22
    assert datetime.fromisoformat(evidence["last_seen"]).timestamp() == pytest.approx(
        latest, abs=0.6
    )


@contextmanager
def locked(folder):
    with closing(sqlite3.connect(folder / "nidsd.db", timeout=30)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def filled(folder):
    with pytest.raises(OSError, match="No space"):
        (folder / "filler").write_bytes(bytes(5 << 20))
    yield
    (folder / "filler").unlink()


@pytest.mark.parametrize(
    ("trouble", "reason", "advice"),
    [(locked, "locked", "another program is using it"), (filled, "full", "free some of it")],
)
def test_alerts_go_on_while_the_state_is_down_and_it_catches_up(
    office, trouble, reason, advice, small_disk
):
    sensor = office.watch("--state", small_disk)

    def doctor():
        options = "--iface", LAN.interface, "--state", small_disk
        report = office.gateway.run(NIDSD, "doctor", *options, check=False).stdout
        return next(line for line in report.splitlines() if line.split()[1] == "state")

    assert sensor.metric("nidsd_state_up") == 1
    with trouble(small_disk):
        first = office.scan()
        sensor.wait_for(lambda: sensor.metric("nidsd_state_up") == 0, "the state to be down")
        second = office.scan()
        assert [alert["src_ip"] for alert in sensor.wait_for_alerts(2)] == [first, second]
        finding = doctor()
        assert finding.startswith("PROBLEM")
        assert advice in finding
        assert sensor.metric("nidsd_state_errors_total", reason=reason) > 0

    sensor.wait_for_metric("nidsd_state_up", 1)
    for scanner in first, second:
        wait_until_saved(sensor, small_disk, scanner)
    assert doctor().startswith("ok")
    assert sensor.metric("nidsd_state_lost_rows_total") == 0
    sensor.stop()
