"""The packets that alerts keep, and `nidsd packets`."""

import random
import re
import shutil
import stat
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.daemon.detection.spoofing.test_addresses import every, poison, routine
from tests.daemon.detection.spoofing.test_servers import offer
from tests.daemon.hub.running import query
from tests.daemon.hub.sites import OUTSIDER, Direct, finding
from tests.lab import LAN
from tests.lab.office import NEEDS
from tests.lan import (
    GATEWAY,
    LAPTOP,
    MACS,
    ROGUE,
    SERVER,
    capture,
    guesses,
    honest,
    morning,
)
from tests.messages import CLOUD, DAY, hello, lookup, visit
from tests.paths import DEMO
from tests.running import run_program
from tests.traffic import FRAMINGS, Sent, arp, in_order, pcap, scan, tcp, udp

pytestmark = pytest.mark.needs("tshark")

KEEP = "--keep-packets"
MANY_ALERTS = "--max-alerts-per-minute", 9999
CAPS = "+net_raw,+dac_read_search"  # the second, since Python may be in root's home
AS_THE_SERVICE = "setpriv", "--reuid=nobody", f"--inh-caps={CAPS}", f"--ambient-caps={CAPS}"


def shown(path, display="frame"):
    """Each frame that tshark shows: its time, its length and the hash of its bytes."""
    fields = "-eframe.time_epoch", "-eframe.len", "-eframe.md5_hash"
    command = "tshark", "-nr", path, "-oframe.generate_md5_hash:TRUE", "-Y", display, "-Tfields"
    done = subprocess.run([*command, *fields], capture_output=True, check=True, text=True)
    return done.stdout.splitlines()


def id_of(alert):
    return alert["nidsd"]["incident_id"]


def file_of(state, alert):
    return state / "packets" / f"{id_of(alert)}.pcap"


def files_in(state):
    return {path.stem: path.read_bytes() for path in (state / "packets").iterdir()}


def scanners(count, at=0):
    scans = (
        scan(at + n, f"11.{n >> 8}.{n & 255}.1", f"12.{n % 251}.0.1", 45) for n in range(count)
    )
    return in_order(*scans)


@pytest.fixture
def keep(nidsd, save, state):
    """The alerts of a capture, by class."""

    def run(source, *options):
        path = save(source) if isinstance(source, bytes) else source
        result = nidsd("-r", path, "--state", state, KEEP, *options)
        assert result.status == 0, result.stderr
        return path, {alert["nidsd"]["class"]: alert for alert in result.alerts}

    return run


@pytest.mark.parametrize("name", ["demo.pcap.gz", "infected.pcap.gz"])
def test_each_alert_has_what_its_filter_shows_and_only_its_own_hosts(keep, state, name):
    source, alerts = keep(DEMO.with_name(name))
    assert len(alerts) == {"demo.pcap.gz": 1, "infected.pcap.gz": 5}[name]
    for alert in alerts.values():
        evidence, saved = alert["nidsd"]["evidence"], shown(file_of(state, alert))
        hosts = re.findall(r"addr == (\S+)", evidence["filter"])
        ends = (f"(ip.addr == {one} || arp.src.proto_ipv4 == {one} ||" for one in hosts)
        ends = (f"{end} arp.dst.proto_ipv4 == {one})" for end, one in zip(ends, hosts, strict=True))
        wanted = shown(source, evidence["filter"])
        assert len(wanted) >= evidence["packets"]
        assert Counter(wanted) <= Counter(saved) <= Counter(shown(source, " && ".join(ends)))
        assert saved == sorted(saved, key=lambda line: float(line.split()[0]))


@pytest.mark.parametrize("link", FRAMINGS)
def test_a_file_has_the_link_type_of_its_capture(keep, state, link):
    _, alerts = keep(pcap(in_order(scan(), visit(0.1, CLOUD)), link))
    assert file_of(state, alerts["portscan"]).read_bytes() == pcap(scan(), link)


def test_captures_of_two_link_types_make_one_file(keep, save, state):
    halves = save(pcap(scan()[0::2], 1), "out.pcap"), save(pcap(scan()[1::2], 101), "in.pcap")
    _, alerts = keep(halves[0], "-r", halves[1])
    assert shown(file_of(state, alerts["portscan"])) == sorted(shown(halves[0]) + shown(halves[1]))


