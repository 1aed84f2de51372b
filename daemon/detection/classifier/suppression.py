# cython: legacy_implicit_noexcept=True
"""The operator's suppression rules, matched against each vote.

Matching votes, not alerts, means that a suppressed source cannot hide others that attack the
same victim.
"""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

import cython
from cython.cimports.nidsd.daemon.detection.classifier.suppression import Exemption, Network
from cython.cimports.nidsd.daemon.detection.classifier.votes import Vote
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets.batches import Host

from nidsd.daemon.config.schema import Suppress
from nidsd.features.addresses import halves
from nidsd.features.errors import UsageError
from nidsd.models.info import Family


@cython.cfunc
def network_of(network: IPv4Network | IPv6Network | None) -> Network:
    result = cython.declare(Network)
    result.version = network.version if network else 0
    result.address.high, result.address.low = halves(network.network_address) if network else (0, 0)
    result.mask.high, result.mask.low = halves(network.netmask) if network else (0, 0)
    return result


def family_number(name: str | None, families: Sequence[Family]) -> int:
    if name is None:
        return -1
    for number, family in enumerate(families):
        if name == family.name or name in family.classes:
            return number
    known = ", ".join([member for family in families for member in family.classes])
    raise UsageError(f"suppress: the model has no class {name!r}; its classes are {known}")


@cython.cfunc
@cython.nogil
def contains(network: cython.pointer[Network], host: cython.pointer[Host]) -> cython.bint:
    return not network.version or (
        network.version == host.version
        and host.address.high & network.mask.high == network.address.high
        and host.address.low & network.mask.low == network.address.low
    )


@cython.final
@cython.cclass
class Suppression:
    """The rules, in a form that is matched without the GIL."""

    def __init__(self, rules: Sequence[Suppress], families: Sequence[Family]) -> None:
        self.block = Block((len(rules) + 1) * cython.sizeof(Exemption))
        self.rules = cython.cast(cython.pointer[Exemption], self.block.start)
        self.count = len(rules)
        for index, rule in enumerate(rules):
            port = -1 if rule.port is None else rule.port
            family = family_number(rule.attack, families)
            self.rules[index] = Exemption(network_of(rule.src), network_of(rule.dest), port, family)

    def covers(self, vote: cython.pointer[Vote], family: cython.int) -> cython.bint:
        index: cython.int
        for index in range(self.count):
            rule: cython.pointer[Exemption] = self.rules + index
            if (
                rule.family in (-1, family)
                and rule.port in (-1, vote.server_port)
                and contains(cython.address(rule.source), cython.address(vote.client))
                and contains(cython.address(rule.target), cython.address(vote.server))
            ):
                return True
        return False
