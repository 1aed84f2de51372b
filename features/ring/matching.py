# cython: legacy_implicit_noexcept=True
"""Tests the ring's records against a selection."""

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.features.packets.batches import Address, Tuple, is_arp
from cython.cimports.nidsd.features.ring.matching import (
    IF_BRIEF,
    MATCH,
    MAX_PORTS,
    MAX_RANGES,
    NO_MATCH,
    Range,
    Record,
)

from nidsd.features.addresses import halves, network_of
from nidsd.features.ring.selection import Selection


@cython.final
@cython.cclass
class Matcher:
    """A selection, compiled. Of a side that names too many hosts, it takes the first."""

    def __init__(self, selection: Selection) -> None:
        for number, side in enumerate((selection.sources, selection.targets)):
            others = [(one, IF_BRIEF if side.only_brief else MATCH) for one in side.networks]
            named = [(network_of(one), MATCH) for one in side.named[: MAX_RANGES - len(others)]]
            for at, (network, match) in enumerate(named + others):
                high, low = halves(network.network_address)
                high_mask, low_mask = halves(network.netmask)
                self.ranges[number][at] = Range(
                    Address(high, low), Address(high_mask, low_mask), network.version, match
                )
                self.counts[number] += 1
        for port in selection.ports if len(selection.ports) <= MAX_PORTS else ():
            self.ports[self.port_count] = port
            self.port_count += 1
        self.mac = selection.mac
        self.version, self.protocol = selection.claims or (0, 0)

    def match(self, record: cython.pointer[Record], receiver_mac: uint64_t) -> cython.int:
        ends: cython.pointer[Tuple] = cython.address(record.tuple)
        if self.version:
            is_kind: cython.bint = ends.version == self.version and ends.protocol == self.protocol
            is_own: cython.bint = self.mac in (record.mac, receiver_mac)
            return MATCH if record.is_claim and is_kind and is_own else NO_MATCH
        if self.mac and record.mac != self.mac:
            return self.match_from(ends, 1)
        return max(self.match_from(ends, 0), self.match_from(ends, 1))

    def match_from(self, ends: cython.pointer[Tuple], source: cython.int) -> cython.int:
        is_portless: cython.bint = is_arp(ends) or not (ends.port[0] or ends.port[1])
        has_port: cython.bint = is_portless or not self.port_count
        at: cython.int
        for at in range(self.port_count):
            has_port |= ends.port[1 - source] == self.ports[at]
        if not has_port:
            return NO_MATCH
        return min(self.match_side(0, ends, source), self.match_side(1, ends, 1 - source))

    def match_side(
        self, side: cython.int, ends: cython.pointer[Tuple], end: cython.int
    ) -> cython.int:
        at: cython.int
        for at in range(self.counts[side]):
            one: cython.pointer[Range] = cython.address(self.ranges[side][at])
            if (
                ends.address[end].low & one.mask.low == one.first.low
                and ends.address[end].high & one.mask.high == one.first.high
                and ends.version == one.version
            ):
                return one.match
        return NO_MATCH
