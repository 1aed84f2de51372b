"""Filters that the kernel cannot run as they are written."""

import sys

import pytest
from scapy.layers.inet import IP, UDP

from tests.lab import LAN
from tests.lab.office import NEEDS, ONLY_PROBES
from tests.lab.recorder import record
from tests.lab.sensor import Sensor
from tests.paths import NIDSD
from tests.running import pick, read_rows

pytestmark = pytest.mark.needs(*NEEDS)

SEND = """
import socket, sys
sender = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
sender.bind(("eth0", 0))
for rest in sys.argv[1:]:
    sender.send(b"\\xff" * 6 + sender.getsockname()[4] + bytes.fromhex(rest))
"""
# By the port that is sent to. The second has a priority, and the last two tags.
TAGS = {20001: "", 20010: "8100a00a", 20020: "81000014", 20030: "88a8001e8100000a"}


def frame_to(office, port):
    """All of a frame after its addresses, in hexadecimal."""
    packet = IP(src=office.client.ipv4, dst=LAN.ipv4(1)) / UDP(sport=5, dport=port) / bytes(50)
    return f"{TAGS[port]}0800{bytes(packet).hex()}"


def hosts(count):
    return " or ".join(f"host 2001:db8:{n:x}:{n:x}::{n:x}" for n in range(1, count + 1))


@pytest.mark.needs("tcpdump")
@pytest.mark.parametrize(
    ("interface", "expression", "ports"),
    [
        (LAN.interface, "", list(TAGS)),
        (LAN.interface, "vlan 10", [20010]),
        (LAN.interface, "not vlan 20", [20001, 20010, 20030]),
        (LAN.interface, "vlan and udp dst port 20020", [20020]),
        (LAN.interface, "vlan 30 and vlan 10", [20030]),
        ("any", "vlan 10", [20010]),
    ],
)
def test_vlans_are_live_as_in_replay(office, flows, tmp_path, interface, expression, ports):
    options = "--flow-format", "cicflowmeter", *(["--filter", expression] if expression else [])
    frames = [frame_to(office, port) for port in TAGS]
    office.gateway.add_rule("filter", "input priority filter", "udp sport 5 drop")  # no replies
    with record(office.gateway, LAN.interface, tmp_path / "copy.pcap") as copy:
        sensor = Sensor(office.gateway, interface, "--flows", tmp_path / "live.csv", *options)
        office.client.run(sys.executable, "-S", "-c", SEND, *frames * 5)
        sensor.stop()

    def sent(rows):
        found = [pick(row, "dst_port", "tot_fwd_pkts", "totlen_fwd_pkts") for row in rows]
        return sorted(one for one in found if one[0] in TAGS)

    expected = [(port, 5, 5 * (92 + len(TAGS[port]) // 2)) for port in ports]
    assert sent(read_rows((tmp_path / "live.csv").read_text())) == expected
    assert sent(flows(copy, *options)) == expected


def test_a_filter_without_vlan_still_takes_tagged_frames_as_tcpdump_does(office):
    sensor = office.watch(*ONLY_PROBES)
    office.client.run(sys.executable, "-S", "-c", SEND, frame_to(office, 20010))
    assert sensor.stop() == 1


def test_a_reload_to_a_filter_that_the_kernel_refuses_changes_nothing(office, save):
    settings = save(f'filter = "{ONLY_PROBES[1]}"', "nidsd.toml")
    sensor = office.watch("--config", settings)
    settings.write_text(f'filter = "{hosts(299)}"')
    sensor.reload()
    sensor.wait_for_log("the kernel refuses")
    assert sensor.metric("nidsd_reloads_total", result="refused") == 1
    office.probe(5)
    assert sensor.stop() == 5


def test_a_filter_that_can_start_can_be_reloaded(office, save):
    """Each takes over half of the memory that a socket may use for filters."""
    settings = save(f'filter = "{hosts(100)}"', "nidsd.toml")
    sensor = office.watch("--config", settings)
    settings.write_text(f'filter = "{hosts(100)} or {ONLY_PROBES[1]}"')
    sensor.reload()
    office.probe(5)
    assert sensor.stop() == 5


@pytest.mark.parametrize("interface", [LAN.interface, "absent0"])
def test_the_doctor_and_the_start_name_a_filter_that_the_kernel_refuses(office, interface):
    options = "--iface", interface, "--filter", hosts(299)
    report = office.gateway.run(NIDSD, "doctor", *options, check=False).stdout
    start = office.gateway.run(NIDSD, *options, check=False)
    (finding,) = [line for line in report.splitlines() if "filter" in line]
    assert finding.startswith("PROBLEM")
    assert start.returncode == 2
    for message in finding, start.stderr:
        assert "the kernel refuses its" in message
        assert len(message) < 300
