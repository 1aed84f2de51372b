"""Finds the contacts with listed servers that a device began itself, and that were answered."""

from collections.abc import Callable, Sequence
from typing import Any

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.detection.threats.table import Table
from cython.cimports.nidsd.daemon.inventory.device import Device, Peer
from cython.cimports.nidsd.daemon.inventory.link import Link
from cython.cimports.nidsd.daemon.inventory.lookups import Answer
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.server_names import Name
from cython.cimports.nidsd.daemon.inventory.trigger import Trigger
from cython.cimports.nidsd.features.flows.senders import IMPOSTOR, INSIDE, has
from cython.cimports.nidsd.features.flows.sightings import Sighting, Sightings
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Host, hash_host
from cython.cimports.nidsd.features.packets.hosts import host_from

from nidsd.daemon.detection.threats.kinds import Listing, Match
from nidsd.daemon.detection.threats.table import is_bogon
from nidsd.features import protocols
from nidsd.features.flow_batch import FlowBatch

MAX_OPENERS = 65_536  # flows of which it is remembered who began them: 3 MB
MAX_FORGED = 16_384  # flows in which someone else has given a name: 1.5 MB
TIME_BYTES = 40
MAX_RESOLVERS = 1024  # 50 kB
DNS_PORT = cython.declare(cython.int, 53)
FIRST_UNPRIVILEGED_PORT = cython.declare(cython.int, 1024)
FIRST_EPHEMERAL_PORT = cython.declare(cython.int, 32_768)
ECHO_REQUESTS = (protocols.ICMP, 8), (protocols.ICMPV6, 128)


