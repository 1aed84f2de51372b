"""What is asked of the ring, and the form of its answer."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nidsd.features.addresses import Address, Network
from nidsd.features.packets.batches import Captured

WHOLE = 65_535 + 64  # bytes kept of a frame: the largest IP packet, and its link's header
HEAD = struct.Struct("=qIII")  # of each frame in an answer: time, captured, length and link


class Side(NamedTuple):
    """The sources, or the targets."""

    named: Sequence[Address] = ()
    networks: Sequence[Network] = ()  # where the others are
    only_brief: bool = True  # of those others, whoever holds a conversation is left out


class Selection(NamedTuple):
    """The packets between two sides, in both directions; or a MAC address's claims."""

    sources: Side = Side()
    targets: Side = Side()
    ports: Sequence[int] = ()  # the targets', or any. Packets without ports always pass.
    mac: int = 0  # the sources', or any
    claims: tuple[int, int] | None = None  # an IP version and a protocol, in place of the sides


def frames_in(answer: bytes) -> Iterator[Captured]:
    at = 0
    while at < len(answer):
        time, captured, length, link = HEAD.unpack_from(answer, at)
        at += HEAD.size + captured
        yield Captured(time, answer[at - captured : at], length, link)
