"""What happens to interfaces on a gateway."""

import gzip
import json
import signal
import sys
import time

import pytest

from tests.lab import LAN, WAN, Lab
from tests.lab.office import NEEDS, ONLY_PROBES, Office, probe
from tests.lab.sensor import Sensor, total
from tests.lab.servers import start_nginx
from tests.paths import NIDSD
from tests.running import read_rows
from tests.traffic import udp

pytestmark = pytest.mark.needs(*NEEDS)

# A tun device lasts as long as its descriptor, like a VPN's or PPP's.
HOLD_TUN = """
import fcntl, os, struct, time
fcntl.ioctl(os.open("/dev/net/tun", os.O_RDWR), 0x400454CA, struct.pack("16sH22x", b"vpn0", 0x1001))
print("made", flush=True)
time.sleep(60)
"""


def wait_for_link(sensor, state):
    sensor.wait_for(
        lambda: sensor.metric("nidsd_interface_up") == state, f"a link state of {state}"
    )


def assert_at_rest(sensor):
    before = sensor.metric("process_cpu_seconds_total")
    time.sleep(3)
    assert sensor.metric("process_cpu_seconds_total") - before < 0.5, "it loops busily"


def test_every_series_is_there_before_the_first_packet(office):
    sensor = office.watch(*ONLY_PROBES)
    before = sensor.samples()
    counters = [one for one in before if one.name.startswith("nidsd") and "_total" in one.name]
    assert len(counters) > 30
    assert {one.value for one in counters} == {0}
    office.probe(100)
    sensor.wait_for_alerts()
    assert [one[:2] for one in sensor.samples()] == [one[:2] for one in before]
    assert sensor.get("/healthz") == "ok\n"
    assert sensor.stop() == 100


def test_capture_resumes_after_a_flap(office):
    sensor = office.watch(*ONLY_PROBES)
    for flap in range(1, 3):
        office.gateway.ip(f"link set {LAN.interface} down")
        wait_for_link(sensor, 0)
        assert_at_rest(sensor)
        office.gateway.ip(f"link set {LAN.interface} up")
        wait_for_link(sensor, 1)
        office.probe(5)
        sensor.wait_for_metric("nidsd_packets_total", 5 * flap)
    assert sensor.stop() == 10


def test_a_device_may_be_absent_at_the_start_and_be_made_again(office):
    sensor = Sensor(office.gateway, "vpn0", *ONLY_PROBES)
    assert "vpn0: no such interface" in sensor.process.stderr
    assert_at_rest(sensor)
    for life in range(1, 3):
        vpn = office.gateway.start(sys.executable, "-S", "-c", HOLD_TUN)
        vpn.wait_for(lambda vpn=vpn: vpn.stdout, "the device")
        office.gateway.ip("link set vpn0 up", f"route add {office.server.ipv4} dev vpn0")
        wait_for_link(sensor, 1)
        probe(office.gateway, office.server.ipv4, 5)
        sensor.wait_for_metric("nidsd_packets_used_total", 5 * life)
        vpn.kill()
        wait_for_link(sensor, 0)
    assert sensor.stop() == 10


def test_loopback_counts_each_packet_once(office):
    sensor = Sensor(office.gateway, "lo", *ONLY_PROBES)
    probe(office.gateway, "127.0.0.1", 7)
    assert sensor.stop() == 7


@pytest.mark.parametrize("second", ["bridge", WAN.interface])
def test_a_packet_on_two_interfaces_counts_once(office, second):
    if second == "bridge":
        address = f"{LAN.ipv4(1)}/24"
        office.gateway.ip(
            "link add name br0 up type bridge",
            f"link set {LAN.interface} master br0",
            f"address delete {address} dev {LAN.interface}",
            f"address add {address} dev br0",
        )
    office.client.run("ping", "-c", 1, "-w", 20, office.server.ipv4)
    sensor = office.watch("--iface", second.replace("bridge", "br0"), *ONLY_PROBES)
    office.probe(50)
    sensor.wait_for_metric("nidsd_packets_total", 100)
    assert sensor.metric("nidsd_packets_used_total") == 50
    assert sensor.metric("nidsd_packets_skipped_total", reason="duplicate") == 50
    assert sensor.stop() == 100


def test_without_af_packet_scapy_captures(office):
    launcher = (
        "import sys; from nidsd.daemon.cli import main;"
        "from nidsd.daemon.capture.live import device;"
        "device.HAS_PACKET_SOCKETS = False; sys.exit(main.main(sys.argv[2:]))"
    )
    sensor = office.watch(*ONLY_PROBES, under=(sys.executable, "-c", launcher))
    office.probe(100)
    assert sensor.wait_for_alerts()[0]["src_ip"] == office.client.ipv4
    assert sensor.stop() == 100


@pytest.mark.parametrize(("options", "source"), [([], LAN.ipv4(10)), (["--tunnels"], LAN.ipv4(1))])
def test_live_tunnels_are_opened_only_on_request(office, tmp_path, options, source):
    sensor = office.watch("--filter", "udp port 4789", "--flows", tmp_path / "f.jsonl.gz", *options)
    inside = udp(0, f"{LAN.ipv4(1)}:1", f"{office.server.ipv4}:2").ip
    payload = b"\x08" + bytes(7 + 12) + b"\x08\0" + inside
    send = f"import socket; socket.socket(2, 2).sendto({payload}, ('{office.server.ipv4}', 4789))"
    office.client.run(sys.executable, "-S", "-c", send)
    sensor.wait_for_metric("nidsd_packets_total", 1)
    sensor.stop()
    assert json.loads(gzip.decompress((tmp_path / "f.jsonl.gz").read_bytes()))["src_addr"] == source


