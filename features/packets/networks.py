"""IP networks in a form that compiled code matches without the GIL."""

from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.packets.batches import Host
from cython.cimports.nidsd.features.packets.networks import Network, contains

from nidsd.features import addresses


def network_of(network: object) -> Network:
    """Of an `addresses.Network`, or of None for every host."""
    given: Any = network
    result = cython.declare(Network)
    memset(cython.address(result), 0, cython.sizeof(Network))
    if given:
        result.version = given.version
        result.address.high, result.address.low = addresses.halves(given.network_address)
        result.mask.high, result.mask.low = addresses.halves(given.netmask)
    return result


@cython.final
@cython.cclass
class NetworkSet:
    """Some networks."""

    def __init__(self, networks: Sequence[addresses.Network]) -> None:
        self.block = Block((len(networks) + 1) * cython.sizeof(Network))
        self.items = cython.cast(cython.pointer[Network], self.block.start)
        self.count = len(networks)
        for index, network in enumerate(networks):
            self.items[index] = network_of(network)

    def covers(self, host: cython.pointer[Host]) -> cython.bint:
        index: cython.int
        for index in range(self.count):  # noqa: SIM110  (a generator needs the GIL)
            if contains(self.items + index, host):
                return True
        return False
