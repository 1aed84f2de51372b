"""What each device talks to: totals by domain, or else by address, and by port."""

from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from itertools import islice
from typing import Any, NamedTuple

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Device, Peer
from cython.cimports.nidsd.daemon.inventory.peers import channel_of, worth_of
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.server_names import Name, ServerNames
from cython.cimports.nidsd.daemon.inventory.shares import Eviction
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.native.primitives import scramble
from cython.cimports.nidsd.features.packets.batches import Host, hash_host, same_host
from cython.cimports.nidsd.features.packets.hosts import host_from, text_of

from nidsd.daemon.inventory.records import PeerRecord

MAX_BYTES = 49_000_000  # of all peers: 32,000, or fewer with long names
MAX_PEERS = 65_536  # of a state, which is loaded whole even if it takes more
PEER_BYTES = cython.declare(cython.int, 1540)  # with its profile, and in the dictionaries
USUAL_SERVER = cython.declare(cython.int, 40)  # letters, which those bytes include
MAX_OF_A_DEVICE = 1024
MOST_IN_A_TUPLE = cython.declare(cython.int, 8)  # peers of one server; a dictionary is larger
MAX_COMPARED = 64  # peers of one server
MAX_FOUND = 32_768
MAX_REMOVED = cython.declare(cython.int, 4096)  # that `found` and `unsaved` may keep alive
MAX_GONE = cython.declare(cython.int, 32_768)  # the state prunes any further ones by itself


class Gone(NamedTuple):
    """What names a peer that is to be deleted from the state."""

    device: Any
    server: str
    protocol: int
    port: int


@cython.final
@cython.cclass
class Peers:
    """The peers of all devices. `unsaved` and `gone` gather until their reader clears them."""

    def __init__(self, names: ServerNames) -> None:
        self.names, self.found = names, Recent(MAX_FOUND)
        self.by_server = dict[str, Any]()
        self.unsaved, self.gone = list[Any](), list[Gone]()
        self.count = self.size = self.removed = 0
        self.room = MAX_BYTES

    def load(self, records: Iterable[PeerRecord], devices: Mapping[str, Any]) -> None:
        self.room = max(self.room, MAX_PEERS * (PEER_BYTES + USUAL_SERVER))
        for one in records:
            server: uint64_t = self.names.hash_of(one.server) if one.is_named else 0
            if one.server and not one.is_named:
                host: Host = host_from(ip_address(one.server))
                server = hash_host(self.names.seed, cython.address(host))
            if device := devices.get(one.device):
                key = key_of(server, one.protocol, one.port)
                peer: Peer = device.peers.get(key) or self.add(
                    Peer(device, one.server, one.protocol, one.port, key, 0)
                )
                peer.restore(one)
        self.room = max(self.size, MAX_BYTES)

    def hand_over(self, former: Device, device: Device) -> None:
        """The device's own are few, so it takes the other's dictionary."""
        own, device.peers, former.peers = device.peers, former.peers, dict[int, Any]()
        peer: Peer
        for peer in device.peers.values():
            peer.device = device
            self.touch(peer)
        for peer in own.values():
            if (older := device.peers.get(peer.key)) is not None:
                peer.restore(older.record())
                self.remove(older)
            device.peers[peer.key] = peer
            self.touch(peer)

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
            self.names.shares.claim(device.key, now)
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
        if self.size + size_of(peer) > self.room:
            self.evict([one for some in self.by_server.values() for one in some])
        peer.device.peers[peer.key] = peer
        others = self.by_server.get(peer.server, ())
        if len(others) < MOST_IN_A_TUPLE:
            self.by_server[peer.server] = (*others, peer)
        elif isinstance(others, tuple):
            self.by_server[peer.server] = dict.fromkeys([*others, peer])
        else:
            others[peer] = None
        self.count += 1
        self.size += size_of(peer)
        return peer

    def evict(self, peers: list[Any]) -> None:
        """An eighth of them. While many are of one day only, newcomers displace only newcomers."""
        eviction: Eviction = Eviction(len(peers))
        size: uint64_t = 0
        newcomers: uint64_t = 0
        peer: Peer
        for peer in peers:
            size += size_of(peer)
            newcomers += size_of(peer) * (peer.days == 1)
        for peer in peers:
            if peer.days == 1 or 4 * newcomers < size:
                share: cython.int = self.names.shares.find(peer.device.key)
                worth: uint64_t = worth_of(peer.days, peer.contacts, peer.last_active)
                eviction.add(peer, share, size_of(peer), worth)
        for peer in eviction.choose(size // 8):
            if len(self.gone) < MAX_GONE:
                self.gone.append(Gone(peer.device, peer.server, peer.protocol, peer.port))
            self.remove(peer)
            self.evicted += 1

    def remove(self, peer: Peer) -> None:
        others = self.by_server[peer.server]
        if len(others) == 1:
            del self.by_server[peer.server]
        elif isinstance(others, tuple) or has_halved(others):
            rest = [one for one in others if one is not peer]
            is_small: cython.bint = len(rest) < MOST_IN_A_TUPLE
            self.by_server[peer.server] = tuple(rest) if is_small else dict.fromkeys(rest)
        else:
            del others[peer]
        del peer.device.peers[peer.key]
        if has_halved(peer.device.peers):
            peer.device.peers = dict(peer.device.peers.items())
        peer.is_gone = True
        self.count -= 1
        self.size -= size_of(peer)
        self.removed += 1
        if not self.removed % MAX_REMOVED:
            self.found = Recent(MAX_FOUND)
            self.unsaved = [one for one in self.unsaved if not cython.cast(Peer, one).is_gone]


@cython.cfunc
@cython.inline
def size_of(peer: Peer) -> cython.int:
    return PEER_BYTES + max(len(peer.server) - USUAL_SERVER, 0)


@cython.cfunc
@cython.inline
def has_halved(table: dict[Any, Any]) -> cython.bint:
    """Whether it is time to copy a dictionary that shrinks, since that keeps its memory."""
    size: cython.Py_ssize_t = len(table)
    return size >= 4 and not size & (size - 1)


@cython.cfunc
@cython.inline
def key_of(server: uint64_t, protocol: cython.int, port: cython.int) -> uint64_t:
    return scramble(server + (protocol << 16 | port))
