"""A rule that labels the flows of a capture."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from nidsd.features.rows.identities import End, Identities

Mask = NDArray[np.bool_]
PROTOCOLS = {"icmp": 1, "igmp": 2, "tcp": 6, "udp": 17, "icmpv6": 58, "sctp": 132}


def _words(text: Any) -> Any:
    """`*` and an empty cell match anything, which is an empty list."""
    return [] if "*" in text.split() else text.split()


def _protocol(word: str) -> object:
    return PROTOCOLS.get(word.lower(), word)


def _yes_unless_said(text: str) -> str:
    return text or "yes"


Network = Annotated[
    IPv4Network | IPv6Network, PlainValidator(lambda word: ip_network(word, strict=False))
]
Networks = Annotated[list[Network], BeforeValidator(_words)]
Ports = Annotated[list[Annotated[int, Field(ge=0, le=65535)]], BeforeValidator(_words)]
Protocol = Annotated[int, Field(ge=0, le=255), BeforeValidator(_protocol)]


class LabelRule(BaseModel):
    """One line of a labels.csv: a label, and the flows that get it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    file: str = Field(min_length=1)
    label: str = Field(min_length=1)
    origin: str = ""
    technique: str = ""
    proto: Annotated[list[Protocol], BeforeValidator(_words)] = []
    attacker: Networks = []
    attacker_port: Ports = []
    victim: Networks = []
    victim_port: Ports = []
    scored: Annotated[bool, BeforeValidator(_yes_unless_said)] = True

    def matches(self, flows: Identities) -> Mask:
        return self.matches_onward(flows) | self._matches(flows, flows.server, flows.client)

    def matches_onward(self, flows: Identities) -> Mask:
        """The flows in which the attacker is the client."""
        return self._matches(flows, flows.client, flows.server)

    def _matches(self, flows: Identities, attacker: End, victim: End) -> Mask:
        return (
            _among(flows.protocol, self.proto)
            & _within(flows, attacker, self.attacker)
            & _among(attacker.port, self.attacker_port)
            & _within(flows, victim, self.victim)
            & _among(victim.port, self.victim_port)
        )


def _among(column: NDArray[np.uint64], allowed: list[int]) -> Mask:
    return np.isin(column, allowed) if allowed else np.ones(len(column), dtype=bool)


def _within(flows: Identities, end: End, networks: list[IPv4Network | IPv6Network]) -> Mask:
    inside = np.full(len(end.low), not networks)
    for network in networks:
        high, low = divmod(int(network.network_address), 1 << 64)
        high_mask, low_mask = divmod(int(network.netmask), 1 << 64)
        same = (end.high & high_mask == high) & (end.low & low_mask == low)
        inside |= same & (flows.version == network.version)
    return inside
