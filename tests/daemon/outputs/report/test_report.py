import html
import re
import subprocess
from collections import Counter

import pytest
from rich.filesize import decimal

from nidsd.daemon.outputs.report.page import ROWS_SHOWN
from tests.daemon.outputs.report.pages import report_of, table
from tests.paths import DEMO, SHARED
from tests.traffic import (
    CLIENT,
    SERVER,
    arp,
    conversation,
    icmp,
    in_order,
    pcap,
    pcapng,
    scan,
    tcp,
    udp,
)


def test_the_page_tells_what_happened_and_needs_nothing_else(nidsd, tmp_path):
    page = report_of(nidsd, DEMO, tmp_path)
    summary = nidsd("--pcap", DEMO).records[-1]["nidsd"]["evidence"]["summary"]
    for expected in ("1 incident", summary, "203.0.113.90", "Not IP: ARP"):
        assert expected in page
    assert not re.search(r"<script|<link|src=|url\(|href=\"[^#]", page)


@pytest.mark.needs("tshark")
@pytest.mark.parametrize("hosts", [("10.0.0.66", "10.0.0.2"), ("[2001:db8::66]", "[2001:db8::2]")])
def test_the_wireshark_filter_finds_the_attack_alone(nidsd, save, tmp_path, hosts):
    capture = save(pcap(in_order(conversation(0.2), scan(0, *hosts))))
    expression = html.unescape(
        re.search("<code>(.*?)</code>", report_of(nidsd, capture, tmp_path))[1]
    )
    shown = subprocess.run(
        ["tshark", "-r", capture, "-Y", expression], capture_output=True, check=True
    )
    assert shown.stdout.count(b"\n") == 600


def test_names_stay_text(nidsd, save, tmp_path):
    capture = save(
        pcapng(scan(), name="<script>alert(1)</script>")[:-3], '<img src="x">\udcff.pcap'
    )
    page = report_of(nidsd, capture, tmp_path)
    assert "<bdi>&lt;script&gt;alert(1)" in page
    assert "cut short" in page
    assert not re.search("<script|<img", page)


def test_an_empty_capture_says_so(nidsd, save, tmp_path):
    assert "No IP packet" in report_of(nidsd, save(pcap([])), tmp_path, "--model", "none")


def tshark_totals(capture):
    """The frames' lengths, and each host's packets and payload. For TCP, UDP and ICMP alone."""
    names = "frame.len", "ip.src", "ipv6.src", "icmp.type", "icmpv6.type", "tcp.len", "udp.length"
    names += "ip.len", "ip.hdr_len", "ipv6.plen", "ipv6.hopopts.len_oct"
    command = ["tshark", "-n", "-r", capture, "-Tfields", "-Eoccurrence=f"]
    command += [f"-e{name}" for name in names]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    frames, packets, payload = [], Counter(), Counter()
    for line in lines:
        frame, four, six, icmp4, icmp6, *sizes = line.split("\t")
        segment, datagram, total, header, total6, options6 = (int(size or 0) for size in sizes)
        frames.append(int(frame))
        if host := four or six:
            message = total - header if icmp4 else total6 - options6 if icmp6 else datagram
            packets[host] += 1
            payload[host] += message - 8 if message else segment
    return frames, packets, payload


def check_totals(page, capture):
    frames, packets, payload = tshark_totals(capture)
    assert f"{len(frames):,} packets, {decimal(sum(frames))} and" in page
    bars = re.findall(r": ([\d,]+) packets, ", page)
    assert sum(int(bar.replace(",", "")) for bar in bars) == packets.total()
    talkers = [(key.split()[0], *amounts) for key, _, *amounts in table(page, "talkers")]
    assert len(talkers) == min(len(packets), ROWS_SHOWN)
    assert talkers == [
        (host, f"{packets[host]:,}", decimal(payload[host])) for host, _, _ in talkers
    ]


@pytest.mark.needs("tshark")
@pytest.mark.parametrize(
    "options", [(), ("--model", "none"), ("--batch-size", 1, "--max-flows", 16, "--threads", 2)]
)
def test_packets_that_join_no_row_are_counted(nidsd, save, tmp_path, options):
    six = "[2001:db8::1]:40000", "[2001:db8::2]:80"
    half_closed = [tcp(1 + n / 1000, SERVER, CLIENT, "PA", 3, seq=6000 + 3 * n) for n in range(99)]
    resets = [tcp(2 + n / 1e5, "10.0.0.9:1", SERVER, "R") for n in range(5000)]
    others = [arp(3, "10.0.0.1", "10.0.0.2"), icmp(4, CLIENT, SERVER), udp(5, *six)]
    talks = conversation(), conversation(0.5, *six)
    capture = save(pcap(in_order(*talks, half_closed, resets, others, scan(6))))
    check_totals(report_of(nidsd, capture, tmp_path, *options), capture)


@pytest.mark.needs("tshark", "shared")
@pytest.mark.parametrize(
    "name",
    [
        "attack/Montimage__csecicids2018-ares-bot",
        "attack/chrissanders__ftp-crack",
        "attack/ryoaditarta__slowloris",
        "attack/laksithnimesha__nmap-scan",
        "benign/Haritavm__wireshark-traffic-analysis",
    ],
)
def test_the_totals_of_real_captures_are_tsharks(nidsd, tmp_path, name):
    capture = SHARED / f"captures/{name}.pcap.gz"
    check_totals(report_of(nidsd, capture, tmp_path), capture)
