"""The one place that decides who sent a packet, and whether a host is inside.

What a packet claims is no proof. These are:

    that               is proven by
    an address is      its first use on the link. Another MAC takes it by a lease; by a
    a MAC's            conversation, if it was only claimed; or once its owner has long been silent.
    a lease is real    its answering a request that was seen, from the network's own DHCP server
    a MAC is a         its answering for the outside to another MAC. One that has a lease, or uses a
    router's           router, must forward a whole TCP handshake with a lowered hop limit.
    a host is inside   `home_networks`, a link-local or leased address, or a /64 for which a router
                       delivers answers onto the link; or its being sent by a known host's MAC

The link reads each batch before anything else does, in order of time, and writes its answers on the
flows and sightings, as senders.pxd describes. The facts, the inventory and the findings read those.
"""

from collections.abc import Iterable, Sequence
from ipaddress import ip_address, ip_network

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.inventory import link
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.shares import SHARES
from cython.cimports.nidsd.daemon.inventory.stations import Binding, Station, Stations
from cython.cimports.nidsd.features.flows import senders
from cython.cimports.nidsd.features.flows.senders import has, mac_of, mark
from cython.cimports.nidsd.features.flows.sightings import Sighting, Sightings
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.primitives import SECOND, prefetch, scramble
from cython.cimports.nidsd.features.packets.batches import Host, hash_host, host_of, is_arp
from cython.cimports.nidsd.features.packets.hosts import host_from
from cython.cimports.nidsd.features.packets.networks import NetworkSet

from nidsd.daemon.inventory.records import Records
from nidsd.features.addresses import Network, parse_mac
from nidsd.features.flow_batch import FlowBatch

LINK_LOCAL = [ip_network("169.254.0.0/16"), ip_network("fe80::/10")]
# An owner's silence, after which its address may pass to another MAC without a lease. A host in
# use sends ARP more often than the first; a sleeping NAS must not lose its label within the second.
SILENCE = cython.declare(int64_t, 600 * SECOND)
SILENCE_IF_LABELLED = cython.declare(int64_t, 86_400 * cython.cast(int64_t, SECOND))
MAX_ROUTERS = 256
MAX_PREFIXES = 256
MAX_REQUESTS = 4096  # that await a lease; each takes up to 400 bytes
AHEAD = cython.declare(cython.int, 8)  # snapshots that are prefetched

OWNER = cython.declare(uint64_t, mark(senders.OWNER) | mark(senders.INSIDE))


