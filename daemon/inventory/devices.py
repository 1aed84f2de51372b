"""Which device has which address.

A device is its MAC where the link shows one that is not a router's, and else its address. A MAC is
not a packet's sender's if the hop limit has been lowered; and it is a router's for good once it has
spoken for the outside. A conversation, DHCP, ARP or mDNS makes a device; a probe does not.
"""

from collections.abc import Mapping, Sequence
from ipaddress import ip_address
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Device
from cython.cimports.nidsd.daemon.inventory.peers import Peers
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.features.facts.networks import NetworkSet
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import ROUTED_BIT, Host, hash_host
from cython.cimports.nidsd.features.packets.hosts import address_in, host_from, text_of

from nidsd.daemon.inventory.records import DeviceName, Records
from nidsd.features.addresses import Address, Network, mac_text, parse_mac

MAX_DEVICES = 8192
MAX_ADDRESSES = 16  # of one device
MAX_ROUTERS = 256
# Devices and addresses that may be forged are taken at this rate, after a first burst.
NEW_PER_SECOND = cython.declare(cython.double, 2)
NEW_AT_ONCE = cython.declare(cython.double, 512)


@cython.final
@cython.cclass
class Devices:
    """The devices, by id and by address. `unsaved` and `gone` gather until they are cleared."""

    def __init__(self, peers: Peers, seed: int) -> None:
        self.peers, self.seed, self.home, self.room = peers, seed, NetworkSet([]), NEW_AT_ONCE
        self.room_at = 0
        self.by_id, self.by_address = dict[str, Any](), dict[int, Any]()
        self.found = Recent(2 * MAX_DEVICES)
        self.routers, self.labels = dict[int, int](), dict[str, str]()
        self.unsaved, self.gone = list[Any](), list[Any]()

    def configure(self, home: Sequence[Network], labels: Mapping[str, str]) -> None:
        """`labels` are by MAC or address."""
        self.home, self.labels = NetworkSet(home), dict(labels)
        for device in self.by_id.values():
            self.touch(device)

    def load(self, records: Records) -> None:
        """Of two claims to an address, the later stands."""
        self.routers.update({parse_mac(mac) or 0: seen for mac, seen in records.routers})
        for record in sorted(records.devices, key=lambda record: -record.last_seen)[:MAX_DEVICES]:
            device: Device = self.by_id.get(record.id)
            device = device or self.add(record.id, parse_mac(record.id) or 0, record.last_seen)
            device.restore(record)
            for order, address in enumerate(reversed(record.addresses)):
                host: Host = host_from(ip_address(address))
                if self.at(cython.address(host)) is None:
                    self.bind(device, cython.address(host), record.first_seen + order)

    def label_of(self, device: Device) -> str | None:
        ids = [device.id, *map(str, device.addresses)] if self.labels else []
        return next(filter(None, map(self.labels.get, ids)), None)

    def name(self, address: Address, mac: uint64_t) -> DeviceName | None:
        """`mac` is a flow's, which also tells who forges an address."""
        host: Host = host_from(address)
        is_home: cython.bint = self.home.covers(cython.address(host))
        mac = 0 if mac >> ROUTED_BIT or mac in self.routers else mac
        device: Device = self.by_id.get(mac_text(mac)) if mac else self.at(cython.address(host))
        if device is not None and (is_home or device.has_lease or address in device.addresses):
            return device.named(self.label_of(device))
        text = mac_text(mac) if mac and is_home else None
        label = self.labels.get(text or "") or self.labels.get(str(address))
        return DeviceName(text or str(address), label, None, text) if text or label else None

    def device_at(self, address: Address) -> Device:
        host: Host = host_from(address)
        return self.at(cython.address(host))

    def is_inside(self, address: Address) -> bool:
        """Also a public IPv6 address of a device that has a lease, or an address at home."""
        device: Device = self.device_at(address)
        if device is not None and device.has_lease:
            return True
        for one in [address] if device is None else device.addresses:
            host: Host = host_from(one)
            if self.home.covers(cython.address(host)):
                return True
        return False

    def at(self, host: cython.pointer[Host]) -> Device:
        key: uint64_t = hash_host(self.seed, host)
        device: Device = self.found.get(key)
        if device is None and (device := self.by_address.get(key)) is not None:
            self.found.put(key, device)
        return device

    def of_contact(
        self, contact: cython.pointer[Sighting], end: cython.int, now: int64_t
    ) -> Device:
        """None for a host outside, and for one that found no room."""
        host: cython.pointer[Host] = cython.address(contact.host[end])
        mac: uint64_t = 0 if contact.mac[end] >> ROUTED_BIT else contact.mac[end]
        is_home: cython.bint = self.home.covers(host)
        device: Device = self.at(host) if is_home or host.version == 6 else None
        if device is not None and ((mac == 0) | (mac == device.mac) or mac in self.routers):
            return device
        if not is_home:
            return self.of_outsider(contact, end, now)
        return self.claim(host, mac, contact.verified, now)

    def of_outsider(
        self, contact: cython.pointer[Sighting], end: cython.int, now: int64_t
    ) -> Device:
        """A device's public IPv6 addresses are seldom in `home_networks`."""
        mac: uint64_t = contact.mac[end] & ~(cython.cast(uint64_t, 1) << ROUTED_BIT)
        if mac in (0, self.last_router):
            return None
        host: cython.pointer[Host] = cython.address(contact.host[end])
        if host.version == 6 and mac == contact.mac[end] and mac not in self.routers:
            is_near: cython.bint = host.address.high == contact.host[1 - end].address.high
            if not end or is_near or contact.mac[0] >> ROUTED_BIT:
                return self.claim(host, mac, contact.verified, now)
        if end or contact.verified:
            self.add_router(mac, now)
        return None

    def claim(
        self, host: cython.pointer[Host], mac: uint64_t, is_real: cython.bint, now: int64_t
    ) -> Device:
        """The device of a MAC, or else of an address. It gets `host`, unless that is NULL."""
        self.room = min(
            self.room + max(now - self.room_at, 0) * NEW_PER_SECOND / SECOND, NEW_AT_ONCE
        )
        self.room_at = now
        if self.room < 1 and not is_real:
            self.refused += 1
            return None
        self.room -= not is_real
        mac = 0 if mac in self.routers else mac
        if not mac and not host:
            return None
        id = mac_text(mac) if mac else text_of(host)
        device: Device = self.by_id.get(id) or self.add(id, mac, now)
        if host:
            self.bind(device, host, now)
        return device

    def add(self, id: str, mac: int, now: int) -> Device:
        if len(self.by_id) >= MAX_DEVICES:
            # Those seen in the fewest hours go, so newcomers displace only newcomers.
            least_known = sorted(self.by_id.values(), key=_familiarity)[: MAX_DEVICES // 16]
            self.evicted += len(least_known)
            for device in least_known:
                self.remove(device)
        key: uint64_t = self.seed
        for letter in id.encode():
            key = scramble(key + letter)
        self.by_id[id] = Device(id, mac, key, now)
        return self.by_id[id]

    def remove(self, device: Device) -> None:
        for address in list(device.addresses):
            self.unbind(device, address)
        for peer in list(device.peers.values()):
            self.peers.remove(peer)
        del self.by_id[device.id]
        device.is_gone = True
        self.gone.append(device)

    def bind(self, device: Device, host: cython.pointer[Host], now: int64_t) -> cython.int:
        address, holder = address_in(host), self.at(host)
        if holder is not None:
            self.unbind(holder, address)
        if len(device.addresses) >= MAX_ADDRESSES:
            # Of the version that it has most of, so that IPv6's many never displace its IPv4.
            sixes = sum([one.version == 6 for one in device.addresses])
            crowded = 6 if 2 * sixes > MAX_ADDRESSES else 4
            self.unbind(device, next(filter(lambda one: one.version == crowded, device.addresses)))
        device.addresses[address], self.has_news = now, True
        self.by_address[hash_host(self.seed, host)] = device
        return self.touch(device)

    def unbind(self, device: Device, address: Address) -> None:
        host: Host = host_from(address)
        key: uint64_t = hash_host(self.seed, cython.address(host))
        del device.addresses[address], self.by_address[key]
        self.found.put(key, None)
        self.touch(device)

    def touch(self, device: Device) -> cython.int:
        if not device.is_unsaved:
            device.is_unsaved = True
            self.unsaved.append(device)
        return 0

    def add_router(self, mac: uint64_t, now: int64_t) -> cython.int:
        device: Device = self.by_id.get(mac_text(mac))
        if device is not None and device.has_lease:  # it is forging the outside's addresses
            return 0
        if device is not None:
            self.remove(device)
        self.routers.pop(mac, None)
        if len(self.routers) >= MAX_ROUTERS:
            del self.routers[next(iter(self.routers))]
        self.routers[mac], self.last_router = now, mac
        return 0


def _familiarity(device: Device) -> tuple[int, int, int]:
    return device.hours, min(device.contacts, 10), device.last_seen