@cython.final
@cython.cclass
class ListedContacts(Trigger):  # type: ignore[misc]
    """It fires with the peer and its Match. Give it each batch in `begin`, before the inventory."""

    tables: list[Any]
    link: Link
    openers: Recent  # by a flow's hash, whether it began inside
    forged: Recent  # by a flow's hash, the time at which someone else first gave it a name
    resolvers: Recent  # by the hashes of their addresses

    def __init__(self, fire: Callable[..., None]) -> None:
        super().__init__(fire)
        self.tables = []

    def use(self, tables: Sequence[Table], inventory: Any) -> None:
        self.tables, self.servers, self.link = list(tables), inventory.servers, inventory.link
        if self.openers is None:
            self.openers, self.resolvers = Recent(MAX_OPENERS), Recent(MAX_RESOLVERS)
            self.forged = Recent(MAX_FORGED, TIME_BYTES)

    def begin(self, batch: FlowBatch) -> None:
        """Note who sent what. The inventory guesses a flow's server, and takes anyone's hello."""
        sightings: Sightings = batch.sightings
        at: cython.Py_ssize_t
        for at in range(sightings.count):
            one: cython.pointer[Sighting] = sightings.items + at
            is_inside: cython.bint = has(one.mac[0], INSIDE)
            if one.kind == notes.SERVER_NAME:
                is_own: cython.bint = is_inside and not has(one.mac[0], IMPOSTOR)
                if not is_own and self.forged.get(one.hash) is None:
                    self.forged.put_for(self.share_of(one), one.hash, one.time, TIME_BYTES)
            elif one.kind == notes.CONTACT and is_inside != has(one.mac[1], INSIDE):
                # In the middle of a connection, the first to speak may be either end.
                is_start: cython.bint = one.opened or one.protocol != wire.IP_TCP
                if is_start and self.openers.get(one.hash) is None:
                    self.openers.put_for(self.share_of(one), one.hash, is_inside, 0)

    def note_resolver(self, answer: Answer) -> None:
        asked: cython.pointer[Sighting] = cython.address(answer.question.sighting)
        if has(asked.mac[1], INSIDE):
            key: uint64_t = hash_host(self.servers.seed, asked.host + 1)
            self.resolvers.put_for(answer.question.share, key, True, 0)

    def is_resolver(self, addresses: Any) -> bool:
        """Whether one of a device's addresses has answered a DNS question."""
        for address in addresses:
            host: Host = host_from(address)
            if self.resolvers.get(hash_host(self.servers.seed, cython.address(host))):
                return True
        return False

    @cython.ccall
    def listing_of_name(self, name: str, port: cython.int) -> Listing | None:
        table: Table
        for table in self.tables:
            if (listing := table.match_name(name, port)) is not None:
                return listing
        return None

    def listing_of_address(self, address: object, port: int, is_bare: bool) -> Listing | None:
        """Nothing for an address at home."""
        host: Host = host_from(address)
        listing = self.listing_of_host(cython.address(host), port, is_bare)
        return listing if listing and not self.link.is_inside(cython.address(host)) else None

    def latest_match(self, peer: Peer) -> Match | None:
        """Of a peer that has been seen since this start, by its latest contact."""
        return self.match(peer, cython.address(peer.latest), peer.sent > 0, peer.received > 0)

    @cython.cfunc
    def on_peer_contact(
        self, peer: Peer, contact: cython.pointer[Sighting], end: cython.int
    ) -> None:
        if self.tables and not end:
            match = self.match(peer, contact, contact.bytes[0] > 0, contact.bytes[1] > 0)
            if match is not None:
                self.fire(peer, match)

    @cython.cfunc
    def match(
        self,
        peer: Peer,
        contact: cython.pointer[Sighting],
        has_sent: cython.bint,
        has_received: cython.bint,
    ) -> Match | None:
        if not peer.is_outside or has(contact.mac[0], IMPOSTOR):
            return None
        port: cython.int = contact.port[1]
        # Parked names point to public resolvers, so a name says nothing of a contact with those.
        name: str = self.own_name(peer, contact) if port != DNS_PORT else ""
        listing = self.listing_of_name(name, port) if name else None
        if listing is None:
            listing = self.listing_of_host(contact.host + 1, port, not name)
        if listing is None:
            return None
        is_tcp: cython.bint = contact.protocol == wire.IP_TCP
        is_own = True if contact.opened else self.openers.get(contact.hash)
        is_answered: cython.bint = has_received and (has_sent or (is_own and not is_tcp))
        if is_own is False or not (is_answered or peer.latest.verified):
            return None
        flow = peer.flow()
        if (
            flow.protocol in protocols.ICMPS
            and (flow.protocol, flow.icmp_type) not in ECHO_REQUESTS
        ):
            return None
        is_relayed = port == DNS_PORT and self.is_resolver(peer.device.addresses)
        if is_relayed or is_bogon(flow.server.packed):
            return None
        is_usual: cython.bint = port < FIRST_UNPRIVILEGED_PORT or (
            port < FIRST_EPHEMERAL_PORT <= contact.port[0]
        )
        is_certain = bool(is_own or listing.is_name or listing.has_port or (is_tcp and is_usual))
        sent = contact.packets[0], contact.bytes[0]
        return Match(listing, flow, name, is_certain, *sent, contact.start)

    @cython.cfunc
    def own_name(self, peer: Peer, contact: cython.pointer[Sighting]) -> str:
        """The server's name as the device itself gave it or looked it up; never another's."""
        server: cython.pointer[Host] = contact.host + 1
        name: Name = self.servers.by_flow.get(contact.hash)
        if name is not None:
            forged_at = self.forged.get(contact.hash)
            if forged_at is None or forged_at > contact.time:
                believed: Name = self.servers.believed(
                    contact.hash, contact.host, server, True, True
                )
                return name.text if believed is name else ""
        name = self.servers.looked_up(contact.host, server, False)
        if name is None:
            name = self.looked_up_from_elsewhere(peer.device, contact)
        # A look-up since the contact, which only a later check can meet, did not lead to it.
        is_its: cython.bint = name is not None and (name.domain == peer.server or not name.domain)
        return name.text if is_its else ""

    @cython.cfunc
    def looked_up_from_elsewhere(
        self, device: Device, contact: cython.pointer[Sighting]
    ) -> Name | None:
        """It may ask over IPv4 and connect over IPv6. Only a listed name is worth a search."""
        name: Name = self.servers.looked_up(contact.host, contact.host + 1, True)
        if name is None or self.listing_of_name(name.text, contact.port[1]) is None:
            return None
        for address in device.addresses:
            client: Host = host_from(address)
            name = self.servers.looked_up(cython.address(client), contact.host + 1, False)
            if name is not None:
                return name
        return None

    @cython.cfunc
    def listing_of_host(
        self, host: cython.pointer[Host], port: cython.int, is_bare: cython.bint
    ) -> Listing | None:
        table: Table
        for table in self.tables:
            if (listing := table.match_host(host, port, is_bare)) is not None:
                return listing
        return None

    @cython.cfunc
    def share_of(self, one: cython.pointer[Sighting]) -> cython.int:
        return self.servers.shares.find(self.servers.shares.origin_of(one.mac[0], one.host))


def first_moment(batch: FlowBatch) -> int | None:
    """The steady time of its first sighting or observation. A run's is the same in any batches."""
    sightings: Sightings = batch.sightings
    observations: Snapshots = batch.observations
    times: list[int] = [sightings.items[0].time] if sightings.count else []
    times += [observations.items[0].time] if observations.count else []
    return min(times, default=None)


def outcome_of(answer: Answer) -> str:
    """In words; nothing for an answer without addresses."""
    if answer.is_missing:
        return "the resolver blocked it, or the name does not exist"
    if answer.leads_nowhere:
        return "the resolver blocked it"
    return "it got an address" if answer.has_addresses else ""
