"""Takes each claim on the link to the rules for its kind, with what the link knows by then."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.daemon.detection.spoofing.addresses import Addresses
from cython.cimports.nidsd.daemon.inventory.judge import Judge
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.stations import Binding, Station, Stations
from cython.cimports.nidsd.features.flows.senders import mac_of
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.names import notes
from cython.cimports.nidsd.features.names.notes import Note
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import Host
from cython.cimports.nidsd.features.packets.hosts import address_in, host_from

from nidsd.daemon.detection.spoofing import servers
from nidsd.daemon.detection.spoofing.servers import UNKNOWN, Blame, Offer, Server
from nidsd.daemon.detection.spoofing.verdict import Verdict

MAX_SERVICES = 1024  # one kind of server on one link; 12 MB if each has all its servers
SERVICE_BYTES = cython.declare(cython.int, 12_000)
# Offers cost some Python each. After so many alerting ones of a kind within this time, the rest are
# not read: such a flood has been reported, and no harmless one can hide an attack.
FLOOD = cython.declare(cython.int, 8)
FLOOD_TIME = cython.declare(int64_t, 10 * SECOND)
CLIENT_PORT = cython.declare(cython.int, 68)  # what a server says to a relay is no offer yet

ROLES = {
    notes.DHCP_OFFER: ("dhcp", "a DHCP server"),
    notes.DHCPV6_OFFER: ("dhcpv6", "a DHCPv6 server"),
    notes.ROUTER_OFFER: ("router_advertisement", "an IPv6 router"),
}


@cython.final
@cython.cclass
class Service:
    """The servers of one kind on one link."""

    servers: list[Any]
    since: int64_t
    alerts: cython.int  # verdicts without a doubt, since then
    leads: cython.int


@cython.final
@cython.cclass
class ClaimJudge(Judge):  # type: ignore[misc]
    """`routers` is the link's own dictionary of them, the longest known first."""

    stations: Stations
    routers: dict[int, None]
    addresses: Addresses
    services: Recent

    def __init__(
        self, report: Callable[[Verdict], None], stations: Stations, routers: dict[int, None]
    ) -> None:
        super().__init__(report)
        self.stations, self.routers = stations, routers
        self.addresses, self.services = Addresses(stations), Recent(MAX_SERVICES, SERVICE_BYTES)

    @cython.cfunc
    def take(self, one: cython.pointer[Sighting]) -> None:
        kind: cython.int = one.note.claim
        if not mac_of(one.mac[0]) or (kind == notes.DHCP_OFFER and one.port[1] != CLIENT_PORT):
            return
        self.addresses.begin(one)
        verdict = self.addresses.take(one) if kind < notes.DHCP_OFFER else self.take_offer(one)
        if verdict is not None:
            self.pronounce(one, verdict, self.addresses.restored)

    @cython.cfunc
    def take_offer(self, one: cython.pointer[Sighting]) -> object:
        kind: cython.int = one.note.claim
        mac: uint64_t = mac_of(one.mac[0])
        service: Service = self.service_of(kind)
        if one.time - service.since > FLOOD_TIME:
            service.since, service.alerts, service.leads = one.time, 0, 0
        if service.alerts >= FLOOD:
            self.stations.refused += 1
            return None
        if kind == notes.ROUTER_OFFER:
            self.addresses.note_use(one.host, mac)
        offer = offer_in(one)
        if not (offer.gateway or offer.resolvers) and (
            kind == notes.ROUTER_OFFER or one.note.count
        ):
            return None  # a Thread border router only adds a route, and a boot server acknowledges
        server = servers.enter(service.servers, mac, offer, one.time)
        station: Station = self.stations.find(mac)
        server.is_host = station is not None and station.is_host
        if not (blame := self.blame(kind, service.servers, server, one.time)):
            return None
        rogue, rightful = blame.rogue, blame.rightful
        service.alerts += not blame.doubt
        service.leads += bool(blame.doubt)
        if blame.doubt and service.leads > FLOOD:
            return None
        rogue.judged, own = one.time, rogue.offer.source
        source: Host = host_from(own)
        is_forged = not int(own) or (rightful and own == rightful.offer.source)
        if is_forged or self.addresses.is_anothers(cython.address(source), rogue.mac):
            own = self.addresses.own_address(rogue.mac, own.version)
        facts, role = ROLES[kind]
        target = rightful.offer.source if rightful else address_in(one.host + 1)
        who = facts, self.addresses.link, one.interface, rogue.mac, own, target
        return Verdict(*who, blame.words(role), blame.doubt, rogue.first, rogue.packets)

    @cython.cfunc
    def service_of(self, kind: cython.int) -> Service:
        key: uint64_t = scramble(self.addresses.link + kind)
        service: Service = self.services.get(key)
        if service is None:
            service = Service.__new__(Service)
            service.servers = []
            self.services.put_for(self.addresses.share, key, service, SERVICE_BYTES)
        return service

    def blame(self, kind: int, known: list[Server], server: Server, now: int) -> Blame | None:
        """The rightful server's own offer may be what shows up the one that has answered first."""
        rightful, *others = servers.in_order(known, self.rank) if len(known) > 1 else known
        if server is rightful:
            if kind != notes.DHCP_OFFER and self.is_out_of_place(kind, server):
                return Blame(server, None)
            if not others:
                return None
            server = max(others, key=attrgetter("heard"))
            if server.judged >= server.heard and kind != notes.DHCP_OFFER:
                return None
            if kind == notes.DHCP_OFFER and now - server.heard >= servers.RACE:
                return None
        if kind == notes.DHCP_OFFER:
            return servers.blame_dhcp(server, rightful, now)
        if kind == notes.DHCPV6_OFFER:
            return Blame(server, rightful) if self.is_out_of_place(kind, server) else None
        station: Station = self.stations.find(rightful.mac)
        heard = max(rightful.heard, station.heard if station is not None else 0)
        return servers.blame_router(server, rightful, heard)

    def is_out_of_place(self, kind: int, server: Server) -> bool:
        """Whether a host that gives no leases offers itself as a gateway, or as a resolver."""
        offer = server.offer
        is_itself = offer.source in offer.resolvers if kind == notes.DHCPV6_OFFER else offer.gateway
        if not (server.is_host and is_itself):
            return False
        leasing = self.service_of(notes.DHCP_OFFER).servers
        return not leasing or servers.in_order(leasing, self.rank)[0].mac != server.mac

    def rank(self, server: Server) -> tuple[int, int]:
        """How long the gateway that it hands out has been known for a router; and it itself."""
        offer, routers = server.offer, list(self.routers)
        gateway = server.mac if offer.gateway == offer.source else 0
        if offer.gateway and not gateway:
            host: Host = host_from(offer.gateway)
            binding: Binding = self.stations.binding_of(cython.address(host))
            gateway = binding.via if binding is not None else 0
        own = routers.index(server.mac) if server.mac in self.routers else UNKNOWN + server.is_host
        return routers.index(gateway) if gateway in self.routers else own, own


@cython.cfunc
def offer_in(one: cython.pointer[Sighting]) -> Any:
    note: cython.pointer[Note] = one.note
    gateways = addresses_in(note, notes.GATEWAY, notes.RELAY)
    return Offer(
        address_in(one.host),
        note.mac,
        gateways[0] if gateways else None,
        addresses_in(note, notes.RESOLVERS, notes.PREFIXES),
        addresses_in(note, notes.PREFIXES, notes.PLACES),
        note.type,
        bool(addresses_in(note, notes.RELAY, notes.RESOLVERS)),
    )


@cython.cfunc
def addresses_in(note: cython.pointer[Note], start: cython.int, stop: cython.int) -> Any:
    found = []
    at: cython.int
    for at in range(start, stop):
        host: Host = Host(note.addresses[at], note.version)
        if host.address.high or host.address.low:
            found.append(address_in(cython.address(host)))
    return tuple(found)
