"""The file of an alert's packets: its name and its format."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from nidsd.daemon.state.schema import PACKETS_NAME
from nidsd.features.packets.batches import Captured
from nidsd.features.ring.selection import frames_in
from nidsd.features.units import SECOND

ID_PATTERN = "[0-9a-f]" * 12
SNAP_LENGTH = 262_144
PCAP_MAGIC, BYTE_ORDER = 0xA1B2C3D4, 0x1A2B3C4D
SECTION, INTERFACE, PACKET = 0x0A0D0D0A, 1, 6  # blocks of pcapng


def path_of(state: Path, id: str) -> Path:
    return state / PACKETS_NAME / f"{id}.pcap"


def encode(answer: bytes, most: int) -> bytes:
    """The ring's answer as a pcap, or as pcapng where that cannot hold its links or its times."""
    frames = list(frames_in(answer))
    links = list(dict.fromkeys(frame.link for frame in frames))
    is_plain = len(links) == 1 and max(frame.time for frame in frames) < SECOND << 32
    content = bytearray()
    for part in _pcap(frames) if is_plain else _pcapng(frames, links):
        if len(content) + len(part) > most:
            break
        content += part
    return bytes(content)


def _pcap(frames: Sequence[Captured]) -> Iterator[bytes]:
    yield struct.pack("<IHH8xII", PCAP_MAGIC, 2, 4, SNAP_LENGTH, frames[0].link)
    for time, data, length, *_ in frames:
        yield struct.pack("<4I", *divmod(time, SECOND), len(data), length) + data


def _pcapng(frames: Sequence[Captured], links: list[int]) -> Iterator[bytes]:
    yield _block(SECTION, struct.pack("<IHHq", BYTE_ORDER, 1, 0, -1))
    for link in links:
        yield _block(INTERFACE, struct.pack("<H2xI", link, SNAP_LENGTH))
    for time, data, length, link, _ in frames:
        head = struct.pack("<5I", links.index(link), *divmod(time, 1 << 32), len(data), length)
        yield _block(PACKET, head + data)


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size