@cython.final
@cython.cclass
class Link:
    """What is believed of the link. `routers` has the MACs of those, as its keys."""

    def __init__(self, seed: int) -> None:
        self.stations, self.home, self.requests = (
            Stations(seed),
            NetworkSet([]),
            Recent(MAX_REQUESTS),
        )
        self.now = self.began = self.dhcp_server = 0
        self.labelled, self.prefixes, self.routers = (
            set[int](),
            dict[int, None](),
            dict[int, None](),
        )

    def configure(self, home: Sequence[Network], labelled: Iterable[str]) -> None:
        """`labelled` are the MACs and addresses that the owner has named."""
        self.home, self.labelled = NetworkSet([*home, *LINK_LOCAL]), set()
        for text in labelled:
            if parse_mac(text) is None:
                host: Host = host_from(ip_address(text))
                self.labelled.add(hash_host(self.stations.seed, cython.address(host)))

    def load(self, records: Records) -> None:
        """What has been seen since this start stands, and else the later of two claims."""
        for record in sorted(records.devices, key=lambda record: -record.last_active):
            mac: uint64_t = parse_mac(record.id) or 0
            owner: Station = self.stations.find_or_add(mac, True, 0) if mac else self.stations.far
            owner.is_host |= record.has_lease
            owner.via = owner.via or parse_mac(record.via or "") or mac
            for address in record.addresses:
                host: Host = host_from(ip_address(address))
                if self.stations.binding_of(cython.address(host)) is not None:
                    continue
                binding: Binding = self.stations.bind(
                    owner, cython.address(host), owner.via, True, 0
                )
                binding.is_near = True
                binding.is_leased = record.has_lease and host.version == 4
                if not self.home.covers(cython.address(host)):
                    self.has_public_leases |= binding.is_leased
                    self.add_prefix(cython.address(host))
        for text, _ in records.routers:
            owner = self.stations.find_or_add(parse_mac(text) or 0, True, 0)
            if not owner.is_host:
                self.add_router(owner)

    def read(self, batch: FlowBatch) -> None:
        sightings: Sightings = batch.sightings
        rows: Snapshots = batch.rows
        observations: Snapshots = batch.observations
        marked_rows: cython.Py_ssize_t = 0
        marked: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t
        for at in range(sightings.count):
            one: cython.pointer[Sighting] = sightings.items + at
            prefetch(cython.address(one[AHEAD].host))
            marked_rows = self.mark_flows(rows, marked_rows, one.snapshots[0], link.NOTHING)
            marked = self.mark_flows(observations, marked, one.snapshots[1], link.CLAIM)
            if one.kind != notes.ENDING:
                self.take(one)
        self.mark_flows(rows, marked_rows, rows.count, link.NOTHING)
        self.mark_flows(observations, marked, observations.count, link.CLAIM)

    def mark_flows(
        self, flows: Snapshots, start: cython.Py_ssize_t, stop: cython.Py_ssize_t, proof: cython.int
    ) -> cython.Py_ssize_t:
        at: cython.Py_ssize_t
        for at in range(start, stop):
            snapshot: cython.pointer[Snapshot] = flows.items + at
            prefetch(snapshot + AHEAD)
            prefetch(cython.address(snapshot[AHEAD].flow.client))
            prefetch(snapshot[AHEAD].flow.mac)
            flow: cython.pointer[Flow] = cython.address(snapshot.flow)
            if snapshot.row >= 0 or snapshot.hold or is_arp(cython.address(flow.tuple)):
                self.now = snapshot.time if proof else self.now
                client: Host = host_of(cython.address(flow.tuple), flow.client)
                server: Host = host_of(cython.address(flow.tuple), 1 - flow.client)
                frame: uint64_t = flow.mac[flow.client]
                flow.mac[flow.client] = self.sender_of(cython.address(client), frame, proof) | (
                    mark(senders.TARGET_INSIDE) * self.is_inside(cython.address(server))
                )
                if is_arp(cython.address(flow.tuple)) and self.is_router(frame):
                    flow.mac[flow.client] |= mark(senders.ROUTER)
        return stop

    def take(self, one: cython.pointer[Sighting]) -> None:
        """A note that is not believed becomes one of no kind."""
        self.now, self.began = one.time, one.start * one.is_first
        if one.kind != notes.CONTACT and one.note.claim and self.judge is not None:
            self.judge.take(one)
        if one.kind == notes.BARE_CLAIM:
            return
        if one.kind == notes.LEASE:
            one.kind = notes.LEASE if self.believes_dhcp(one) else notes.NOTHING
            return
        proof: cython.int = link.ANNOUNCEMENT if one.kind == notes.ANNOUNCEMENT else link.CLAIM
        is_answered: cython.bint = one.kind == notes.CONTACT and one.packets[1] > 0
        if is_answered and (mac_of(one.mac[0]) != mac_of(one.mac[1]) or not mac_of(one.mac[0])):
            proof = link.NEIGHBOURS if are_near(one.host, one.host + 1) else link.CONVERSATION
            self.learn(one)
        one.mac[0] = self.sender_of(one.host, one.mac[0], proof)
        if is_answered:
            one.mac[1] = self.sender_of(one.host + 1, one.mac[1], proof)
        else:
            one.mac[1] = mark(senders.INSIDE) * self.is_inside(one.host + 1)
        one.mac[0] |= mark(senders.TARGET_INSIDE) * has(one.mac[1], senders.INSIDE)
        one.mac[1] |= mark(senders.TARGET_INSIDE) * has(one.mac[0], senders.INSIDE)

    def sender_of(self, host: cython.pointer[Host], frame: uint64_t, proof: cython.int) -> uint64_t:
        """`frame` is the MAC on a frame from that address, as the flow table has marked it."""
        mac: uint64_t = mac_of(frame)
        is_home: cython.bint = self.home.covers(host)
        may_be_bound: cython.bint = is_home or host.version == 6 or self.has_public_leases
        binding: Binding = self.stations.binding_of(host) if may_be_bound else None
        roaming: uint64_t = mark(senders.ROAMING) * (host.version == 6 and not is_home)
        if binding is not None and (not mac or is_from_its_owner(binding, frame, proof)):
            if proof:
                binding.heard = binding.owner.heard = self.now
                binding.is_direct |= mac != 0 and binding.owner.mac != 0
                binding.is_proven |= proof >= link.CONVERSATION
                binding.used = max(binding.used, self.began * (proof >= link.CONVERSATION))
                binding.is_near |= proof in (link.ANNOUNCEMENT, link.NEIGHBOURS)
            return owner_of(binding) | roaming
        if not mac:
            return OWNER * is_home | roaming
        station: Station = self.stations.find(mac)
        if station is not None and proof:
            station.via, station.heard = mac, self.now
        is_on_link: cython.bint = (
            host.version == 6
            and not has(frame, senders.ROUTED)
            and host.address.high in self.prefixes
        )
        if is_home or binding is not None or is_on_link:
            return self.unbound_sender(host, frame, station, binding, proof) | roaming
        return self.outside_sender(host, frame, station) | roaming

    def unbound_sender(
        self,
        host: cython.pointer[Host],
        frame: uint64_t,
        station: Station | None,
        binding: Binding | None,
        proof: cython.int,
    ) -> uint64_t:
        """Of an inside address that is not bound to the frame's MAC."""
        mac: uint64_t = mac_of(frame)
        is_near: cython.bint = proof in (link.ANNOUNCEMENT, link.NEIGHBOURS)
        if is_forwarded(host, frame, station, binding, is_near):
            own: uint64_t = mac if station is not None and station.is_host else 0
            if binding is not None:  # a host on this link does not come through a router
                return mark(senders.IMPOSTOR) | own if binding.is_direct else owner_of(binding)
            if proof >= link.CONVERSATION:
                self.stations.bind(self.stations.far, host, mac, True, self.now)
            return OWNER | own
        sender: uint64_t = mac | mark(senders.DEVICE) | mark(senders.INSIDE)
        if binding is not None and not self.may_take(binding, mac, proof):
            return sender | mark(senders.IMPOSTOR)
        is_proven: cython.bint = proof >= link.CONVERSATION
        if proof and (station := self.stations.find_or_add(mac, is_proven, self.now)) is not None:
            station.via, binding = mac, self.stations.bind(station, host, mac, is_proven, self.now)
            if binding is not None:
                binding.is_direct, binding.is_near = True, is_near
                return sender | OWNER
        return sender

    def outside_sender(
        self, host: cython.pointer[Host], frame: uint64_t, station: Station | None
    ) -> uint64_t:
        if station is None or station.is_router:
            return mark(senders.IMPOSTOR) * (station is None and len(self.routers) > 0)
        is_no_router: cython.bint = station.is_host or len(self.routers) > 0
        impostor: uint64_t = mark(senders.IMPOSTOR) * is_no_router
        if has(frame, senders.ROUTED) or not (station.is_host or host.version == 6):
            return impostor | station.mac * (is_no_router or not has(frame, senders.ROUTED))
        # Its public IPv6 address is no forgery, even if no answer has yet proven the prefix.
        impostor *= host.version == 4
        return station.mac | mark(senders.DEVICE) | mark(senders.INSIDE) | impostor

    def may_take(self, binding: Binding, mac: uint64_t, proof: cython.int) -> cython.bint:
        if not binding.heard:  # it was loaded, and its silence begins now
            binding.heard = self.now
        if binding.owner.mac == mac or (binding.owner is self.stations.far and binding.via == mac):
            return proof != link.NOTHING
        if proof <= link.CLAIM:
            return False
        if binding.key in self.labelled:
            return self.now - binding.heard > SILENCE_IF_LABELLED
        is_better: cython.bint = proof >= link.CONVERSATION and not binding.is_proven
        return is_better or self.now - binding.heard > SILENCE

    def learn(self, contact: cython.pointer[Sighting]) -> None:
        """Find prefixes and routers, from a conversation between two MACs."""
        if not (mac_of(contact.mac[0]) and mac_of(contact.mac[1])):
            return
        end: cython.int
        for end in range(2 * (contact.host[0].version == 6)):
            own, other = contact.mac[end], contact.mac[1 - end]
            if (
                has(own, senders.ROUTED)
                or self.is_inside(contact.host + end)
                or self.is_router(own)
            ):
                continue
            # A router answers a neighbour on the link whatever address that gives, so it must ask.
            if self.is_inside(contact.host + 1 - end):
                is_ours: cython.bint = end == 1 and self.is_router(other)
            else:
                is_ours = has(other, senders.ROUTED) or self.is_router(other)
                is_ours |= are_near(contact.host, contact.host + 1)
            if is_ours:
                self.add_prefix(contact.host + end)
        far: cython.int = self.is_inside(contact.host)
        if far == self.is_inside(contact.host + 1) or is_link_local(contact.host + 1 - far):
            return
        has_forwarded: cython.bint = contact.verified and has(contact.mac[far], senders.ROUTED)
        router: Station = self.stations.find(mac_of(contact.mac[far]))
        if router is None or not router.is_router:
            has_answered: cython.bint = contact.verified or (far == 1 and contact.bytes[0] > 0)
            if not (has_forwarded if router is not None and router.is_host else has_answered):
                return
            router = self.stations.find_or_add(mac_of(contact.mac[far]), True, self.now)
            self.add_router(router)
        router.has_forwarded |= has_forwarded
        if not has(contact.mac[1 - far], senders.ROUTED):
            make_host(self, self.stations.find_or_add(mac_of(contact.mac[1 - far]), True, self.now))

    def add_router(self, station: Station) -> None:
        """Its device stays, with the addresses that are shown to be its own."""
        if len(self.routers) >= MAX_ROUTERS:
            del self.routers[next(iter(self.routers))]
        station.is_router, station.is_host, self.routers[station.mac] = True, False, None
        binding: Binding
        for binding in list(station.bindings.values()):
            if not binding.is_near:
                self.stations.unbind(binding)

    def add_prefix(self, host: cython.pointer[Host]) -> None:
        if host.version == 6:
            if len(self.prefixes) >= MAX_PREFIXES:
                del self.prefixes[next(iter(self.prefixes))]
            self.prefixes[host.address.high] = None

    def believes_dhcp(self, one: cython.pointer[Sighting]) -> cython.bint:
        """A lease gets the name in its request, and OWNER if its address is now the client's."""
        note: cython.pointer[Note] = one.note
        mac: uint64_t = mac_of(one.mac[0])
        key: uint64_t = scramble(scramble(self.stations.seed + note.mac) + note.data_hash)
        is_local: cython.bint = not one.host[0].address.low or self.home.covers(one.host)
        is_local &= not (mac and has(one.mac[0], senders.ROUTED))
        if not note.count:
            if self.requests.get(key) is None or mac == note.mac:
                share: cython.int = scramble(self.stations.seed + mac) % SHARES
                self.requests.put_for(share, key, (mac, is_local, note.name[: note.size]), 0)
            one.mac[0] = note.mac | mark(senders.DEVICE)
            is_own: cython.bint = mac == note.mac or (not mac and is_local)
            return (
                is_own
                and note.size
                and self.stations.find_or_add(note.mac, False, self.now) is not None
            )
        if (request := self.requests.get(key)) is None:
            return False
        asker: uint64_t = request[0]
        server: Station = self.stations.find(mac)
        is_known: cython.bint = mac == self.dhcp_server or self.is_router(mac)
        if not is_known and (
            self.dhcp_server or (server is not None and server.is_host and asker == mac)
        ):
            return False
        # One MAC on both is a relay's, or a link has none. Then neither may have come from afar.
        if asker == mac and not (request[1] and is_local):
            return False
        client: Station = self.stations.find_or_add(note.mac, True, self.now)
        is_relayed: cython.bint = self.is_router(asker) or (asker == mac and is_known)
        if asker != note.mac and client.via not in (0, asker) and not is_relayed:
            return False
        self.requests.put(key, None)
        client.via, client.heard = asker if asker == note.mac else client.via or asker, self.now
        self.dhcp_server = self.dhcp_server or mac * (asker != mac)
        make_host(self, client)
        for letter in request[2] if not note.size else b"":
            notes.append(note, letter)
        one.mac[0] = note.mac | mark(senders.DEVICE) | OWNER * grant(self, client, note, is_known)
        return True

    def is_inside(self, host: cython.pointer[Host]) -> cython.bint:
        if self.home.covers(host):
            return True
        if host.version == 6:
            return host.address.high in self.prefixes
        return self.has_public_leases and self.stations.binding_of(host) is not None

    def is_router(self, frame: uint64_t) -> cython.bint:
        station: Station = self.stations.find(mac_of(frame))
        return station is not None and station.is_router

    def via_of(self, mac: uint64_t) -> int:
        """The repeater's MAC, or the relay's, for a device that has never used its own here."""
        station: Station = self.stations.find(mac)
        return station.via if station is not None and station.via != mac else 0