def test_drops_in_the_ring_and_at_the_interface_are_counted_apart(office):
    sensor = office.watch(*ONLY_PROBES, "--ring-mib", 1)
    office.client.run("ping", "-c", 1, "-w", 20, office.server.ipv4)
    office.gateway.ip(f"link set {LAN.interface} mtu 1300")
    office.probe(9, size=1400)
    sensor.wait_for_metric("nidsd_interface_drops_total", 9)
    assert sensor.metric("nidsd_kernel_drops_total") == 0

    sensor.process.send_signal(signal.SIGSTOP)
    office.probe(20_000)
    sensor.process.send_signal(signal.SIGCONT)
    sensor.wait_for_metric("nidsd_kernel_drops_total", 5000)
    assert sensor.metric("nidsd_interface_drops_total") < 100
    assert sensor.stop() == 20_000


@pytest.mark.needs("nginx", "slowhttptest")
@pytest.mark.parametrize("offloads", [False, True])
def test_offloads_change_no_alert_and_are_left_alone(offloads):
    with Lab(offloads=offloads) as lab:
        office = Office(lab)
        start_nginx(office.server, {"big": 1_000_000})
        features = lab.gateway.run("ethtool", "--show-features", LAN.interface).stdout
        sensor, url = office.watch(), f"http://{office.server.ipv4}/big"
        for _ in range(5):
            office.client.run("curl", "--silent", "--output", "/dev/null", url)
        sensor.wait_for_metric("nidsd_bytes_total", 5e6)
        samples = sensor.samples()
        mean = total(samples, "nidsd_bytes_total") / total(samples, "nidsd_packets_total")
        assert (mean > 1514) == offloads

        scanner, slow = office.scan(), lab.lan_host("slow")
        slow.start("slowhttptest", "-H", "-c", 200, "-r", 50, "-u", url, time_limit=30)
        sensor.wait_for_alerts(2)
        assert lab.gateway.run("ethtool", "--show-features", LAN.interface).stdout == features
        sensor.stop()
    found = [(alert["nidsd"]["class"], alert["src_ip"]) for alert in sensor.alerts]
    assert found == [("portscan", scanner), ("dos", slow.ipv4)]


def test_any_counts_each_packet_once_and_names_its_interface(office):
    office.client.run("ping", "-c", 1, "-w", 20, office.server.ipv4)
    sensor = Sensor(office.gateway, "any", *ONLY_PROBES)
    office.probe(100)
    probe(office.gateway, "127.0.0.1", 7)
    assert sensor.wait_for_alerts()[0]["in_iface"] == LAN.interface
    sensor.wait_for_metric("nidsd_interface_packets_total", 214, iface="any")
    assert sensor.metric("nidsd_packets_used_total") == 107
    assert sensor.stop() == 214


@pytest.mark.parametrize("pattern", ["any", "vpn*"])
def test_a_pattern_follows_devices_that_come_and_go(office, tmp_path, pattern):
    options = "--flows", tmp_path / "flows.csv", "--flow-format", "cicflowmeter"
    sensor = Sensor(office.gateway, pattern, *ONLY_PROBES, *options)
    for life in range(2):
        holder = HOLD_TUN.replace("vpn0", f"vpn{life}")
        vpn = office.gateway.start(sys.executable, "-S", "-c", holder)
        vpn.wait_for(lambda vpn=vpn: vpn.stdout, "the device")
        office.gateway.ip(f"link set vpn{life} up", f"route add {office.server.ipv4} dev vpn{life}")
        wait_for_link(sensor, 1)
        probe(office.gateway, office.server.ipv4, 5, first=5 * life)
        office.gateway.run("ping", "-c", 1, "-W", 0.1, office.server.ipv4, check=False)
        sensor.wait_for_metric("nidsd_packets_used_total", 5 * (life + 1))
        vpn.kill()
        wait_for_link(sensor, pattern == "any")
    assert {one.labels["iface"] for one in sensor.samples() if "iface" in one.labels} == {pattern}
    assert sensor.stop() == 10
    assert {row["pkt_len_max"] for row in read_rows((tmp_path / "flows.csv").read_text())} == {28}


def test_a_pattern_takes_no_other_device_and_may_overlap_a_name(office):
    office.client.run("ping", "-c", 1, "-w", 20, office.server.ipv4)
    sensor = office.watch("--iface", "lan*", *ONLY_PROBES)
    office.probe(20)
    probe(office.gateway, office.server.ipv4, 7)
    sensor.wait_for_metric("nidsd_packets_total", 40)
    assert sensor.metric("nidsd_packets_used_total") == 20
    assert sensor.stop() == 40


def test_a_pattern_has_one_ring_and_a_bound(office):
    office.gateway.ip(*(f"link add lan-a{n} type veth peer name lan-b{n}" for n in range(130)))
    sensor = Sensor(office.gateway, "lan*", *ONLY_PROBES)
    sensor.wait_for_log("the newest 6 are not captured")
    assert office.gateway.run("cat", "/proc/net/packet").stdout.count("\n") == 2
    office.probe(5)
    report = office.gateway.run(NIDSD, "doctor", "--iface", "lan*", "--iface", "w*", check=False)
    assert "lan* fits over 255" in report.stdout
    assert f"w* is up: {WAN.interface}" in report.stdout
    assert sensor.stop() == 5
