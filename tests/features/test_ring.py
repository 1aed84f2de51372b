"""The ring of recent frames: what it gives back, and whom a flood displaces."""

import random
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidsd.features.meter import FlowMeter
from nidsd.features.packets.batches import Captured, Frames
from nidsd.features.ring.ring import PacketRing
from nidsd.features.ring.selection import HEAD, Selection, Side, frames_in
from nidsd.features.units import END_OF_TIME
from tests.running import feed
from tests.traffic import Sent, conversation, tcp, udp
from tests.wrappings import LINKS

SMALL = 1 << 20
QUIET, SERVER, OTHER = "10.0.0.1", "10.0.0.2", "10.0.0.3"
BETWEEN = Selection(Side([ip_address(QUIET)]), Side([ip_address(SERVER)]))


def ring_of(packets):
    meter = FlowMeter(lambda batch: None)
    meter.ring = PacketRing(size=SMALL)
    feed(meter, packets)
    return meter.ring


def kept(ring, selection=BETWEEN, room=SMALL):
    answer, left_out = ring.collect(selection, (0, END_OF_TIME), room, True)
    return [frame.data for frame in frames_in(answer)], left_out


def datagrams(sizes):
    pick = random.Random(1)
    return [
        udp(at / 1000, f"{QUIET}:5000", f"{SERVER}:6000", pick.randbytes(size))
        for at, size in enumerate(sizes)
    ]


@given(st.lists(st.integers(0, 5000), max_size=20))
def test_frames_of_any_size_come_back_whole_and_in_order(sizes):
    packets = datagrams(sizes)
    assert kept(ring_of(packets)) == ([one.ip for one in packets], 0)


def test_a_long_transfer_keeps_its_start_and_its_end():
    sent = datagrams(random.Random(1).choices(range(100, 9000), k=1000))
    packets, (found, _) = [one.ip for one in sent], kept(ring_of(sent))
    assert (found[:10], found[-5:]) == (packets[:10], packets[-5:])
    assert set(found) < set(packets)
    assert sum(map(len, found)) < SMALL / 4


def test_without_room_the_middle_is_left_out_and_counted():
    sent = datagrams([100] * 50)
    found = kept(ring_of(sent), room=10 * (HEAD.size + len(sent[0].ip)))
    assert found == ([one.ip for one in sent[:5] + sent[-5:]], 40)


def test_a_selection_takes_both_directions_of_its_ports_alone():
    web = conversation(0, f"{QUIET}:40000", f"{SERVER}:80")
    others = conversation(1, f"{QUIET}:80", f"{SERVER}:22") + conversation(2, f"{OTHER}:40000")
    found, _ = kept(ring_of(web + others), BETWEEN._replace(ports=[80]))
    assert [one for one in found if one[20:24] != b"\0\x50\0\x16"] == [one.ip for one in web]


@pytest.mark.parametrize("name", LINKS)
def test_a_frame_of_any_link_is_kept(name):
    link, wrap = LINKS[name]
    frame, frames = wrap(datagrams([30])[0].ip), Frames(2)
    meter = FlowMeter(lambda batch: None)
    meter.ring = PacketRing(size=SMALL)
    frames.fill([Captured(1, b"", 0, link, 7), Captured(2, frame, len(frame), link, 7)])
    meter.feed(frames)
    assert kept(meter.ring) == ([frame], 0)


SYN = tcp(0, f"{OTHER}:1024", f"{SERVER}:80", "S", 100).ip
FLOODS = {
    "from one host": lambda pick: SYN,
    "from the same host": lambda pick: SYN[:12] + ip_address(QUIET).packed + b"\1\1\1\1" + SYN[20:],
    "from forged sources": lambda pick: SYN[:12] + pick.randbytes(4) + SYN[16:],
    "between forged hosts": lambda pick: SYN[:12] + pick.randbytes(8) + SYN[20:],
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_of_many_times_the_ring_leaves_a_conversation(flood):
    """But for its first packets, which look like those of any forged source."""
    talk, pick = datagrams([200] * 40), random.Random(1)
    ring = ring_of(talk + [Sent(1 + n / 1e5, FLOODS[flood](pick)) for n in range(40_000)])
    first = 8 * ("forged" in flood)
    assert kept(ring)[0][first - 40 :] == [one.ip for one in talk[first:]]
