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
from cython.cimports.nidsd.features.facts.networks import contains, network_of
from cython.cimports.nidsd.features.native.memory import Block

from nidsd.daemon.config.schema import Suppress
from nidsd.daemon.detection.attack_classes import BEHAVIOURS
from nidsd.features.errors import UsageError
from nidsd.models.info import Family, QuietChannel


def suppressed_by(rules: Sequence[Suppress], families: Sequence[Family]) -> Any:
    numbers = [_family_number(rule.attack, families) for rule in rules]
    pairs = zip(rules, numbers, strict=True)
    return Exemptions([(rule.src, rule.dest, rule.port, number, None) for rule, number in pairs])


def quieted_by(channels: Sequence[QuietChannel], families: Sequence[Family]) -> Any:
    numbers = {family.name: number for number, family in enumerate(families)}
    known = [one for one in channels if one.family in numbers]
    return Exemptions([(c.source, c.target, c.port, numbers[c.family], c.up_to) for c in known])


def _family_number(name: str | None, families: Sequence[Family]) -> int:
    if name is None:
        return -1
    for number, family in enumerate(families):
        if name == family.name or name in family.classes:
            return number
    if name in BEHAVIOURS:
        return len(families)  # which no vote has
    known = ", ".join([*[one for family in families for one in family.classes], *BEHAVIOURS])
    raise UsageError(f"suppress: there is no class {name!r}; the classes are {known}")


@cython.final
@cython.cclass
class Exemptions:
    """Rules in a form that is matched without the GIL. A part that is None matches anything."""

    def __init__(self, rules: Sequence[tuple[Any, ...]]) -> None:
        self.block = Block((len(rules) + 1) * cython.sizeof(Exemption))
        self.rules = cython.cast(cython.pointer[Exemption], self.block.start)
        self.count = len(rules)
        for index, (source, target, port, family, up_to) in enumerate(rules):
            port, up_to = -1 if port is None else port, up_to or math.inf
            self.rules[index] = Exemption(
                network_of(source), network_of(target), port, family, up_to
            )

    def covers(self, vote: cython.pointer[Vote], family: cython.int) -> cython.bint:
        index: cython.int
        for index in range(self.count):
            rule: cython.pointer[Exemption] = self.rules + index
            if (
                rule.family in (-1, family)
                and rule.port in (-1, vote.server_port)
                and vote.facts.strength <= rule.up_to
                and contains(cython.address(rule.source), cython.address(vote.client))
                and contains(cython.address(rule.target), cython.address(vote.server))
            ):
                return True
        return False
