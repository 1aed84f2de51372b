"""Matches the peers of which only totals are known, such as those loaded from the state.

Such a peer has an address or a registered domain, but no whole name. Nothing says whose look-up
gave it that domain, or who sent the first datagram. So some matches are only leads.
"""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Address, ip_address
from typing import Any, NamedTuple

from nidsd.daemon.detection.threats.kinds import Listing, Match
from nidsd.daemon.detection.threats.trigger import ListedContacts
from nidsd.daemon.inventory.listener import Peer
from nidsd.features import protocols
from nidsd.features.addresses import Address
from nidsd.features.flow_key import DEVICE, INSIDE, FlowKey

DNS_PORT, FIRST_UNPRIVILEGED_PORT, FIRST_EPHEMERAL_PORT = 53, 1024, 32_768
ANY_DEVICE = ""  # in a finding: its server is the address, or the domain, by which it was listed
WHO_BEGAN = "nidsd has not seen which of the two began it"
WHICH_NAME = "the state has only the domain, which another device's look-up may have given"
WHICH_ADDRESS = (
    "the state has only the domain, and the device may have used another of its addresses"
)


class History(NamedTuple):
    """What the state knows beyond the peers."""

    addresses: Mapping[str, Sequence[str]] = {}  # that devices have used, by domain
    findings: Sequence[tuple[str, str, bool]] = ()  # a device, a server, and whether it is a lead


def stored_match(
    peer: Peer, trigger: ListedContacts, peers: Any, history: History
) -> tuple[Match, str] | None:
    """With its doubt, if it has one."""
    if not (peer.sent and peer.received):
        return None
    if not peer.is_named:
        return None if peer.watched else _by_address(peer, trigger, [peer.server])
    addresses = history.addresses.get(peer.server, ())
    if found := _by_address(peer, trigger, addresses):
        users = peers.by_server[peer.server]
        is_its_own = all(one.device is peer.device for one in users)
        is_certain = is_its_own and 1 in (len(users), len(addresses))
        return found if is_certain else (found[0], WHICH_ADDRESS)
    if peer.watched or peer.port == DNS_PORT:
        return None
    if listing := trigger.listing_of_name(peer.server, peer.port):
        server = ip_address(addresses[0]) if addresses else IPv4Address(0)
        return _match(peer, listing, server), WHICH_NAME
    return None


def _by_address(
    peer: Peer, trigger: ListedContacts, addresses: Sequence[str]
) -> tuple[Match, str] | None:
    for address in map(ip_address, addresses):
        if not (listing := trigger.listing_of_address(address, peer.port, not peer.is_named)):
            continue
        is_tcp = peer.protocol == protocols.TCP
        if listing.has_port:
            return _match(peer, listing, address), ""
        # A resolver asks for its clients, and one exchange of datagrams may be a probe's.
        if peer.port != DNS_PORT and (is_tcp or peer.contacts > 1):
            return _match(peer, listing, address), WHO_BEGAN * (not is_tcp or _may_be_inbound(peer))
    return None


def _may_be_inbound(peer: Peer) -> bool:
    """The later flows of a long connection to a high port may pass for the device's own."""
    least = FIRST_EPHEMERAL_PORT if peer.port < FIRST_UNPRIVILEGED_PORT else FIRST_UNPRIVILEGED_PORT
    return any(not one.server and one.port >= least for one in peer.device.peers.values())


def _match(peer: Peer, listing: Listing, server: Address) -> Match:
    """The device's latest address stands for the one that it had, and its port is not known."""
    device = peer.device
    client = max(
        device.addresses,
        key=lambda one: (one.version == server.version, device.addresses[one]),
        default=IPv4Address(0),
    )
    sender = INSIDE | (device.mac and device.mac | DEVICE)
    flow = FlowKey(client, 0, server, peer.port, peer.protocol, sender=sender)
    return Match(listing, flow, peer.server * peer.is_named, False, peer.packets, peer.sent)
