"""The decoder's shortcut gives what its steps give. A VLAN tag makes it take the steps."""

from hypothesis import given, settings
from hypothesis import strategies as st

from nidsd.features.meter import FlowMeter
from nidsd.features.needs import Needs
from nidsd.features.packets.batches import Captured, Frames
from tests.running import lycos_lines
from tests.traffic import ETHERNET, START, tcp, udp

TAG = b"\x81\x00\x00\x07"
PORTS = st.sampled_from([53, 67, 68, 80, 2152, 4789, 5353, 6081, 37008, 40000])
VERSIONS = [
    (b"\x08\x00", 54, ("10.0.0.1", "10.0.0.2")),
    (b"\x86\xdd", 74, ("[2001:db8::1]", "[2001:db8:1::2]")),
]
STARTS = [b"", b"\x16\x03\x01\x20\x00\x01", b"GET ", b"PUT ", b"HEAD", b"OPTI", b"DELE", b"CONN"]


@st.composite
def cut_frames(draw):
    """A frame with a byte of its headers changed, and how much of it was captured."""
    kind, headers, hosts = draw(st.sampled_from(VERSIONS))
    ends = [f"{host}:{draw(PORTS)}" for host in hosts]
    payload = draw(st.sampled_from(STARTS)) + draw(st.binary(max_size=40))
    make = draw(st.sampled_from([tcp, udp]))
    frame = bytearray(bytes(12) + kind + make(0, *ends, payload=payload).ip)
    frame[draw(st.integers(14, min(len(frame), headers) - 1))] ^= draw(st.integers(0, 255))
    return bytes(frame), draw(st.just(len(frame)) | st.integers(14, len(frame)))


def outcome(frames, tag):
    rows = []
    meter = FlowMeter(lambda batch: rows.append(lycos_lines(batch.rows)), max_flows=16)
    meter.subscribe(Needs.ROWS | Needs.SIGHTINGS)
    batch = Frames(len(frames))
    batch.fill(
        [
            Captured(START * 10**6, frame[:12] + tag + frame[12:kept], len(frame + tag), ETHERNET)
            for frame, kept in frames
        ]
    )
    meter.feed(batch)
    meter.finish()
    return b"".join(rows), meter.skips(), meter.decoder.names.counts()


@settings(max_examples=500)
@given(st.lists(cut_frames(), min_size=1, max_size=12))
def test_a_tag_changes_no_row_no_skip_and_no_name(frames):
    assert outcome(frames, b"") == outcome(frames, TAG)
