"""The names of devices and servers, learned live from real programs."""

import json
import socket
import sys

import pytest

from tests.features.names.quic_packets import V1, V2, initials
from tests.lab import LAN, Lab
from tests.lab.actors import greeter
from tests.lab.dhcp import leasing, mac_of, take_lease
from tests.lab.office import NEEDS, Office
from tests.lab.sensor import Sensor
from tests.lab.servers import ZONE, start_dnsmasq, start_nginx
from tests.messages import long_hello
from tests.running import pick, read_rows

pytestmark = pytest.mark.needs(*NEEDS, "dnsmasq")

SCAN = "nmap", "-sS", "-n", "-Pn", "-p1-300"
WITHOUT_AF_PACKET = (
    "import sys; from nidsd.daemon.cli import main; from nidsd.daemon.capture.live import device;"
    "device.HAS_PACKET_SOCKETS = False; sys.exit(main.main(sys.argv[2:]))"
)
# The hello's size, the MSS, the bytes that are sent ahead, and how far into it the name must lie to
# be of a later segment and beyond the headers' 384 bytes.
HELLOS = {
    "two-segments": (2000, 1460, 0, 1448 + 384),
    "two-long-segments": (2800, 1460, 0, 1448 + 1200),
    "four-small-segments": (2020, 536, 0, 3 * 524 + 320),
    "one-byte-first": (2000, 1460, 1, 1448 + 384),
}


def alert_on_a_scan(sensor, scanner, *target):
    before = len(sensor.alerts)
    scanner.run(*SCAN, *target)
    (alert,) = sensor.wait_for_alerts(before + 1)[before:]
    return alert


@pytest.mark.needs("busybox")
def test_a_device_stays_itself_across_leases_and_in_ipv6_and_a_router_is_no_device(office):
    laptop, server, gateway = office.client, office.server, office.gateway
    second, third = office.lab.wan_host("second"), office.lab.wan_host("third")
    branch = office.lab.wan_host("branch")  # at home too, but beyond the gateway
    home = LAN.link_ipv4, LAN.link_ipv6, branch.ipv4
    sensor = office.watch(*(f"--home-networks={network}" for network in home))
    itself = {"id": mac_of(laptop), "mac": mac_of(laptop), "name": "Annas-Laptop"}

    for address, target in (LAN.ipv4(100), server), (LAN.ipv4(101), second):
        dnsmasq = start_dnsmasq(gateway, target, settings=leasing(address))
        take_lease(laptop, b"Annas-Laptop")
        alert = alert_on_a_scan(sensor, laptop, f"{target.name}.{ZONE}")
        assert pick(alert, "src_ip", "dest_ip") == (address, target.ipv4)
        assert alert["nidsd"]["src_device"] == itself
        assert pick(alert["nidsd"], "domain", "server_name") == (ZONE, f"{target.name}.{ZONE}")
        assert "dest_device" not in alert["nidsd"]
        dnsmasq.stop()

    temporary = LAN.ipv6(7777)
    laptop.ip(f"address add {temporary}/64 dev eth0 nodad")
    for address, target in (laptop.ipv6, third), (temporary, server):
        alert = alert_on_a_scan(sensor, laptop, "-6", "-S", address, "-e", "eth0", target.ipv6)
        assert (alert["src_ip"], alert["nidsd"]["src_device"]) == (address, itself)

    for beyond in branch, third:
        alert = alert_on_a_scan(sensor, beyond, laptop.ipv4)
        assert (alert["src_ip"], alert["nidsd"]["dest_device"]) == (beyond.ipv4, itself)
    sensor.stop()
    assert mac_of(gateway, LAN.interface) not in sensor.process.stdout


