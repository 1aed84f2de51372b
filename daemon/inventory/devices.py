"""The devices at home, as link.py has identified them: each is a MAC, or else an address.

A conversation, DHCP, ARP or mDNS makes a device; a probe does not.
"""

from collections.abc import Mapping
from ipaddress import IPv6Address, ip_address
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Device
from cython.cimports.nidsd.daemon.inventory.peers import Peers, worth_of
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import Eviction, Shares
from cython.cimports.nidsd.features.flows import senders
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets.batches import Host, hash_host
from cython.cimports.nidsd.features.packets.hosts import address_in, host_from, text_of

from nidsd.daemon.inventory.records import DeviceName, Records
from nidsd.daemon.inventory.stations import MAX_ADDRESSES as MAX_ADDRESSES
from nidsd.daemon.inventory.stations import MAX_ALL_ADDRESSES
from nidsd.daemon.inventory.vendors import LOCAL_BIT
from nidsd.features.addresses import Address, mac_text, parse_mac

MAX_DEVICES = 8192  # in 23 MB, with all their addresses
DEVICE_BYTES = cython.declare(cython.int, 2000)  # at most, with its name and its dictionaries
ADDRESS_BYTES = cython.declare(cython.int, 260)
# Devices and addresses that may be forged are taken at this rate, after a first burst.
NEW_PER_SECOND = cython.declare(cython.double, 2)
NEW_AT_ONCE = cython.declare(cython.double, 512)