def poisoning():
    return poison(every(2, 10, start=100))


def rogue_offers():
    return offer(100, ROGUE, ROGUE)


def sweep():
    return honest([arp(100 + n / 200, ROGUE, f"192.168.1.{70 + n % 180}") for n in range(400)])


def tunnel():
    names = (f"{random.Random(n).randbytes(28).hex()}.t.evil.example" for n in range(400))
    asked = [
        lookup(100 + n / 20, name, "10.9.9.9", client=ROGUE, server=GATEWAY)
        for n, name in enumerate(names)
    ]
    return honest(in_order(*asked))


@pytest.mark.parametrize(
    ("attack", "frames"),
    [("spoofing", poisoning), ("spoofing", rogue_offers), ("portscan", sweep), ("tunnel", tunnel)],
)
def test_attacks_that_are_not_between_two_ports(keep, save, state, attack, frames):
    frames = frames()
    _, alerts = keep(capture(morning(), routine(80, 125), offer(99.9, GATEWAY), frames))
    during = "frame.time_epoch >= 1700000100 && frame.time_epoch < 1700000125"
    saved = shown(file_of(state, alerts[attack]), during)
    assert saved == shown(save(capture(frames), "attack.pcap"))
    assert not shown(file_of(state, alerts[attack]), f"tcp || eth.src == {MACS[SERVER]}")


def test_a_server_that_goes_by_a_name_has_all_its_addresses(keep, save, state):
    addresses, listed = ["203.0.113.7", "198.51.100.8"], save("c2.evil.example\n", "list.txt")
    asked = lookup(0, "c2.evil.example", *addresses) + lookup(0.1, "www.example.org", CLOUD)
    turns = hello("c2.evil.example"), 900
    visits = in_order(*(visit(1 + n / 1000, host, turns=turns) for n, host in enumerate(addresses)))
    _, alerts = keep(pcap(in_order(asked, visits, visit(0.5, CLOUD))), "--threat-list", listed)
    assert shown(file_of(state, alerts["listed"])) == shown(save(pcap(visits), "visits.pcap"))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_flood_larger_than_the_ring_leaves_an_earlier_attacks_packets(keep, state, threads):
    guessing = guesses(0, ROGUE, count=15)
    big = udp(0, "198.51.100.9:999", f"{SERVER}:9999", 1400).ip
    flood = [Sent(4.5 + n / 1e5, big) for n in range(30_000)]
    _, alerts = keep(pcap(in_order(guessing, flood)), "--threads", threads)
    assert alerts["bruteforce"]["timestamp"] > alerts["dos"]["timestamp"]
    assert file_of(state, alerts["bruteforce"]).read_bytes() == pcap(in_order(guessing))
    assert 1 << 18 < file_of(state, alerts["dos"]).stat().st_size <= 1 << 20


def test_what_is_over_an_alerts_cap_is_counted(replay, state):
    syns = [tcp(n / 1000, f"{ROGUE}:{1024 + n}", f"{SERVER}:80", "S") for n in range(3000)]
    result = replay(syns, KEEP, "--state-mib", 4)
    path = file_of(state, result.alerts[0])
    left_out = re.search(r"over an alert's cap ([\d,]+)", result.stderr)[1].replace(",", "")
    assert path.stat().st_size <= (4 << 20) / 80
    assert len(shown(path)) + int(left_out) == len(syns)


def test_a_flood_of_alerts_displaces_no_other_file_and_the_cap_holds(replay, state):
    replay(in_order(guesses(0, ROGUE, count=15), scan(60)), KEEP, "--state-mib", 2)
    before = files_in(state)
    packets = in_order(scanners(400, 100), guesses(400, LAPTOP, count=15))
    result = replay(packets, KEEP, "--state-mib", 2, *MANY_ALERTS)
    (late,) = (one for one in result.alerts if one["nidsd"]["class"] == "bruteforce")
    assert len(before) == 2
    assert before.items() <= files_in(state).items()
    assert file_of(state, late).stat().st_size > 0.9 * (2 << 20) / 80
    assert "files pushed out" in result.stderr
    assert sum(map(len, files_in(state).values())) <= (2 << 20) / 10