@pytest.mark.needs("busybox")
def test_a_hostile_host_name_stays_text_in_the_alert_log(office, tmp_path):
    hostile = b'a"}\n{"event_type":"alert"}\r\x1b[2J\0\xff' + "\u202e\u2028<b>$(id)".encode()
    log = tmp_path / "alerts.json"
    sensor = office.watch("--alerts", log)
    start_dnsmasq(office.gateway, settings=leasing(LAN.ipv4(100)))
    take_lease(office.client, hostile)
    office.client.run(*SCAN, office.server.ipv4)
    sensor.wait_for(log.read_text, "an alert")
    sensor.stop()

    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert [record["nidsd"]["state"] for record in records] == ["start", "end"]
    for record in records:
        name = record["nidsd"]["src_device"]["name"]
        assert name.isprintable()
        assert '{"event_type":"alert"}' in name
        assert name.endswith("<b>$(id)")
    assert sensor.process.stderr.replace("\n", "").isprintable()


def aliases(name, links, address):
    """Settings for a name whose address comes after a chain of aliases, of 200 bytes each."""
    labels = [".".join([chr(ord("a") + link) * 60] * 3) for link in range(links)]
    chain = [name, *(f"{label}.{name}" for label in labels)]
    return [*map("cname={},{}".format, chain, chain[1:]), f"host-record={chain[-1]},{address}"]


@pytest.mark.needs("nginx", "openssl", "dig")
@pytest.mark.parametrize("offloads", [False, True])
def test_names_deep_in_long_messages_reach_the_flow_file(offloads, tmp_path):
    answers = {f"large.{ZONE}": (4, "198.18.0.1"), f"larger.{ZONE}": (9, "198.18.0.2")}
    with Lab(offloads=offloads) as lab:
        office, expected = Office(lab), {}
        client, server = office.client, lab.wan_host("web", owns=["198.18.0.0/30"])
        start_nginx(server, tls_port=8443)
        chains = [
            line for name, (links, to) in answers.items() for line in aliases(name, links, to)
        ]
        start_dnsmasq(lab.gateway, settings=chains)

        def watch(file, interface, *options, **launch):
            output = "--flows", tmp_path / file, "--flow-names", "--metrics", "127.0.0.1:0"
            return Sensor(lab.gateway, interface, *output, *options, **launch)

        sensors = [
            watch("plain.csv", LAN.interface),
            watch("any.csv", "any", "--filter", "not port 9 and not host 127.0.0.1"),
            watch("scapy.csv", LAN.interface, under=(sys.executable, "-c", WITHOUT_AF_PACKET)),
        ]
        for address in server.ipv4, server.ipv6:
            for label, (*shape, least_offset) in HELLOS.items():
                name = f"{label}-{len(expected)}.{ZONE}"
                said = client.run(sys.executable, greeter.__file__, address, 8443, name, *shape)
                port, offset = map(int, said.stdout.split())
                assert offset > least_offset
                expected[address, port] = name
        for address, family, version in [
            (server.ipv4, socket.AF_INET, V1),
            (server.ipv6, socket.AF_INET6, V2),
        ]:
            name = f"quic-{version}.{ZONE}"
            with client.entered(), socket.socket(family, socket.SOCK_DGRAM) as sender:
                for datagram in initials(long_hello(name.encode())[5:], version=version):
                    sender.sendto(datagram, (address, 443))
                expected[address, sender.getsockname()[1]] = name

        def fetch(address, path, *options):
            quiet = "--silent", "--output", "/dev/null", "--write-out", "%{local_port}"
            return int(client.run("curl", *quiet, *options, f"http://{address}/{path}").stdout)

        for length in 700, 1900:
            name = f"path-of-{length}.{ZONE}"
            expected[server.ipv4, fetch(server.ipv4, "x" * length, f"-HHost: {name}")] = name
        for name, (links, address) in answers.items():
            answer = client.run("dig", "+tcp", f"@{LAN.ipv4(1)}", name).stdout
            assert int(answer.rpartition("rcvd:")[2]) > 190 * links
            expected[address, fetch(address, "")] = name
        for sensor in sensors:
            sensor.stop()

    for file in "plain.csv", "any.csv", "scapy.csv":
        rows = read_rows((tmp_path / file).read_text())
        named = {pick(row, "dst_addr", "src_port"): row["server_name"] for row in rows}
        assert {flow: named.get(flow) for flow in expected} == expected, file