@cython.cfunc
def grant(
    self: Link, client: Station, note: cython.pointer[Note], is_known: cython.bint
) -> cython.bint:
    """A known server may give away what it has leased, but not a host's own choice."""
    host: Host = Host(note.addresses[0], 4)
    binding: Binding = self.stations.binding_of(cython.address(host))
    is_held: cython.bint = binding is not None and binding.owner is not client and binding.is_direct
    if is_held and not (binding.is_leased and is_known) and self.now - binding.heard <= SILENCE:  # noqa: SIM102
        if binding.is_proven or binding.key in self.labelled:
            return False
    self.has_public_leases |= not self.home.covers(cython.address(host))
    binding = self.stations.bind(client, cython.address(host), client.via, True, self.now)
    binding.is_leased = binding.is_near = True
    return True


@cython.cfunc
def make_host(self: Link, station: Station) -> None:
    if station.is_router and not station.has_forwarded:
        station.is_router = False
        self.routers.pop(station.mac, None)
    station.is_host = not station.is_router


@cython.cfunc
@cython.inline
def owner_of(binding: Binding) -> uint64_t:
    return OWNER | binding.owner.mac | mark(senders.DEVICE) * (binding.owner.mac != 0)


@cython.cfunc
@cython.inline
def is_from_its_owner(binding: Binding, frame: uint64_t, proof: cython.int) -> cython.bint:
    if not binding.owner.mac:  # a host with an odd hop limit seems far, until it announces itself
        return mac_of(frame) == binding.via and proof != link.ANNOUNCEMENT
    return mac_of(frame) == binding.via == binding.owner.via


