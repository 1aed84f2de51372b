"""Adds each contact to its devices and their peers, and shows it to the listeners."""

from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.daemon.inventory.device import Device, Peer
from cython.cimports.nidsd.daemon.inventory.devices import Devices
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.senders import INSIDE, has
from cython.cimports.nidsd.features.flows.sightings import Sighting, reverse
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Host

from nidsd.daemon.inventory.listener import handlers

# Where a flow's start was not seen, a port below these is taken for the server's.
FIRST_UNPRIVILEGED_PORT = cython.declare(cython.int, 1024)
FIRST_EPHEMERAL_PORT = cython.declare(cython.int, 32_768)


@cython.final
@cython.cclass
class Contacts:
    """The step from a contact to the tables."""

    def __init__(self, devices: Devices, servers: ServerNames, listeners: list[Any]) -> None:
        self.devices, self.peers = devices, devices.peers
        self.servers, self.listeners = servers, listeners
        self.on_new_peer = handlers(listeners, "on_new_peer")
        self.triggers = list(filter(None, [listener.trigger() for listener in listeners]))
        trigger: Trigger
        for trigger in self.triggers:
            trigger.servers = servers

    def take(self, contact: cython.pointer[Sighting], now: int64_t) -> None:
        if not contact.opened and self.seems_reversed(contact):
            reverse(contact)
        trigger: Trigger
        for trigger in self.triggers:
            trigger.on_contact(contact)
        is_heard: cython.bint = contact.packets[1] > 0
        if not is_heard and is_group(cython.address(contact.host[1])):
            return
        server: Device = None
        if is_heard:
            server = self.devices.of_sender(contact.host + 1, contact.mac[1], contact.verified, now)
        client: Device = self.devices.of_sender(contact.host, contact.mac[0], contact.verified, now)
        if client is not None and not client.is_gone:
            self.add_contact(client, contact, 0, not has(contact.mac[1], INSIDE), now)
        if server is not None and not server.is_gone:
            self.add_contact(server, contact, 1, not has(contact.mac[0], INSIDE), now)

    def take_ending(self, one: cython.pointer[Sighting]) -> None:
        peer: Peer = self.peers.found.get(one.hash)
        trigger: Trigger
        if peer is not None and not peer.is_gone:
            for trigger in self.triggers:
                trigger.on_ending(peer, one.ending)

    def add_contact(
        self,
        device: Device,
        contact: cython.pointer[Sighting],
        end: cython.int,
        is_outside: cython.bint,
        now: int64_t,
    ) -> None:
        self.devices.began = self.devices.began or self.devices.run_time
        device.see(now, self.devices.run_time)
        device.contacts += 1
        device.sent += contact.bytes[end]
        device.received += contact.bytes[1 - end]
        self.devices.touch(device)
        if end and not contact.verified:  # without a handshake, it may not be the server at all
            return
        name: Name = None
        if not end:
            name = self.servers.believed(
                contact.hash, contact.host, contact.host + 1, True, is_outside
            )
        if self.history is not None:
            self.history.add(device, contact, end, name, now)
        name = name if name is not None and name.domain else None
        if name is not None and self.servers.was_looked_up:
            self.servers.note_use(contact.host + 1, name, self.devices.run_time)
        peer: Peer = self.peers.of_contact(device, contact, name, end, now)
        if not end:
            self.peers.found.put_for(self.servers.shares.find(device.key), contact.hash, peer, 0)
        peer.add(contact, end, now)
        peer.is_outside = is_outside
        peer.was_looked_up |= name is not None and self.servers.was_looked_up
        device.sent_since = device.sent_since if device.sent_this_hour else contact.start
        device.sent_this_hour += contact.bytes[end] * is_outside
        self.peers.touch(peer)
        if peer.contacts == 1:
            device.new_today += 1
            self.devices.has_news = True
            for handle in self.on_new_peer:
                handle(peer)
        trigger: Trigger
        for trigger in self.triggers:
            trigger.on_peer_contact(peer, contact, end)

    def seems_reversed(self, contact: cython.pointer[Sighting]) -> cython.bint:
        """Of a flow whose start was not seen: the server may have been the first to speak."""
        if contact.port[0] >= contact.port[1]:
            return False
        if contact.port[0] < FIRST_UNPRIVILEGED_PORT <= contact.port[1]:
            return True
        is_inbound: cython.bint = has(contact.mac[1], INSIDE) and not has(contact.mac[0], INSIDE)
        is_tcp: cython.bint = contact.protocol == wire.IP_TCP
        is_to_ephemeral: cython.bint = contact.port[0] < FIRST_EPHEMERAL_PORT <= contact.port[1]
        return is_inbound or (is_tcp and is_to_ephemeral)


@cython.cfunc
def is_group(host: cython.pointer[Host]) -> cython.bint:
    if host.version == 6:
        return host.address.high >> 56 == 0xFF
    return host.address.low >> 28 >= 0xE or host.address.low & 0xFF == 0xFF
