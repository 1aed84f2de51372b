import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from scapy.layers.inet import ICMP, IP
from scapy.utils import RawPcapReader, rdpcap

from tests.lab import LAN, WAN, Lab, LabError, record, recorder, wait_until
from tests.lab.servers import (
    PASSWORD,
    USER,
    ZONE,
    start_dnsmasq,
    start_nginx,
    start_sshd,
    start_vsftpd,
)

pytestmark = pytest.mark.needs("root", "ip", "sysctl", "ethtool", "ping")

NEEDS_DELAY_LINE = pytest.mark.needs("vde_switch", "wirefilter")
FULL_FRAME = 1514


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture(scope="module")
def client(lab):
    return lab.lan_host("client", owns=["10.1.0.0/16", "fd00:2::/64"])


@pytest.fixture(scope="module")
def server(lab):
    return lab.wan_host("server", owns=["198.18.0.0/24", "2001:db8:2::/64"])


def ping(host, address, *options):
    return host.run("ping", "-n", "-c", 1, "-W", 5, *options, address, check=False).stdout


def download(host, url, *options):
    """Return the size of what was fetched."""
    quiet = ("--silent", "--show-error", "--fail", "--output", "/dev/null")
    return int(host.run("curl", *quiet, "--write-out", "%{size_download}", *options, url).stdout)


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout


def is_running(pid):
    try:
        return "(zombie)" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_hosts_reach_each_other_over_ipv4_and_ipv6(client, server):
    assert " 1 received" in ping(client, server.ipv4)
    assert " 1 received" in ping(server, client.ipv6)


def test_a_host_sends_and_answers_anywhere_in_its_prefixes(client, server):
    assert "from 198.18.0.7:" in ping(client, "198.18.0.7", "-I", "10.1.2.3")
    assert "from 2001:db8:2::7:" in ping(client, "2001:db8:2::7", "-I", "fd00:2::9")


@pytest.mark.parametrize(
    ("prefix", "complaint"),
    [("192.0.2.0/24", "outside"), ("192.168.1.0/25", "the link"), ("10.1.2.3", "another host")],
)
def test_a_host_may_only_own_free_lab_addresses(lab, client, prefix, complaint):
    with pytest.raises(ValueError, match=complaint):
        lab.lan_host("greedy", owns=[prefix])


@pytest.mark.parametrize("unowned", ["198.19.0.1", "2001:db8:ffff::1"])
def test_the_gateway_has_no_route_out(lab, unowned):
    assert "unreachable" in lab.gateway.run("ip", "route", "get", unowned, check=False).stderr


def test_hosts_have_their_own_name_and_resolver(server):
    assert server.run("hostname").stdout == "server\n"
    assert server.run("cat", "/etc/resolv.conf").stdout == "nameserver 127.0.0.1\n"


def test_commands_end_at_their_time_limit(client):
    assert client.start("sleep", 30, time_limit=0.1).wait() == -signal.SIGKILL
    with pytest.raises(LabError, match="time limit"):
        client.run("sleep", 30, timeout=0.1, check=False)


def test_stop_lets_a_program_finish_and_returns_its_status(client):
    program = client.start("sh", "-c", "trap 'exit 7' TERM; echo ready; sleep 5 & wait")
    program.wait_for(lambda: "ready" in program.stdout, "its trap")
    assert program.stop() == 7


@pytest.mark.needs("nft", "tcpdump")
def test_nat_hides_the_lan_and_the_recorder_misses_nothing(tmp_path):
    with Lab(nat=True) as lab:
        client, server = lab.lan_host("client"), lab.wan_host("server")
        with record(lab.gateway, WAN.interface, tmp_path / "wan.pcap", snap_length=64) as path:
            client.run("ping", "-f", "-c", 100, server.ipv4)
    echoes = [packet for packet in rdpcap(str(path)) if ICMP in packet]
    assert [(len(packet), packet.wirelen) for packet in echoes] == [(64, 98)] * 200
    assert {packet[IP].src for packet in echoes} == {WAN.ipv4(1), server.ipv4}