@cython.final
@cython.cclass
class Devices:
    """The devices, by id and by address. `unsaved` and `gone` gather until they are cleared."""

    def __init__(self, peers: Peers, seed: int) -> None:
        self.peers, self.seed, self.room, self.room_at = peers, seed, NEW_AT_ONCE, 0
        self.by_id, self.by_address = dict[str, Any](), dict[int, Any]()
        self.found, self.labels = Recent(2 * MAX_DEVICES), dict[str, str]()
        self.unsaved, self.gone = list[Any](), list[Any]()
        self.arrived = list[Any]()

    def configure(self, labels: Mapping[str, str]) -> None:
        """They are by MAC or address."""
        self.labels = dict(labels)
        for device in self.by_id.values():
            self.touch(device)

    def load(self, records: Records) -> None:
        """Of two claims to an address, the later stands."""
        for record in sorted(records.devices, key=lambda record: -record.last_active)[:MAX_DEVICES]:
            device: Device = self.by_id.get(record.id)
            if device is None:
                mac: uint64_t = parse_mac(record.id) or 0
                host: Host = host_from(ip_address(0 if mac else record.id))
                device = self.add(record.id, mac, cython.address(host), record.last_seen)
            device.restore(record)
            for order, address in enumerate(reversed(record.addresses)):
                host = host_from(ip_address(address))
                if self.at(cython.address(host)) is None:
                    self.bind(device, cython.address(host), record.first_seen + order)

    def label_of(self, device: Device) -> str | None:
        ids = [device.id, *map(str, device.addresses)] if self.labels else []
        return next(filter(None, map(self.labels.get, ids)), None)

    def source_name(self, address: Address, sender: uint64_t) -> DeviceName | None:
        """A host that has only probed is no device yet, but may have a MAC or a label."""
        mac: uint64_t = senders.device_of(sender)
        id = mac_text(mac) if mac else str(address)
        is_its_address = is_own_address(sender)
        device: Device = self.sender_device(address, sender)
        label = (
            self.label_of(device) if device is not None else self.labels.get(id) if mac else None
        )
        label = label or (self.labels.get(str(address)) if is_its_address else None)
        if device is not None:
            return device.named(label)
        return DeviceName(id, label, None, id if mac else None) if mac or label else None

    def target_name(self, address: Address) -> DeviceName | None:
        host: Host = host_from(address)
        device: Device = self.at(cython.address(host))
        return (
            self.source_name(address, 0) if device is None else device.named(self.label_of(device))
        )

    def sender_device(self, address: Address, sender: uint64_t) -> Device:
        host: Host = host_from(address)
        return self.known_sender(cython.address(host), sender)

    def known_sender(self, host: cython.pointer[Host], sender: uint64_t) -> Device:
        mac: uint64_t = senders.device_of(sender)
        has_id: cython.bint = mac != 0 or is_own_address(sender)
        return self.by_id.get(mac_text(mac) if mac else text_of(host)) if has_id else None

    def at(self, host: cython.pointer[Host]) -> Device:
        key: uint64_t = hash_host(self.seed, host)
        device: Device = self.found.get(key)
        if device is None and (device := self.by_address.get(key)) is not None:
            self.found.put(key, device)
        return device

    def of_sender(
        self, host: cython.pointer[Host], sender: uint64_t, is_real: cython.bint, now: int64_t
    ) -> Device:
        """None for a host outside, and for one that found no room. `host` may be NULL."""
        mac: uint64_t = senders.device_of(sender)
        is_owner: cython.bint = senders.has(sender, senders.OWNER)
        device: Device = self.at(host) if is_owner else None
        if (device is not None and device.mac == mac) or not (mac or is_owner):
            return device
        id = mac_text(mac) if mac else text_of(host)
        if (device := self.by_id.get(id)) is None:
            earned: cython.double = max(now - self.room_at, 0) * NEW_PER_SECOND / SECOND
            self.room, self.room_at = min(self.room + earned, NEW_AT_ONCE), now
            if self.room < 1 and not is_real:
                self.refused += 1
                return None
            self.room -= not is_real
            device = self.add(id, mac, host, now)
            device.last_active = self.run_time
        if is_owner:
            if device.is_new and not device.addresses:
                self.arrived.append((device, sender))
            self.bind(device, host, now)
        return device

    def take_over(self, device: Device, former: Device) -> None:
        """A phone keeps its habits under a new random MAC. Labels and mutes stay with the old."""
        is_random = device.mac & former.mac & LOCAL_BIT
        is_alike = device is not former and device.name and device.name == former.name
        if is_random and is_alike and former.last_seen <= device.first_seen:
            device.restore(former.record(None))
            self.peers.hand_over(former, device)
            self.displace(former)

    def add(self, id: str, mac: uint64_t, host: cython.pointer[Host], now: int64_t) -> Device:
        """Its key is its origin, by which it has its share of the tables."""
        if len(self.by_id) >= MAX_DEVICES:
            self.evict(None)
        shares: Shares = self.peers.names.shares
        device: Device = Device(id, mac, shares.origin_of(mac, host), now)
        shares.claim(device.key, now)
        self.by_id[id] = device
        return device

    def evict(self, spared: Device | None) -> None:
        """An eighth of them. Of a share, those seen in the fewest hours go."""
        eviction: Eviction = Eviction(len(self.by_id))
        device: Device
        for device in self.by_id.values():
            if device is not spared:
                share: cython.int = self.peers.names.shares.find(device.key)
                size: cython.int = DEVICE_BYTES + ADDRESS_BYTES * len(device.addresses)
                worth: uint64_t = worth_of(device.hours, device.contacts, device.last_active)
                eviction.add(device, share, size, worth)
        for device in eviction.choose(eviction.total // 8):
            self.displace(device)
            self.evicted += 1

    def displace(self, device: Device) -> None:
        """The state prunes by itself whatever `gone` has no room for."""
        self.remove(device)
        del self.gone[MAX_DEVICES * 2 :]
        if len(self.unsaved) > MAX_DEVICES * 5 // 4:
            self.unsaved = [one for one in self.unsaved if not one.is_gone]

    def remove(self, device: Device) -> None:
        for address in device.addresses:
            release(self, address)
        device.addresses.clear()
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
            sixes = [one for one in device.addresses if type(one) is IPv6Address]
            fours = [one for one in device.addresses if type(one) is not IPv6Address]
            self.unbind(device, (sixes if len(sixes) > len(fours) else fours)[0])
        if len(self.by_address) >= MAX_ALL_ADDRESSES:
            self.evict(device)
        device.addresses[address], self.has_news = now, True
        self.by_address[hash_host(self.seed, host)] = device
        return self.touch(device)

    def unbind(self, device: Device, address: Address) -> None:
        del device.addresses[address]
        release(self, address)
        self.touch(device)

    def touch(self, device: Device) -> cython.int:
        if not device.is_unsaved:
            device.is_unsaved = True
            self.unsaved.append(device)
        return 0


@cython.cfunc
def release(self: Devices, address: Address) -> None:
    host: Host = host_from(address)
    key: uint64_t = hash_host(self.seed, cython.address(host))
    del self.by_address[key]
    self.found.put(key, None)


@cython.cfunc
def is_own_address(sender: uint64_t) -> cython.bint:
    if senders.has(sender, senders.OWNER):
        return True
    return not (senders.device_of(sender) or senders.has(sender, senders.IMPOSTOR))