def test_a_full_database_leaves_the_packets_their_tenth(replay, state):
    replay(scanners(600), KEEP, "--state-mib", 1, *MANY_ALERTS)
    assert query(state, "SELECT count(*) < 600 FROM findings") == [(1,)]
    assert (state / "nidsd.db").stat().st_size <= 0.9 * (1 << 20)
    assert sum(path.stat().st_size for path in state.rglob("*.*")) <= 1 << 20
    assert set() < set(files_in(state)) <= {id for (id,) in query(state, "SELECT id FROM findings")}


def test_a_file_lasts_as_its_incident_does_even_without_the_setting(replay, state):
    (alert,) = replay(scan(), KEEP).alerts
    replay([one for day in range(1, 20) for one in visit(day * DAY, CLOUD)])
    assert list(files_in(state)) == [id_of(alert)]
    replay([one for day in range(20, 40) for one in visit(day * DAY, CLOUD)])
    assert not files_in(state)


def test_it_needs_a_state(nidsd):
    assert "needs --state" in nidsd("-r", DEMO, KEEP).complaint(2)


def test_the_command_writes_a_private_file_and_overwrites_none(nidsd, replay, state, tmp_path):
    (alert,) = replay(scan(), KEEP).alerts
    command, out = ("packets", id_of(alert)[:8], "--state", state, "--out"), tmp_path / "out.pcap"
    assert nidsd(*command, out).status == 0
    assert out.read_bytes() == file_of(state, alert).read_bytes()
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    assert not file_of(state, alert).stat().st_mode & stat.S_IRWXO
    out.write_text("notes")
    assert "it exists" in nidsd(*command, out).complaint(2)
    assert out.read_text() == "notes"
    assert "cannot be written" in nidsd(*command, tmp_path / "missing" / "out.pcap").complaint(2)


def test_the_command_says_why_there_are_none(nidsd, replay, state, tmp_path):
    def complaint(id, status=1):
        return nidsd("packets", id, "--state", state, "--out", tmp_path / "out.pcap").complaint(
            status
        )

    (alert,) = replay(scan()).alerts
    assert not (state / "packets").exists()
    assert "runs without --keep-packets" in complaint(id_of(alert))
    replay([], KEEP)
    assert "has no packets" in complaint(id_of(alert))
    assert "is no id" in complaint("0123456789ab", 2)
    assert not (tmp_path / "out.pcap").exists()


def test_at_a_hub_the_command_names_the_sensor(nidsd, state):
    hub = Direct(state)
    hub.take("north", finding("portscan", OUTSIDER))
    [(id,)] = hub.rows("SELECT id FROM findings")
    hub.store.close()
    complaint = nidsd("packets", id, "--state", state, "--out", "-").complaint()
    assert f"on north, run: nidsd packets {id[:12]} --out" in complaint


def test_a_folder_that_cannot_be_written_stops_nothing_else(replay, save, state):
    save("", "state/packets")
    result = replay(scan(), KEEP)
    assert "files not written" in result.stderr
    assert query(state, "SELECT id FROM findings") == [(id_of(result.alerts[0]),)]


@pytest.mark.needs(*NEEDS, "setpriv")
def test_live_and_without_root_whole_packets_from_before_the_alert_come_with_it(office, tmp_path):
    with TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        state, out = Path(folder), tmp_path / "out.pcap"
        sensor = office.watch("--iface", "lo", "--state", state, KEEP, under=AS_THE_SERVICE)
        office.probe(3, size=1000)
        office.client.run("nmap", "-sS", "-n", "-Pn", "-p1-300", office.server.ipv4)
        (alert,) = sensor.wait_for_alerts()
        assert run_program("packets", id_of(alert), "--state", state, "--out", out).status == 0
        assert (alert["in_iface"], sensor.metric("nidsd_packet_files")) == (LAN.interface, 1)
        sensor.stop()
        assert len(shown(out, "frame.cap_len > 1000")) == 3
        assert len(shown(file_of(state, alert), "tcp.flags == 2")) >= 300
