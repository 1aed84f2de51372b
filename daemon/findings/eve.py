"""Makes the record of an event, in one call of pydantic: one for each part takes twice as long."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.findings.record import Record, timestamp
from nidsd.daemon.findings.wireshark import filter_of
from nidsd.daemon.inventory.records import DeviceName
from nidsd.daemon.inventory.vendors import vendor_of
from nidsd.features import protocols
from nidsd.features.addresses import Address, Network, address_text, is_one_host
from nidsd.features.units import SECOND

if TYPE_CHECKING:
    from nidsd.daemon.findings.events import Event

TOP_SHOWN = 5


def record_of(event: "Event") -> Record:
    finding, flow = event.finding, event.finding.flow
    community = flow.community_id
    digest = hashlib.sha256(f"{community} {finding.opened} {finding.serial}".encode()).hexdigest()
    has_ports, is_icmp = flow.protocol in protocols.WITH_PORTS, flow.protocol in protocols.ICMPS
    ends, is_arp = list(map(str, flow.tunnel)), event.evidence.details.facts == "arp"
    fields = {
        "timestamp": timestamp(event.time),
        "flow_id": int(digest[:12], 16),
        "host": finding.sensor,
        "in_iface": finding.interface,
        "event_type": _event_type(event),
        "src_ip": address_text(flow.client),
        "src_port": flow.client_port if has_ports else None,
        "dest_ip": address_text(flow.server),
        "dest_port": flow.server_port if has_ports else None,
        "proto": "ARP" if is_arp else protocols.NAMES.get(flow.protocol, f"{flow.protocol:03}"),
        "icmp_type": flow.icmp_type if is_icmp else None,
        "icmp_code": flow.icmp_code if is_icmp else None,
        "community_id": community,
        "tunnel": {"src_ip": ends[0], "dest_ip": ends[1]} if ends else None,
        "alert": signature_of(finding.attack, finding.severity, finding.direction),
        "nidsd": _own_fields(event, digest[:12]),
    }
    return Record.model_validate(fields)


def signature_of(attack: str, severity: int, direction: str) -> dict[str, Any]:
    row = attack_class(attack)
    return {
        "action": "allowed",
        "gid": 1,
        "signature_id": row.signature_id,
        "rev": 1,
        "signature": f"nidsd: {row.title}",
        "category": row.category,
        "severity": severity,
        "metadata": {"class": [attack], "direction": [direction]},
    }


def top_addresses(ranked: Sequence[tuple[Address, int]]) -> list[dict[str, Any]]:
    return [{"ip": address_text(ip), "packets": packets} for ip, packets in ranked]


def _event_type(event: "Event") -> str:
    if event.withheld:
        return "withheld"
    if event.finding.is_lead:
        return "lead"
    return "alert" if event.state == "start" else "incident"


def _own_fields(event: "Event", incident_id: str) -> dict[str, Any]:
    finding, names, details = event.finding, event.finding.names, event.evidence.details
    return {
        "attack": finding.attack,
        "score": round(details.rank if details.score is None else details.score, 4),
        "incident_id": incident_id,
        "state": event.state,
        "end_reason": "muted" if event.is_muted else None,
        "handled": event.is_handled or None,
        "follows": finding.follows,
        "direction": finding.direction,
        "verified": event.evidence.verified,
        "forged": finding.flow.is_forged or None,
        "src_device": _device(names.source),
        "dest_device": _device(names.target),
        "domain": names.domain,
        "server_name": names.server_name,
        "ja4": names.ja4,
        "http_method": names.http_method,
        "rank": round(details.rank, 4) if finding.is_lead else None,
        "doubt": details.doubt if finding.is_lead else None,
        "withheld": event.withheld,
        "model": event.model._asdict(),
        "evidence": _evidence(event),
    }


def _device(device: DeviceName | None) -> dict[str, Any] | None:
    if not device or not (device.label or device.name or device.mac):
        return None
    return device._asdict() | {"vendor": vendor_of(device.mac)}


def _evidence(event: "Event") -> dict[str, Any]:
    evidence, skew = event.evidence, event.finding.skew
    traffic = [(round(max(at - evidence.start, 0) / SECOND, 3), n) for at, n in event.traffic]
    return {
        "summary": evidence.details.summary,
        "facts": evidence.details.facts,
        "filter": filter_of(evidence, skew),
        "first_seen": timestamp(evidence.start - skew),
        "last_seen": timestamp(evidence.last - skew),
        "flows": evidence.flows,
        "accepted": evidence.accepted,
        "refused": evidence.refused,
        "packets": evidence.packets,
        "bytes": evidence.payload_bytes,
        "sources": evidence.sources,
        "targets": evidence.targets,
        "src_network": _network(evidence.source_network),
        "dest_network": _network(evidence.target_network),
        "ports": evidence.ports,
        "top_sources": top_addresses(evidence.top_sources[:TOP_SHOWN]),
        "top_targets": top_addresses(evidence.top_targets[:TOP_SHOWN]),
        "top_ports": [{"port": p, "packets": n} for p, n in evidence.top_ports[:TOP_SHOWN]],
        "traffic": traffic if len(traffic) > 1 else None,
        **evidence.details.fields(),
    }


def _network(network: Network | None) -> str | None:
    return str(network) if network and not is_one_host(network) else None
