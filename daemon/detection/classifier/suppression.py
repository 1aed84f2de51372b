# cython: legacy_implicit_noexcept=True
"""The operator's suppression rules and a calibration's quiet channels, matched against each vote.

Matching votes, not alerts, means that an exempt source cannot hide others that attack the same
target.
"""

import math
from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.nidsd.daemon.detection.classifier.suppression import Exemption
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote
from cython.cimports.nidsd.features.flows.senders import is_forger
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets.networks import contains, network_of

from nidsd.daemon.config.rule_checks import class_among
from nidsd.daemon.config.rules import Rule
from nidsd.daemon.findings.classes import WITHOUT_A_MODEL
from nidsd.features.errors import UsageError
from nidsd.models.info import Family, QuietChannel

EVERY_PORT = ((0, 65535),)


def suppressed_by(rules: Sequence[Rule], families: Sequence[Family]) -> Any:
    """Votes have no names, so a rule that needs them is left to the policy."""
    numbers = [_family_number(rule.attack, families) for rule in rules]
    return Exemptions(
        [
            (rule.src, rule.dest, ports, rule.proto, number, None)
            for rule, number in zip(rules, numbers, strict=True)
            for ports in rule.port or EVERY_PORT
            if not rule.needs_names
        ]
    )


def quieted_by(channels: Sequence[QuietChannel], families: Sequence[Family]) -> Any:
    numbers = {family.name: number for number, family in enumerate(families)}
    return Exemptions(
        [
            (one.source, one.target, ports, None, numbers[one.family], one.up_to)
            for one in channels
            for ports in (EVERY_PORT if one.port is None else [(one.port, one.port)])
            if one.family in numbers
        ]
    )


def has_class(name: str | None, families: Sequence[Family]) -> bool:
    return name is None or name.casefold() in map(str.casefold, _numbers(families))


def _family_number(name: str | None, families: Sequence[Family]) -> int:
    if name is None:
        return -1
    unvoted = len(families)  # a number that no vote has
    numbers = dict.fromkeys(WITHOUT_A_MODEL, unvoted) | _numbers(families)
    try:
        return numbers.get(class_among(name, numbers), unvoted)
    except UsageError as error:
        raise UsageError(f"suppress {error}") from None


def _numbers(families: Sequence[Family]) -> dict[str, int]:
    """Of each family, by its name and by its classes'."""
    return {name: at for at, one in enumerate(families) for name in (one.name, *one.classes)}


@cython.final
@cython.cclass
class Exemptions:
    """Rules in a form that is matched without the GIL. A part that is None matches anything."""

    def __init__(self, rules: Sequence[tuple[Any, ...]]) -> None:
        self.block = Block((len(rules) + 1) * cython.sizeof(Exemption))
        self.rules = cython.cast(cython.pointer[Exemption], self.block.start)
        self.count = len(rules)
        for index, (source, target, (low, high), protocol, family, up_to) in enumerate(rules):
            protocol, up_to = -1 if protocol is None else protocol, up_to or math.inf
            self.rules[index] = Exemption(
                network_of(source), network_of(target), low, high, protocol, family, up_to
            )

    def covers(self, vote: cython.pointer[Vote], family: cython.int) -> cython.bint:
        index: cython.int
        for index in range(self.count):
            rule: cython.pointer[Exemption] = self.rules + index
            if (
                rule.family in (-1, family)
                and rule.low_port <= vote.server_port <= rule.high_port
                and rule.protocol in (-1, vote.protocol)
                and vote.facts.strength <= rule.up_to
                and contains(cython.address(rule.source), cython.address(vote.client))
                and not (rule.source.version and is_forger(vote.mac))
                and contains(cython.address(rule.target), cython.address(vote.server))
            ):
                return True
        return False
