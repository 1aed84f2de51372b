"""Which packets are an alert's own."""

from collections.abc import Sequence
from ipaddress import ip_network
from typing import Any

from nidsd.daemon.config.rules import PROTOCOLS
from nidsd.daemon.findings.events import Event
from nidsd.features.addresses import Address, Network, is_narrow
from nidsd.features.flow_key import MAC
from nidsd.features.protocols import ICMPV6, UDP
from nidsd.features.ring.ring import PacketRing
from nidsd.features.ring.selection import Selection, Side
from nidsd.features.units import MINUTE, SECOND

CLAIMS = {  # by the facts of `spoofing`: the IP version and the protocol
    "arp": (4, PROTOCOLS["arp"]),
    "dhcp": (4, UDP),
    "dhcpv6": (6, UDP),
    "ndp": (6, ICMPV6),
    "router_advertisement": (6, ICMPV6),
}
EVERYWHERE = ip_network("0.0.0.0/0"), ip_network("::/0")
SUBNET = {4: 24, 6: 64}  # a sweep is taken to go on through this, after its alert
ANY_CONTACT = "bot", "shell", "listed"  # all that such a pair has ever said is of interest
BEFORE, BEFORE_OF_MANY = MINUTE, 5 * SECOND  # from the start of the evidence


def selection_of(event: Event) -> Selection:
    evidence, flow = event.evidence, event.evidence.example
    if event.finding.attack == "spoofing":
        return Selection(mac=flow.sender & MAC, claims=CLAIMS[evidence.details.facts or ""])
    sources = _side(flow.client, evidence.top_sources, evidence.sources, evidence.source_network)
    targets = _side(flow.server, evidence.top_targets, evidence.targets, evidence.target_network)
    is_scan, network = event.finding.attack == "portscan", evidence.target_network
    if is_scan and evidence.targets > 1 and is_narrow(network):
        subnet = network.supernet(new_prefix=min(network.prefixlen, SUBNET[network.version]))
        targets = Side(targets.named, [subnet], only_brief=False)
    ports = [port for port, _ in evidence.top_ports] or [flow.server_port]
    has_all_ports = evidence.ports <= len(ports) and not (is_scan and evidence.targets == 1)
    mac = flow.sender & MAC if flow.is_forged and evidence.sources == 1 else 0
    return Selection(sources, targets, ports if has_all_ports else (), mac)


def with_namesakes(
    event: Event, selection: Selection, ring: PacketRing, inventory: Any
) -> Selection:
    """A server that goes by a domain may have more addresses than the one in the evidence."""
    flow, domain = event.evidence.example, event.finding.names.domain
    if not domain or event.finding.attack not in ANY_CONTACT:
        return selection
    to_anyone = selection._replace(targets=Side((), EVERYWHERE, only_brief=False))
    namesakes = [
        host
        for host in ring.receivers(to_anyone, (0, event.time))
        if inventory.names_of(flow._replace(server=host, hash=0), False).domain == domain
    ]
    return selection._replace(targets=Side([*selection.targets.named, *namesakes]))


def start_of(event: Event, selection: Selection) -> int:
    """In the capture's time."""
    if event.finding.attack in ANY_CONTACT:
        return 0
    is_of_many = selection.sources.networks or selection.targets.networks
    return event.evidence.start - event.finding.skew - (BEFORE_OF_MANY if is_of_many else BEFORE)


def _side(
    example: Address, top: Sequence[tuple[Address, int]], count: int, network: Network | None
) -> Side:
    """Evidence names only the busiest hosts."""
    named = list(dict.fromkeys([example, *(host for host, _ in top)]))
    return Side(named, () if count <= len(named) else [network] if network else EVERYWHERE)
