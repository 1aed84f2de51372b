"""What each device talks to: totals by domain, or else by address, and by port."""

from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from itertools import islice
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Device, Peer
from cython.cimports.nidsd.daemon.inventory.peers import channel_of
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.native.primitives import UInt64Matrix, scramble
from cython.cimports.nidsd.features.packets.batches import Host, hash_host, same_host
from cython.cimports.nidsd.features.packets.hosts import host_from, text_of

from nidsd.daemon.inventory.records import PeerRecord

MAX_PEERS = 65_536
MAX_OF_A_DEVICE = 1024
MAX_COMPARED = 64  # peers of one server
MAX_FOUND = 16_384


@cython.final
@cython.cclass
class Peers:
    """The peers of all devices. `unsaved` and `gone` gather until their reader clears them."""

    def __init__(self, names: ServerNames) -> None:
        self.names, self.found = names, Recent(MAX_FOUND)
        self.by_server = dict[str, dict[Any, None]]()
        self.unsaved, self.gone = list[Any](), list[Any]()

    def load(self, records: Iterable[PeerRecord], devices: Mapping[str, Any]) -> None:
        for one in records:
            server: uint64_t = self.names.hash_of(one.server) if one.is_named else 0
            if one.server and not one.is_named:
                host: Host = host_from(ip_address(one.server))
                server = hash_host(self.names.seed, cython.address(host))
            if device := devices.get(one.device):
                key = key_of(server, one.protocol, one.port)
                peer = device.peers.get(key)
                (
                    peer or self.add(Peer(device, one.server, one.protocol, one.port, key, 0))
                ).restore(one)

    def of_contact(
        self,
        device: Device,
        contact: cython.pointer[Sighting],
        name: Name,
        end: cython.int,
        now: int64_t,
    ) -> Peer:
        """`end` is the device's, and `name` has a domain or is None. A new peer has no contacts."""
        host: cython.pointer[Host] = cython.address(contact.host[1])
        server: uint64_t = hash_host(self.names.seed, host) if name is None else name.domain_hash
        key: uint64_t = key_of(0 if end else server, contact.protocol, contact.port[1])
        channel: uint64_t = channel_of(self.names.seed, contact, end)
        peer: Peer = self.found.get(channel)
        if peer is not None and peer.key == key and peer.device is device and not peer.is_gone:
            return peer
        peer = device.peers.get(key)
        if peer is None:
            text = "" if end else text_of(host) if name is None else name.domain
            peer = self.add(Peer(device, text, contact.protocol, contact.port[1], key, now))
            peer.is_named = name is not None and not end
        self.found.put(channel, peer)
        return peer

    def use_of_server(self, peer: Peer) -> tuple[int, int]:
        """How many devices use this peer's server, and since when, in run time.

        Anyone can put a familiar name in a hello, so without a look-up the address must agree too.
        """
        devices, since = {peer.device}, peer.first_active
        one: Peer
        for one in islice(self.by_server.get(peer.server, [peer]), MAX_COMPARED):
            is_same: cython.bint = same_host(one.latest.host + 1, peer.latest.host + 1)
            if is_same or peer.was_looked_up or not peer.is_named:
                devices.add(one.device)
                since = min(since, one.first_active)
        return len(devices), since

    def touch(self, peer: Peer) -> cython.int:
        if not peer.is_unsaved:
            peer.is_unsaved = True
            self.unsaved.append(peer)
        return 0

    def add(self, peer: Peer) -> Peer:
        if len(peer.device.peers) >= MAX_OF_A_DEVICE:
            self.evict(list(peer.device.peers.values()))
        if self.count >= MAX_PEERS:
            self.evict([one for some in self.by_server.values() for one in some])
        peer.device.peers[peer.key] = peer
        self.by_server.setdefault(peer.server, {})[peer] = None
        self.count += 1
        return peer

    def evict(self, peers: list[Any]) -> None:
        """An eighth of them. Those of the fewest days go, so newcomers displace only newcomers."""
        standings = np.empty((3, len(peers)), dtype=np.uint64)
        view: UInt64Matrix = standings
        at: cython.Py_ssize_t
        peer: Peer
        for at, peer in enumerate(peers):
            view[0, at], view[1, at], view[2, at] = (
                peer.last_active,
                min(peer.contacts, 10),
                peer.days,
            )
        least_known = [peers[at] for at in np.lexsort(standings)[: len(peers) // 8].tolist()]
        self.evicted += len(least_known)
        self.gone += least_known
        for peer in least_known:
            self.remove(peer)

    def remove(self, peer: Peer) -> None:
        del peer.device.peers[peer.key], self.by_server[peer.server][peer]
        if not self.by_server[peer.server]:
            del self.by_server[peer.server]
        peer.is_gone = True
        self.count -= 1


@cython.cfunc
@cython.inline
def key_of(server: uint64_t, protocol: cython.int, port: cython.int) -> uint64_t:
    return scramble(server + (protocol << 16 | port))
