"""Adds each contact to its devices and their peers, and tells the listeners what stands out."""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.contacts import RUN
from cython.cimports.nidsd.daemon.inventory.device import CheckIns, Device, Peer
from cython.cimports.nidsd.daemon.inventory.devices import Devices
from cython.cimports.nidsd.daemon.inventory.peers import channel_of
from cython.cimports.nidsd.daemon.inventory.recent import prefetch_entry, prefetch_value
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.features.flows.sightings import Sighting, flow_key_of
from cython.cimports.nidsd.features.names.notes import CONTACT
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Host, hash_host

FIRST_LOOK = cython.declare(uint64_t, 16)  # contacts
LEAST_LARGE_UPLOAD = cython.declare(uint64_t, 10_000_000)  # in an hour
LARGE_UPLOAD_FACTOR = cython.declare(uint64_t, 10)


@cython.final
@cython.cclass
class Contacts:
    """The step from a contact to the tables."""

    def __init__(self, devices: Devices, servers: ServerNames, listeners: list[Any]) -> None:
        self.devices, self.peers = devices, devices.peers
        self.servers, self.listeners = servers, listeners

    def prefetch(
        self, sightings: cython.pointer[Sighting], count: cython.Py_ssize_t
    ) -> cython.void:
        """Call it before each run: for the devices and peers of the next, and the entries after."""
        at: cython.Py_ssize_t
        end: cython.int
        peer_size: cython.int = cython.sizeof(Peer) - cython.sizeof(CheckIns)  # those come last
        for at in range(RUN, min(3 * RUN, count)):
            one: cython.pointer[Sighting] = sightings + at
            if one.kind != CONTACT:
                continue
            if at >= 2 * RUN:
                self.orient(one)
            for end in range(1 + one.verified):
                host: uint64_t = hash_host(self.devices.seed, cython.address(one.host[end]))
                channel: uint64_t = channel_of(self.servers.seed, one, end)
                if at >= 2 * RUN:
                    prefetch_entry(self.devices.found, host)
                    prefetch_entry(self.peers.found, channel)
                else:
                    prefetch_value(self.devices.found, host, cython.sizeof(Device))
                    prefetch_value(self.peers.found, channel, peer_size)

    def orient(self, contact: cython.pointer[Sighting]) -> cython.void:
        if not contact.opened and self.seems_reversed(contact):
            reverse(contact)

    def take(self, contact: cython.pointer[Sighting], now: int64_t) -> None:
        self.orient(contact)
        if has_uneven_echoes(contact):
            flow, packets, sizes = (
                flow_key_of(contact),
                tuple(contact.packets),
                tuple(contact.bytes),
            )
            for listener in self.listeners:
                listener.on_uneven_echoes(flow, packets, sizes)
        is_heard: cython.bint = contact.packets[1] > 0
        if not is_heard and is_group(cython.address(contact.host[1])):
            return
        server: Device = self.devices.of_contact(contact, 1, now) if is_heard else None
        client: Device = self.devices.of_contact(contact, 0, now)
        if client is not None and not client.is_gone:
            is_inside: cython.bint = self.devices.home.covers(cython.address(contact.host[1]))
            self.add_contact(client, contact, 0, server is None and not is_inside, now)
        if server is not None and not server.is_gone:
            self.add_contact(server, contact, 1, client is None, now)

    def add_contact(
        self,
        device: Device,
        contact: cython.pointer[Sighting],
        end: cython.int,
        is_outside: cython.bint,
        now: int64_t,
    ) -> None:
        self.devices.began = self.devices.began or now
        device.see(now)
        device.contacts += 1
        device.sent += contact.bytes[end]
        device.received += contact.bytes[1 - end]
        self.devices.touch(device)
        if end and not contact.verified:  # without a handshake, it may not be the server at all
            return
        name: Name = None
        if not end:
            server: cython.pointer[Host] = cython.address(contact.host[1])
            name = self.servers.find(contact.hash, cython.address(contact.host[0]), server)
            name = name if name is not None and name.domain else None
            if name is not None:
                self.servers.note_use(server, name, now)
        peer: Peer = self.peers.of_contact(device, contact, name, end, now)
        peer.add(contact, end, now)
        peer.is_outside = is_outside
        self.peers.touch(peer)
        if peer.contacts == 1:
            device.new_today += 1
            self.devices.has_news = True
            for listener in self.listeners:
                listener.on_new_peer(peer)
        if peer.watched >= max(peer.next_look, FIRST_LOOK) and not end and not peer.is_told:
            peer.next_look = peer.watched + min(peer.watched // 4, 256)
            for listener in self.listeners:
                listener.on_repeated_contacts(peer)
        if is_outside:
            large: uint64_t = max(LARGE_UPLOAD_FACTOR * device.most_sent, LEAST_LARGE_UPLOAD)
            device.sent_this_hour += contact.bytes[end]
            if device.sent_this_hour - contact.bytes[end] <= large < device.sent_this_hour:
                for listener in self.listeners:
                    listener.on_large_upload(peer)

    def seems_reversed(self, contact: cython.pointer[Sighting]) -> cython.bint:
        """Of a flow whose start was not seen: the server may have been the first to speak."""
        if contact.port[0] >= contact.port[1]:
            return False
        if contact.port[0] < 1024 <= contact.port[1]:
            return True
        is_home: cython.bint = self.devices.home.covers(cython.address(contact.host[1]))
        is_far: cython.bint = not self.devices.home.covers(cython.address(contact.host[0]))
        is_tcp: cython.bint = contact.protocol == wire.IP_TCP
        return (is_home and is_far) or (is_tcp and contact.port[0] < 32768 <= contact.port[1])


@cython.cfunc
def reverse(contact: cython.pointer[Sighting]) -> cython.void:
    contact.host[0], contact.host[1] = contact.host[1], contact.host[0]
    contact.port[0], contact.port[1] = contact.port[1], contact.port[0]
    contact.mac[0], contact.mac[1] = contact.mac[1], contact.mac[0]
    contact.bytes[0], contact.bytes[1] = contact.bytes[1], contact.bytes[0]
    contact.packets[0], contact.packets[1] = contact.packets[1], contact.packets[0]


@cython.cfunc
def has_uneven_echoes(contact: cython.pointer[Sighting]) -> cython.bint:
    """A true reply is as long as its request. Errors and losses change the counts as well."""
    is_ping: cython.bint = (contact.protocol == wire.IP_ICMP and contact.icmp_type == 8) or (
        contact.protocol == wire.IP_ICMPV6 and contact.icmp_type == 128
    )
    if not is_ping or not 0 < contact.packets[0] <= contact.packets[1]:
        return False
    asked: uint64_t = cython.cast(uint64_t, contact.bytes[0]) * contact.packets[1]
    return asked != cython.cast(uint64_t, contact.bytes[1]) * contact.packets[0]


@cython.cfunc
def is_group(host: cython.pointer[Host]) -> cython.bint:
    if host.version == 6:
        return host.address.high >> 56 == 0xFF
    return host.address.low >> 28 >= 0xE or host.address.low & 0xFF == 0xFF
