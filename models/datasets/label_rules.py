"""A rule that labels the flows of a capture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core.core_schema import bool_schema, int_schema, list_schema, str_schema

from nidsd.features import addresses, protocols
from nidsd.features.rows.identities import End, Identities
from nidsd.models.validation import Validated, checked, parsed_by, prepared_by

Mask = NDArray[np.bool_]


def _words(text: Any) -> Any:
    """`*` and an empty cell match anything, which is an empty list."""
    return [] if "*" in text.split() else text.split()


def _protocol(word: str) -> object:
    return protocols.NUMBERS.get(word.lower(), word)


def _yes_unless_said(text: str) -> str:
    return text or "yes"


NETWORKS = prepared_by(_words, list_schema(parsed_by(addresses.parse_network)))
PORTS = prepared_by(_words, list_schema(int_schema(ge=0, le=65535)))
PROTOCOLS = prepared_by(_words, list_schema(prepared_by(_protocol, int_schema(ge=0, le=255))))


@dataclass(frozen=True, kw_only=True)
class LabelRule(Validated):
    """One line of a labels.csv: a label, and the flows that get it."""

    UNKNOWN_KEYS = "ignore"

    file: str = checked(str_schema(min_length=1))
    label: str = checked(str_schema(min_length=1))
    origin: str = checked(str_schema(), "")
    technique: str = checked(str_schema(), "")
    proto: list[int] = checked(PROTOCOLS, [])
    attacker: list[addresses.Network] = checked(NETWORKS, [])
    attacker_port: list[int] = checked(PORTS, [])
    victim: list[addresses.Network] = checked(NETWORKS, [])
    victim_port: list[int] = checked(PORTS, [])
    scored: bool = checked(prepared_by(_yes_unless_said, bool_schema()), True)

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
