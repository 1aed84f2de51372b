"""A rule that labels the flows of a capture."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from nidsd.features import addresses, protocols
from nidsd.features.rows.identities import End, Identities

Mask = NDArray[np.bool_]


def _words(text: Any) -> Any:
    """`*` and an empty cell match anything, which is an empty list."""
    return [] if "*" in text.split() else text.split()


def _protocol(word: str) -> object:
    return protocols.NUMBERS.get(word.lower(), word)


def _yes_unless_said(text: str) -> str:
    return text or "yes"


Network = Annotated[addresses.Network, PlainValidator(addresses.parse_network)]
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
    family: str = ""  # of malware
    year: str = ""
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
            & within(flows, attacker, self.attacker)
            & _among(attacker.port, self.attacker_port)
            & within(flows, victim, self.victim)
            & _among(victim.port, self.victim_port)
        )


def _among(column: NDArray[np.uint64], allowed: list[int]) -> Mask:
    return np.isin(column, allowed) if allowed else np.ones(len(column), dtype=bool)


def within(flows: Identities, end: End, networks: list[addresses.Network]) -> Mask:
    inside = np.full(len(end.low), not networks)
    for network in networks:
        high, low = addresses.halves(network.network_address)
        high_mask, low_mask = addresses.halves(network.netmask)
        same = (end.high & high_mask == high) & (end.low & low_mask == low)
        inside |= same & (flows.version == network.version)
    return inside
