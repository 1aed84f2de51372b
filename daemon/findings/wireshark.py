"""An incident as a Wireshark display filter."""

from nidsd.daemon.findings.detection import Evidence
from nidsd.features import protocols
from nidsd.features.addresses import Network, is_narrow, network_text
from nidsd.features.units import SECOND


def filter_of(evidence: Evidence, skew: int) -> str:
    """Both directions, from a little before the first flow of the evidence."""
    flow = evidence.example
    parts = [*_hosts(evidence.source_network), *_hosts(evidence.target_network)]
    if evidence.details.facts == "arp":
        parts = [f"(arp.src.proto_ipv4 == {flow.client} || arp.dst.proto_ipv4 == {flow.client})"]
    elif evidence.ports == 1 and flow.protocol in protocols.WITH_PORTS:
        parts.append(f"{protocols.NAMES[flow.protocol].lower()}.port == {flow.server_port}")
    first, last = ((time - skew) // SECOND for time in (evidence.start, evidence.last))
    parts += [f"frame.time_epoch >= {max(first - 5, 0)}", f"frame.time_epoch <= {last + 3}"]
    return " && ".join(dict.fromkeys(parts))


def _hosts(network: Network | None) -> list[str]:
    if not is_narrow(network):
        return []
    return [f"{'ip' if network.version == 4 else 'ipv6'}.addr == {network_text(network)}"]
