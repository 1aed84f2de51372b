"""What a rule is matched against, whether the finding is open or has long been stored."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import ip_network

from nidsd.daemon.config.rules import Subject, protocol_number
from nidsd.daemon.findings.record import Record
from nidsd.features.addresses import Network

network_in = lru_cache(16_384)(ip_network)


def subject_of(record: Record, ports: Sequence[int] = ()) -> Subject:
    """The policy gives `ports`, since it knows more of them than a record shows."""
    own, evidence = record.nidsd, record.nidsd.evidence
    device = [own.src_device.id, own.src_device.label] if own.src_device else []
    device += [] if own.forged else [record.src_ip]  # a rule for an address is not for its forger
    ports = ports or [top.port for top in evidence.top_ports]
    return Subject(
        own.attack,
        protocol_number(record.proto),
        None if own.forged else _span(evidence.src_network, record.src_ip, evidence.sources),
        _span(evidence.dest_network, record.dest_ip, evidence.targets),
        ports if evidence.ports == len(ports) else None,
        device if evidence.sources == 1 else (),
        own.server_name or own.domain if evidence.targets == 1 else None,
        "" if own.sensors else record.host,
    )


def _span(network: str | None, example: str, hosts: int) -> Network | None:
    return network_in(network or example) if network or hosts <= 1 else None
