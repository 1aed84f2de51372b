"""The MACs of the link and the addresses that are bound to each. link.py decides; this keeps.

What is only claimed never displaces what is proven, and a MAC's addresses displace only its own.
"""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import NOBODY, SHARES, Eviction
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import Host, hash_host

# A station takes up to 1,300 bytes, with its dictionary, and a binding 200: 17 MB in all.
MAX_STATIONS = 8192
SENIORS = cython.declare(cython.int, 1024)  # the first stations, which no newcomer displaces
RETIREMENT = cython.declare(int64_t, 7 * 86_400 * cython.cast(int64_t, SECOND))  # of a silent one
MAX_ADDRESSES = 16  # of one; a laptop has a few IPv6 addresses for each day of the last week
MAX_ALL_ADDRESSES = 24_576
MAX_FAR_ADDRESSES = 8192  # besides those
# MACs that may be made up are taken at this rate, after a first burst.
NEW_PER_SECOND = cython.declare(cython.double, 2)
NEW_AT_ONCE = cython.declare(cython.double, 512)
STALE = cython.declare(int64_t, 600 * SECOND)  # after which a claim may make room for another


@cython.final
@cython.no_gc_clear
@cython.cclass
class Station:
    """A MAC, and what has been proven of it."""

    def __init__(self, mac: int) -> None:
        self.mac, self.bindings = mac, dict[int, Any]()


@cython.final
@cython.cclass
class Binding:
    """An address, and the station that it belongs to."""


@cython.final
@cython.cclass
class Stations:
    """Both tables. Times are steady."""

    def __init__(self, seed: int) -> None:
        self.seed, self.far, self.found = seed, Station(0), Recent(4 * MAX_STATIONS)
        self.by_mac, self.by_address = dict[int, Any](), dict[int, Any]()
        self.room, self.room_at = NEW_AT_ONCE, 0

    def find(self, mac: uint64_t) -> Station:
        key: uint64_t = scramble(~self.seed + mac)
        station: Station = self.found.get(key)
        if station is None and (station := self.by_mac.get(mac)) is not None:
            self.found.put(key, station)
        return station

    def find_or_add(self, mac: uint64_t, is_proven: cython.bint, now: int64_t) -> Station:
        """None if there have been too many new ones lately."""
        station: Station = self.find(mac)
        if station is not None:
            return station
        earned: cython.double = max(now - self.room_at, 0) * NEW_PER_SECOND / SECOND
        self.room, self.room_at = min(self.room + earned, NEW_AT_ONCE), now
        if self.room < 1 and not is_proven:
            self.refused += 1
            return None
        self.room -= not is_proven
        if len(self.by_mac) >= MAX_STATIONS:
            self.evict(None, now)
        station = self.by_mac[mac] = Station(mac)
        station.heard = now
        return station

    def binding_of(self, host: cython.pointer[Host]) -> Binding:
        key: uint64_t = hash_host(self.seed, host)
        binding: Binding = self.found.get(key)
        if binding is None and (binding := self.by_address.get(key)) is not None:
            self.found.put(key, binding)
        return binding

    def bind(
        self,
        owner: Station,
        host: cython.pointer[Host],
        via: uint64_t,
        is_proven: cython.bint,
        now: int64_t,
    ) -> Binding | None:
        """It takes the address from any other. None if the owner has no room for a mere claim."""
        binding: Binding = self.binding_of(host)
        if binding is not None and binding.owner is owner:
            binding.via, binding.heard = via, now
            binding.is_proven |= is_proven
            return binding
        if owner is self.far and len(owner.bindings) >= MAX_FAR_ADDRESSES:
            self.evict_far()
        elif owner is not self.far and len(owner.bindings) >= MAX_ADDRESSES:
            least: Binding = least_worth_of(owner)
            if not is_proven and now - least.heard < STALE:
                return None
            self.unbind(least)
        if len(self.by_address) - len(self.far.bindings) >= MAX_ALL_ADDRESSES:
            self.evict(owner, now)
        if binding is not None and binding.key in self.by_address:
            self.unbind(binding)
        binding = Binding.__new__(Binding)
        binding.owner, binding.host, binding.key = owner, host[0], hash_host(self.seed, host)
        binding.via, binding.heard, binding.is_proven = via, now, is_proven
        owner.bindings[binding.key] = self.by_address[binding.key] = binding
        return binding

    def evict(self, spared: Station | None, now: int64_t) -> None:
        """An eighth of them: the longest unheard, and what is only claimed first."""
        eviction: Eviction = Eviction(len(self.by_mac))
        seniors: cython.int = 0
        station: Station
        for station in self.by_mac.values():
            is_proven: cython.bint = station.is_router or station.is_host
            is_active: cython.bint = not station.heard or now - station.heard < RETIREMENT
            is_senior: cython.bint = is_proven and is_active and seniors < SENIORS
            seniors += is_senior
            rank: uint64_t = is_proven + is_senior
            if station is not spared:
                worth: uint64_t = rank << 62 | station.heard
                eviction.add(station, NOBODY, 1 + len(station.bindings), worth)
        for station in eviction.choose(eviction.total // 8):
            for binding in list(station.bindings.values()):
                self.unbind(binding)
            del self.by_mac[station.mac]
            self.found.put(scramble(~self.seed + station.mac), None)
            self.evicted += 1

    def evict_far(self) -> None:
        """The oldest addresses behind the MACs that forward for the most."""
        eviction: Eviction = Eviction(len(self.far.bindings))
        binding: Binding
        for binding in self.far.bindings.values():
            eviction.add(binding, scramble(self.seed + binding.via) % SHARES, 1, 0)
        for binding in eviction.choose(eviction.total // 16):
            self.unbind(binding)
            self.evicted += 1

    def unbind(self, binding: Binding) -> None:
        del binding.owner.bindings[binding.key], self.by_address[binding.key]
        self.found.put(binding.key, None)


@cython.cfunc
def least_worth_of(owner: Station) -> Binding:
    """The longest unheard, and a claim before a proof. IPv6's many never displace its lease."""
    least: Binding = next(iter(owner.bindings.values()))
    one: Binding
    for one in owner.bindings.values():
        worth: cython.int = one.is_proven + one.is_leased
        least_worth: cython.int = least.is_proven + least.is_leased
        if worth < least_worth or (worth == least_worth and one.heard < least.heard):
            least = one
    return least
