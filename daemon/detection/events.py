"""What an incident has seen so far."""

from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

Address = IPv4Address | IPv6Address


class Conversation(NamedTuple):
    """One flow, the attacker first."""

    source: Address
    source_port: int
    target: Address
    target_port: int
    protocol: int
    icmp_type: int
    icmp_code: int
    interface: int
    tunnel: tuple[Address, ...] = ()  # the ends of the outermost


class Evidence(NamedTuple):
    """Times are steady. Packets and bytes are the attackers'. Top lists give packets."""

    start: int
    last: int
    voted: int
    flows: int
    accepted: int
    packets: int
    payload_bytes: int
    score: float
    example: Conversation
    attack: int
    sources: int
    targets: int
    ports: int
    top_sources: list[tuple[Address, int]]
    top_targets: list[tuple[Address, int]]
    top_ports: list[tuple[int, int]]