@pytest.mark.needs("tcpdump")
def test_the_recorder_fails_when_packets_are_dropped(lab, client, server, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_BUFFER_KIB", 512)
    with (
        pytest.raises(LabError, match="were dropped"),
        record(lab.gateway, LAN.interface, tmp_path / "lan.pcap"),
    ):
        tcpdump = int(output_of("ip", "netns", "pids", lab.gateway.netns))
        os.kill(tcpdump, signal.SIGSTOP)
        client.run("ping", "-f", "-c", 1000, "-s", 1400, server.ipv4)
        os.kill(tcpdump, signal.SIGCONT)


@NEEDS_DELAY_LINE
@pytest.mark.needs("nft")
def test_delay_and_loss_apply_to_both_directions():
    with Lab(delay_ms=20, jitter_ms=5, loss=0.3) as lab:
        client, server = lab.lan_host("client"), lab.wan_host("server")
        report = client.run("ping", "-q", "-c", 300, "-i", 0.002, "-l", 30, server.ipv4).stdout
    assert 100 < int(re.search(r"(\d+) received", report)[1]) < 195  # 147 give or take 9
    assert float(re.search(r"= ([\d.]+)/", report)[1]) >= 2 * (20 - 5)


@pytest.mark.needs("nginx", "curl", "tcpdump")
@pytest.mark.parametrize(
    ("offloads", "delay_ms"),
    [(False, 0), (True, 0), pytest.param(True, 5, marks=NEEDS_DELAY_LINE)],
)
def test_frames_exceed_the_mtu_only_with_offloads(offloads, delay_ms, tmp_path):
    with Lab(offloads=offloads, delay_ms=delay_ms) as lab:
        client, server = lab.lan_host("client"), lab.wan_host("server")
        start_nginx(server, {"large": 500_000})
        with record(lab.gateway, LAN.interface, tmp_path / "lan.pcap") as path:
            download(client, f"http://{server.ipv4}/large")
    with RawPcapReader(str(path)) as frames:
        longest = max(len(frame) for frame, _ in frames)
    assert longest > FULL_FRAME if offloads else longest == FULL_FRAME


@pytest.mark.needs("nginx", "dnsmasq", "curl", "dig")
def test_web_server_is_found_by_name(client, server):
    start_dnsmasq(server, server)
    start_nginx(server, {"page": 1234})
    client.use_resolver(server.ipv4)
    assert download(client, f"http://server.{ZONE}/page", "-4") == 1234
    assert download(client, f"http://server.{ZONE}/page", "-6") == 1234
    assert "NXDOMAIN" in client.run("dig", f"missing.{ZONE}").stdout
    assert "REFUSED" in client.run("dig", "elsewhere.test").stdout


@pytest.mark.needs("sshd", "ssh", "openssl")
def test_sshd_takes_the_key_and_only_the_right_password(client, server):
    accounts = Path("/etc/passwd").read_text()
    sshd = start_sshd(server, fail_delay=False)
    assert sshd.login(client, "whoami").stdout == f"{USER}\n"
    assert sshd.login(client, "hostname", password=PASSWORD).stdout == "server\n"
    assert "Permission denied" in sshd.login(client, "true", password="wrong", check=False).stderr
    assert Path("/etc/passwd").read_text() == accounts


@pytest.mark.needs("vsftpd", "curl", "openssl")
def test_vsftpd_takes_only_the_right_password(client, server):
    start_vsftpd(server, {"backup": 4321}, fail_delay=False)
    for address in (server.ipv4, f"[{server.ipv6}]"):
        assert download(client, f"ftp://{address}/backup", "--user", f"{USER}:{PASSWORD}") == 4321
    with pytest.raises(LabError, match="530"):
        download(client, f"ftp://{server.ipv4}/backup", "--user", f"{USER}:wrong")


def test_teardown_leaves_nothing_even_after_a_failure():
    interfaces = socket.if_nameindex()
    with pytest.raises(KeyError), Lab() as lab:
        host = lab.lan_host("host")
        detached = host.start("setsid", "--fork", "sh", "-c", "echo $$; exec sleep 30")
        wait_until(lambda: detached.stdout, "the detached process")
        pids = [int(detached.stdout), host.start("sleep", 30).pid]
        assert all(map(is_running, pids))
        assert host.netns in output_of("ip", "netns", "list")
        assert socket.if_nameindex() == interfaces
        raise KeyError
    assert not any(map(is_running, pids))
    assert host.netns.removesuffix("host") not in output_of("ip", "netns", "list")
    assert not host.folder.parent.exists()
