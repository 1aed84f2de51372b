"""Capture files as people have them."""

import gzip
import os
import struct
import subprocess
import time

import pytest
from xopen import xopen

from tests import traffic
from tests.lab import wait_until
from tests.lab.demo import SCANNER, TARGET
from tests.paths import DEMO, NIDSD, SHARED
from tests.running import pick, read_rows, rows_of, run_program
from tests.traffic import CLIENT, SERVER, conversation, ethertype, pcap, pcapng, udp

PACKETS = conversation()


def tagged(packet):
    return bytes(12) + b"\x81\x00\x00\x05" + ethertype(packet) + packet


VARIANTS = {
    "ethernet": pcap(PACKETS),
    "big-endian": pcap(PACKETS, order=">"),
    "nanoseconds": pcap(PACKETS, nanoseconds=True),
    "vlan": pcap(PACKETS, frame=tagged),
    "raw": pcap(PACKETS, traffic.RAW),
    "sll": pcap(PACKETS, traffic.SLL),
    "sll2": pcap(PACKETS, traffic.SLL2),
    "short-snap": pcap(PACKETS, snap=54),
    "pcapng-named-pcap": pcapng(PACKETS),
    "pcapng-big-endian": pcapng(PACKETS, order=">", digits=9),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_one_conversation_gives_one_row_in_any_wrapping(flows, variant):
    assert flows(VARIANTS[variant]) == rows_of(PACKETS)


def test_ipv6_has_the_statistics_of_ipv4(flows):
    (row,) = flows(pcap(conversation(0, "[2001:db8::1]:40000", "[2001:db8::2]:80")))
    (expected,) = rows_of(PACKETS)
    assert {name for name in row if row[name] != expected[name]} == {
        *("flow_id", "src_addr", "dst_addr")
    }


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz", "zst"])
def test_compression_is_told_from_the_bytes(flows, tmp_path, compression):
    with xopen(tmp_path / "no-hint", "wb", format=compression, threads=0) as file:
        file.write(pcap(PACKETS))
    assert flows(tmp_path / "no-hint") == rows_of(PACKETS)


def test_each_pcapng_interface_has_its_own_resolution(flows):
    blocks = [traffic.section(), traffic.interface("a", 6), traffic.interface("b", 9)]
    for number, packet in enumerate(PACKETS):
        blocks.append(traffic.packet_block(packet, number % 2, (6, 9)[number % 2]))
    assert flows(b"".join(blocks)) == rows_of(PACKETS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"these are notes\n", "not a pcap or pcapng"),
        (pcap(PACKETS, 147, bytes), "link type 147"),
        (gzip.compress(pcap(PACKETS))[:10] + b"\xff" * 9, "damaged"),
        (pcap([]) + struct.pack("<4I", 0, 0, 1 << 31, 1 << 31), "the limit is 16,777,216"),
        (traffic.section() + struct.pack("<3I", 6, 1 << 31, 0), "the limit is 16,777,216"),
    ],
    ids=["empty", "text", "link", "gzip", "record", "block"],
)
def test_a_bad_file_is_named_with_its_cause(nidsd, save, content, cause):
    result = nidsd("--pcap", save(content, "bad.pcap"))
    assert result.status == 1
    assert "bad.pcap" in result.stderr.splitlines()[-1]
    assert cause in result.stderr.splitlines()[-1]


def test_a_missing_file_leaves_the_outputs_alone(nidsd, save):
    kept = save("retry", "flows.csv")
    assert "gone.pcap: No such file" in nidsd("--pcap", "gone.pcap", "--flows", kept).complaint()
    assert kept.read_text() == "retry"


def test_an_output_may_not_overwrite_the_input(nidsd, save):
    path = save(pcap(PACKETS))
    assert "also an input" in nidsd("--pcap", path, "--flows", path).complaint(2)


def test_a_capture_without_ip_says_so(nidsd, save):
    arp = pcap(PACKETS, frame=lambda packet: bytes(12) + b"\x08\x06" + bytes(28))
    result = nidsd("--pcap", save(arp))
    assert "8 packets" in result.stderr
    assert "0 used, 8 skipped (not_ip 8)" in result.stderr
    assert "no IP packet" in result.stderr


def test_all_before_a_cut_is_used_and_the_cut_is_reported(nidsd, save):
    result = nidsd("--pcap", save(pcap(PACKETS)[:-5]))
    assert result.status == 0
    assert "cut short" in result.stderr
    assert "7 used" in result.stderr


def test_a_cut_gzip_file_is_used_up_to_the_cut(nidsd, save):
    packets = [udp(n, CLIENT, f"10.0.0.2:{n}") for n in range(3000)]
    result = nidsd(
        "--pcap", save(gzip.compress(pcap(packets))[:-40]), "--flows", "-", "--alerts", os.devnull
    )
    assert "cut short" in result.stderr
    assert 2950 < len(read_rows(result.stdout)) < 3000


def test_a_filter_works_in_replay(flows):
    rows = flows(pcap([*PACKETS, udp(1, CLIENT, SERVER)]), "--filter", "udp port 80")
    assert [row["ip_prot"] for row in rows] == [17]


def test_a_bad_filter_is_named(nidsd):
    assert "'prot 80'" in nidsd("--pcap", DEMO, "--filter", "prot 80").complaint(2)


def test_a_full_disk_is_a_failure(nidsd):
    assert "No space left" in nidsd("--pcap", DEMO, "--alerts", "/dev/full").complaint()


def test_the_demo_has_one_alert(nidsd):
    (alert,) = nidsd("--pcap", DEMO).alerts
    assert pick(alert, "src_ip", "dest_ip") == (SCANNER, TARGET)
    assert alert["nidsd"]["class"] == "portscan"


@pytest.mark.needs("shared")
def test_a_public_scan_is_one_alert(nidsd):
    (alert,) = nidsd("--pcap", SHARED / "captures/attack/chrissanders__synscan.pcap.gz").alerts
    assert (alert["nidsd"]["class"], alert["src_ip"]) == ("portscan", "172.16.0.8")


def piped(*options):
    command = [NIDSD, "--pcap", "-", *options]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)


def test_a_slow_pipe_and_small_batches_change_no_output(tmp_path):
    whole = run_program("--pcap", DEMO, "--flows", tmp_path / "file.csv")
    data = gzip.decompress(DEMO.read_bytes())
    outputs = "--flows", tmp_path / "pipe.csv", "--alerts", tmp_path / "alerts"
    with piped(*outputs, "--batch-size", "5") as process:
        for start in range(0, len(data), 997):
            process.stdin.write(data[start : start + 997])
            time.sleep(0.003)
        process.communicate(timeout=60)
    assert (tmp_path / "alerts").read_text() == whole.stdout != ""
    assert (tmp_path / "pipe.csv").read_text() == (tmp_path / "file.csv").read_text()


def test_replay_imports_neither_torch_nor_scapy():
    imports = run_program("--pcap", DEMO, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "numpy" in imports
    assert "torch" not in imports
    assert "scapy" not in imports


def test_a_few_packets_on_a_pipe_that_stays_open_are_judged_at_once(tmp_path):
    alerts = tmp_path / "alerts"
    probes = [packet for packet in traffic.scan(ports=45) if packet.ip[15] == 66]
    later = [udp(5 + n, CLIENT, SERVER) for n in range(5)]
    capture = pcap(probes + later, traffic.RAW)
    assert len(capture) < 4096
    with piped("--alerts", alerts) as process:
        process.stdin.write(capture)
        wait_until(lambda: alerts.exists() and alerts.read_text(), "the alert", 60)
