"""The real program, on the gateway of the lab."""

import pytest

from tests.lab import LAN, Lab, record
from tests.lab.sensor import Sensor
from tests.lab.servers import start_nginx
from tests.paths import NIDSD
from tests.running import read_rows

pytestmark = pytest.mark.needs("root", "ip", "ethtool", "curl")


def without_times(row):
    timed = ("timestamp", "duration", "iat", "per_s", "rate", "active", "idle")
    return {name: value for name, value in row.items() if not any(part in name for part in timed)}


@pytest.mark.needs("nmap", "nginx", "tcpdump")
def test_a_scan_alerts_and_tcpdump_sees_the_same_flows(flows, tmp_path):
    with Lab() as lab:
        scanner, server = lab.lan_host("scanner"), lab.wan_host("server")
        start_nginx(server)
        only_hosts = f"host {server.ipv4} or host {server.ipv6}"
        with record(lab.gateway, LAN.interface, tmp_path / "copy.pcap") as copy:
            options = "--filter", only_hosts, "--flows", tmp_path / "live.csv"
            sensor = Sensor(lab.gateway, LAN.interface, *options)
            scanner.run("curl", f"http://[{server.ipv6}]/")
            scanner.run("nmap", "-sS", "-n", server.ipv4)
            (alert,) = sensor.wait_for_alerts()
        assert sensor.metric("nidsd_alerts_total", **{"class": "portscan"}) == 1
        assert sensor.metric("nidsd_packets_total") > 2000
        sensor.stop()

    assert (alert["src_ip"], alert["in_iface"]) == (scanner.ipv4, LAN.interface)
    live, replayed = (
        sorted(rows, key=lambda row: (row["flow_id"], row["timestamp"]))
        for rows in (
            read_rows((tmp_path / "live.csv").read_text()),
            flows(copy, "--filter", only_hosts),
        )
    )
    assert len(live) > 1000
    assert list(map(without_times, live)) == list(map(without_times, replayed))
    for one, other in zip(live, replayed, strict=True):
        assert one["timestamp"] == pytest.approx(other["timestamp"], abs=1000, rel=0)
        assert one["flow_duration"] == pytest.approx(other["flow_duration"], abs=1000)


@pytest.mark.needs("setpriv")
def test_without_permission_it_says_how_to_get_it():
    with Lab() as lab:
        drop = "setpriv", "--bounding-set=-net_raw", "--inh-caps=-net_raw"
        done = lab.gateway.run(*drop, NIDSD, "--iface", LAN.interface, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "lan0" in done.stderr
    assert "CAP_NET_RAW" in done.stderr
