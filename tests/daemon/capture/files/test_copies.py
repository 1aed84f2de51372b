"""Captures that hold a packet once for each interface that it passed."""

import struct

import pytest

from tests import traffic
from tests.running import rows_of
from tests.traffic import SLL, SLL2, Sent, conversation, ethertype, in_order, pcap

HOST, OTHER_HOST, OUTGOING = 0, 3, 4
TALK = conversation(turns=(100, 200) * 10)
PACKETS = in_order(TALK, [Sent(TALK[3].at + 0.0005, TALK[3].ip)])  # with a retransmission
# An interface's index and the packet's type, at each place that it passes.
PATHS = {
    "routed": [(2, HOST), (3, OUTGOING)],
    "one-armed": [(2, HOST), (2, OUTGOING)],
    "bridge and router": [(70_000, HOST), (5, HOST), (3, OUTGOING)],
    "bridged and mirrored": [(5, OTHER_HOST), (4, OUTGOING), (2, OTHER_HOST)],
}


def cooked(link, path):
    def header(ip, index, kind):
        if link == SLL:
            return struct.pack("!HHH8x", kind, 1, 6) + ethertype(ip)
        return ethertype(ip) + struct.pack("!2xIHBB8x", index, 1, kind, 6)

    frames = [
        Sent(at + step / 1e5, header(ip, *place) + ip)
        for at, ip in PACKETS
        for step, place in enumerate(PATHS[path])
    ]
    return pcap(frames, link, bytes)


@pytest.mark.parametrize("path", PATHS)
def test_sll2_gives_each_packet_once_and_keeps_a_retransmission(flows, path):
    assert flows(cooked(SLL2, path)) == rows_of(PACKETS)


def test_sll_gives_a_routed_packet_once(nidsd, flows, save):
    assert flows(cooked(SLL, "routed")) == rows_of(PACKETS)
    assert "SLL" not in nidsd("--pcap", save(cooked(SLL, "routed"))).stderr


def test_copies_that_sll_cannot_tell_apart_are_named(nidsd, save):
    result = nidsd("--pcap", save(cooked(SLL, "bridge and router")))
    assert f"capture.pcap: {len(PACKETS) + 1} packets repeat at once" in result.stderr
    assert "-y LINUX_SLL2" in result.stderr


@pytest.mark.parametrize("names", [("lan", "wan"), ("", ""), ("eth0", "eth0")], ids=str)
def test_pcapng_interfaces_need_no_names_of_their_own(flows, names):
    blocks = [traffic.packet_block(packet, number) for packet in PACKETS for number in (0, 1)]
    capture = b"".join([traffic.section(), *map(traffic.interface, names), *blocks])
    assert flows(capture) == rows_of(PACKETS)


def test_a_retransmission_in_the_next_rotated_file_stays(flows, save):
    first, second = save(pcap(PACKETS[:4]), "first"), save(pcap(PACKETS[4:]), "second")
    assert flows(first, "--pcap", second) == rows_of(PACKETS)
