"""The report's rankings, and its long connections."""

import subprocess
from collections import Counter, defaultdict
from ipaddress import ip_address

import pytest
from rich.filesize import decimal

from nidsd.daemon.inventory.domains import domain_of
from nidsd.daemon.outputs.report import traffic
from nidsd.daemon.outputs.report.page import ROWS_SHOWN
from tests.daemon.outputs.report.pages import report_of, section, table
from tests.paths import SHARED
from tests.traffic import CLIENT, SERVER, conversation, in_order, pcap, tcp, udp

FIELDS = "ip.src", "ip.dst", "tcp.stream", "udp.stream", "tcp.dstport", "udp.dstport", "tcp.len"
FIELDS += "udp.length", "tls.handshake.extensions_server_name", "http.host"


def tshark_rankings(capture):
    """Packets, and the payload each way. For whole TCP and UDP streams, over IPv4."""
    command = ["tshark", "-n", "-r", capture, "-Tfields", *(f"-e{name}" for name in FIELDS)]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    streams = defaultdict(list)
    for line in lines:
        source, target, in_tcp, in_udp, *ports, segment, datagram, sni, host = line.split("\t")
        size = int(segment) if in_tcp else int(datagram) - 8
        packet = source, target, "".join(ports), size, sni or host
        streams["TCP" if in_tcp else "UDP", in_tcp or in_udp].append(packet)
    totals = {name: defaultdict(Counter) for name in ("services", "domains", "conversations")}
    for (protocol, _), packets in streams.items():
        client, server, port, *_ = packets[0]
        name = max(packet[-1] for packet in packets)
        pair = sorted([client, server], key=ip_address)
        keys = [("services", f"{protocol} {port}", client)]
        keys += [("conversations", " ↔ ".join(pair), pair[0])]
        keys += [("domains", domain_of(name), client)] if name else []
        for ranking, key, first in keys:
            for source, _, _, size, _ in packets:
                totals[ranking][key].update({"packets": 1, source == first: size})
    return totals


@pytest.mark.needs("tshark", "shared")
@pytest.mark.parametrize(
    "name",
    ["2018-09-05-Hancitor-infection-with-Zeus-Panda-Banker", "2019-03-16-Spelevo-EK-1st-run"],
)
def test_the_rankings_of_real_captures_are_tsharks(nidsd, tmp_path, name):
    capture = SHARED / f"named/attack/SpiderLabs__{name}.pcap.gz"
    page = report_of(nidsd, capture, tmp_path)
    for ranking, totals in tshark_rankings(capture).items():
        busiest = sorted(totals.items(), key=lambda one: -one[1].total() - 59 * one[1]["packets"])
        words = len(busiest[0][0].split())
        assert [(" ".join(row[0].split()[:words]), *row[2:]) for row in table(page, ranking)] == [
            (key, f"{total['packets']:,}", decimal(total[True]), decimal(total[False]))
            for key, total in busiest[:ROWS_SHOWN]
        ]


def lasting(seconds, pause, at=0, client=CLIENT):
    turns = 2 * (seconds // pause + 1)
    waits = dict.fromkeys(range(2, turns, 2), pause)
    return conversation(at, client, SERVER, (10, 20) * (turns // 2), waits)


@pytest.mark.parametrize("options", [(), ("--batch-size", 1), ("--flow-verdicts",)])
@pytest.mark.parametrize("pause", [50, 1000])
def test_a_tuples_rows_are_joined_until_it_opens_anew(nidsd, save, tmp_path, pause, options):
    first, second = lasting(3000, pause), lasting(2000, pause, at=3010)
    short = [conversation(at, "10.0.0.3:40000") for at in range(0, 600, 60)]
    capture = save(pcap(in_order(first, second, *short)))
    page = report_of(nidsd, capture, tmp_path, "--flows", tmp_path / "flows.csv", *options)
    assert [row[:5] for row in table(page, "long")] == [
        [f"TCP {CLIENT} → {SERVER}", began, lasted, str(len(packets)), decimal(sent)]
        for began, lasted, packets, sent in (
            ("2023-11-14 22:13:20", "50 min", first, 10 * (3000 // pause + 1)),
            ("2023-11-14 23:03:30", "33 min", second, 10 * (2000 // pause + 1)),
        )
    ]
    assert table(page, "services")[0][1] == "12"


@pytest.mark.parametrize(("pause", "is_answered", "count"), [(30, 1, 1), (30, 0, 0), (300, 1, 0)])
def test_udp_is_long_while_it_is_steady_and_answered(
    nidsd, save, tmp_path, pause, is_answered, count
):
    ends = [(CLIENT, SERVER), (SERVER, CLIENT)][: 1 + is_answered]
    packets = [udp(at, *pair) for at in range(0, 1000, pause) for pair in ends]
    assert len(table(report_of(nidsd, save(pcap(packets)), tmp_path), "long")) == count


def test_a_server_that_is_heard_first_is_still_the_server(nidsd, save, tmp_path):
    packets = [tcp(0, "10.0.0.2:8001", CLIENT, "PA", 700), tcp(1, CLIENT, "10.0.0.2:8001", "PA", 5)]
    packets += conversation(2, "10.0.0.1:1030", "10.0.0.2:4449")
    services = table(report_of(nidsd, save(pcap(packets)), tmp_path), "services")
    assert sorted((row[0], *row[3:]) for row in services) == [
        ("TCP 4449", "100 bytes", "200 bytes"),
        ("TCP 8001", "5 bytes", "700 bytes"),
    ]


def test_a_flood_displaces_only_itself(nidsd, save, tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "MAX_CONNECTIONS", 64)
    monkeypatch.setattr(traffic, "MAX_TOTALS", 64)
    flood = [tcp(n, f"198.18.{n // 256}.{n % 256}:999", "10.0.0.2:25", "S") for n in range(3000)]
    long = lasting(3000, 50)
    page = report_of(nidsd, save(pcap(in_order(flood, long))), tmp_path)
    assert [row[2:4] for row in table(page, "long")] == [["50 min", str(len(long))]]
    assert "Too many" not in section(page, "long")
    assert [row[2] for row in table(page, "services")] == ["3,000", str(len(long))]
    assert table(page, "conversations")[0][:3] == ["10.0.0.1 ↔ 10.0.0.2", "1", str(len(long))]
    assert "too many" in section(page, "conversations")


def test_too_many_long_connections_are_said_to_be_cut(nidsd, save, tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "MAX_CONNECTIONS", 8)
    talks = [lasting(600, 50, client=f"10.0.0.1:{40000 + number}") for number in range(20)]
    page = report_of(nidsd, save(pcap(in_order(*talks))), tmp_path)
    assert "Too many" in section(page, "long")
    assert table(page, "services")[0][2] == str(sum(map(len, talks)))