@cython.cfunc
def is_forwarded(
    host: cython.pointer[Host],
    frame: uint64_t,
    station: Station | None,
    binding: Binding | None,
    is_near: cython.bint,
) -> cython.bint:
    """Whether the frame's MAC is a router's. A host may lower its own hop limit."""
    if station is not None and station.is_router:
        return (
            has(frame, senders.ROUTED) or not is_near or (binding is not None and binding.is_leased)
        )
    if not has(frame, senders.ROUTED) or station is None:
        return has(frame, senders.ROUTED)
    if binding is not None and (station.is_host or binding.owner is station):
        return False
    one: Binding
    for one in station.bindings.values():
        if station.is_host and are_near(cython.address(one.host), host):
            return False
    return True


@cython.cfunc
@cython.inline
def are_near(one: cython.pointer[Host], other: cython.pointer[Host]) -> cython.bint:
    """In one /24 or /64."""
    if one.version == 6:
        return other.version == 6 and one.address.high == other.address.high
    return other.version == 4 and one.address.low >> 8 == other.address.low >> 8


@cython.cfunc
@cython.inline
def is_link_local(host: cython.pointer[Host]) -> cython.bint:
    return (
        host.address.high >> 54 == 0x3FA if host.version == 6 else host.address.low >> 16 == 0xA9FE
    )
