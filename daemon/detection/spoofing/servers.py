"""Finds a rogue DHCP server or IPv6 router: one whose settings differ from the network's own.

Failover pairs and relays hand out the same settings, and a boot server hands out no address.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv6Network
from typing import NamedTuple

from nidsd.features.addresses import Address, mac_text
from nidsd.features.units import HOUR, SECOND

RACE = 10 * SECOND  # in which all servers answer one client, even those that ping the address first
ALIVE = 30 * SECOND  # a router that is replaced is away for longer
NEW = HOUR  # for which a newcomer that has met no other server is worth a look
MEMORY = 24 * HOUR  # of a silent server; most leases are renewed sooner
MAX_SERVERS = 8  # of one kind on one link
UNKNOWN = 1 << 16  # the rank of a MAC that is not known for a router's

REPLACED = "it may have replaced that server"
SPARE = "it may be a spare router"
UNREAD = "its settings are not read while names are off, so it may be a failover partner"


class Offer(NamedTuple):
    """The settings in one message."""

    source: Address
    client: int  # DHCP's; 0 if the payload is unread
    gateway: Address | None
    resolvers: tuple[Address, ...]
    prefixes: tuple[Address, ...]
    preference: int
    is_relayed: bool

    def adds_resolver(self, other: "Offer") -> bool:
        """Hosts ask the first. Two honest servers may name the same ones in another order."""
        return not set(self.resolvers[:1]) <= set(other.resolvers)

    def __str__(self) -> str:
        parts = [f"the gateway {self.gateway}"] if self.gateway else []
        parts += [f"the prefix {IPv6Network((one, 64))}" for one in self.prefixes[:1]]
        parts += [f"the resolver {one}" for one in self.resolvers[:1]]
        return " and ".join(parts) or "no gateway or resolver"


@dataclass(eq=False, slots=True)
class Server:
    """A MAC that hands out settings, and what the link knew of it at its latest offer."""

    mac: int
    first: int
    offer: Offer
    heard: int = 0
    packets: int = 0
    is_host: bool = False  # it has a lease, or sends through a router
    rank: tuple[int, int] = (UNKNOWN, UNKNOWN)  # as routers, of its gateway and of itself
    judged: int = 0  # when it last had a verdict


class Blame(NamedTuple):
    """A server at fault, and the one that it competes with, if any."""

    rogue: Server
    rightful: Server | None
    doubt: str = ""

    def words(self, role: str) -> str:
        offer, other = self.rogue.offer, self.rightful
        words = f"acts as {role}" + ("" if self.doubt == UNREAD else f" and hands out {offer}")
        if not other:
            return f"{words}, though it is an ordinary host"
        theirs = "does so too" if self.doubt == UNREAD else f"hands out {other.offer}"
        words += f", while {other.offer.source} ({mac_text(other.mac)}) {theirs}"
        if abs(self.rogue.first - other.first) < RACE and self.rogue.rank == other.rank:
            words += "; both were first seen together, so check which is yours"
        return words


def enter(servers: list[Server], mac: int, offer: Offer, now: int) -> Server:
    """A full list keeps its first half."""
    servers[:] = [one for one in servers if now - one.heard < MEMORY]
    server = next((one for one in servers if one.mac == mac), None)
    if not server:
        if len(servers) >= MAX_SERVERS:
            del servers[MAX_SERVERS // 2]
        servers.append(server := Server(mac, now, offer))
    server.offer, server.heard, server.packets = offer, now, server.packets + 1
    return server


def in_order(servers: Sequence[Server], rank: Callable[[Server], tuple[int, int]]) -> list[Server]:
    """The network's own comes first."""
    earliest = servers[0].first
    for server in servers:
        server.rank = rank(server)

    def standing(server: Server) -> tuple[object, ...]:
        is_late = server.first - earliest > RACE
        return server.rank, is_late, not server.offer.is_relayed, server.first

    return sorted(servers, key=standing)


def blame_dhcp(rogue: Server, rightful: Server, now: int) -> Blame | None:
    ours, theirs = rightful.offer, rogue.offer
    is_new = now - rogue.first < NEW
    if not theirs.client:
        return Blame(rogue, rightful, UNREAD) if is_new else None
    if theirs.gateway in (ours.gateway, None) and not theirs.adds_resolver(ours):
        return None
    is_race = theirs.client == ours.client and abs(rogue.heard - rightful.heard) < RACE
    if is_race or (rogue.is_host and theirs.gateway == theirs.source != ours.gateway):
        return Blame(rogue, rightful)
    # Two honest servers may have other settings for other clients.
    return Blame(rogue, rightful, REPLACED) if is_new and rogue.first > rightful.first else None


def blame_router(rogue: Server, rightful: Server, heard: int) -> Blame | None:
    """`heard` is when the rightful one last sent anything."""
    ours, theirs = rightful.offer, rogue.offer
    if not theirs.gateway:  # it may add a resolver, as an ad blocker does
        is_odd = rogue.is_host and ours.resolvers and theirs.adds_resolver(ours)
        return Blame(rogue, rightful, "it may be your own resolver") if is_odd else None
    is_foreign = not set(theirs.prefixes) <= set(ours.prefixes)
    is_preferred = theirs.preference > ours.preference or not ours.gateway
    has_own_resolver = theirs.adds_resolver(ours)
    if rogue.is_host:
        return Blame(
            rogue, rightful, "" if is_foreign or is_preferred or has_own_resolver else SPARE
        )
    if is_foreign and ours.gateway and not set(theirs.prefixes) & set(ours.prefixes):
        return Blame(rogue, rightful) if heard > rogue.first - ALIVE else None
    is_late = rogue.first > rightful.first and rogue.heard - rogue.first < NEW
    return Blame(rogue, rightful, SPARE) if is_late and has_own_resolver else None
