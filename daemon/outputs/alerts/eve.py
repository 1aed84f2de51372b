"""Events as alert records."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from nidsd.daemon.detection.attack_classes import attack_class
from nidsd.daemon.detection.events import IncidentEvent, Withheld
from nidsd.daemon.detection.wording import describe, doubt, open_ports
from nidsd.daemon.inventory.records import DeviceName
from nidsd.daemon.inventory.vendors import vendor_of
from nidsd.daemon.outputs.alerts import record
from nidsd.daemon.outputs.alerts.wireshark import filter_of
from nidsd.features import protocols
from nidsd.features.addresses import Address, Network, address_text, is_one_host
from nidsd.features.facts.patterns import Pattern

TOP_SHOWN = 5
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)


def record_of(event: IncidentEvent) -> record.Record:
    incident, flow = event.incident, event.flow
    community = flow.community_id
    seed = f"{community} {incident.opened} {incident.serial}"
    seed += f" {event.attack} {event.evidence.account.facts}" if event.evidence.account else ""
    number = int.from_bytes(hashlib.sha256(seed.encode()).digest()[:6])
    has_ports, is_icmp = flow.protocol in protocols.WITH_PORTS, flow.protocol in protocols.ICMPS
    ends = list(map(str, flow.tunnel))
    return record.Record(
        timestamp=timestamp(event.time),
        flow_id=number,
        host=event.sensor,
        in_iface=event.interface,
        event_type=_event_type(event),
        src_ip=address_text(flow.client),
        src_port=flow.client_port if has_ports else None,
        dest_ip=address_text(flow.server),
        dest_port=flow.server_port if has_ports else None,
        proto="ARP"
        if event.evidence.pattern is Pattern.ARP
        else protocols.NAMES.get(flow.protocol, f"{flow.protocol:03}"),
        icmp_type=flow.icmp_type if is_icmp else None,
        icmp_code=flow.icmp_code if is_icmp else None,
        community_id=community,
        tunnel=record.Tunnel(src_ip=ends[0], dest_ip=ends[1]) if ends else None,
        alert=_signature(event),
        nidsd=record.Finding(
            attack=event.attack,
            score=round(event.evidence.score, 4),
            incident_id=f"{number:012x}",
            state="end" if event.state == "withheld" else event.state,
            end_reason="muted" if event.is_muted else None,
            direction=event.direction,
            verified=event.evidence.verified,
            src_device=_device(event.names.source),
            dest_device=_device(event.names.target),
            domain=event.names.domain,
            server_name=event.names.server_name,
            rank=round(event.evidence.rank, 4) if incident.is_lead else None,
            doubt=doubt(event.evidence) if incident.is_lead else None,
            withheld=_withheld(event.withheld) if event.withheld else None,
            model=record.ModelName(name=event.model.name, hash=event.model.hash),
            evidence=_evidence(event),
        ),
    )


def line_of(alert: record.Record) -> bytes:
    """ASCII alone, so that no name can break the line or steer a terminal."""
    fields = alert.model_dump(by_alias=True, exclude_none=True)
    return _ENCODER.encode(fields).encode() + b"\n"


def parse_line(line: str) -> record.Record:
    return record.Record.model_validate_json(line)


def timestamp(microseconds: int) -> str:
    moment = EPOCH + timedelta(microseconds=microseconds)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "+0000")


def microseconds_in(stamp: str) -> int:
    return (datetime.fromisoformat(stamp) - EPOCH) // timedelta(microseconds=1)


def _event_type(event: IncidentEvent) -> Literal["alert", "incident", "lead", "withheld"]:
    if event.withheld:
        return "withheld"
    if event.incident.is_lead:
        return "lead"
    return "alert" if event.state == "start" else "incident"


def _device(device: DeviceName | None) -> record.Device | None:
    if not device or not (device.label or device.name or device.mac):
        return None
    return record.Device(**device._asdict(), vendor=vendor_of(device.mac))


def _withheld(total: Withheld) -> record.Withheld:
    return record.Withheld(
        incidents=total.incidents,
        packets=total.packets,
        top_sources=_top(total.top_sources),
        votes_lost=total.votes_lost,
    )


def _signature(event: IncidentEvent) -> record.Signature:
    kind = attack_class(event.attack)
    return record.Signature(
        action="allowed",
        gid=1,
        signature_id=kind.signature_id,
        rev=1,
        signature=f"nidsd: {kind.title}",
        category=kind.category,
        severity=event.severity,
        metadata={"class": [event.attack], "direction": [event.direction]},
    )


def _evidence(event: IncidentEvent) -> record.Evidence:
    evidence, incident = event.evidence, event.incident
    times = evidence.account.check_ins if evidence.account else ()
    pattern = evidence.pattern.name.lower() if evidence.pattern else None
    return record.Evidence(
        summary=describe(event),
        facts=evidence.account.facts if evidence.account else pattern,
        filter=filter_of(event),
        refused=evidence.refused,
        tries=evidence.tries or None,
        check_ins=[(round((at - times[0][0]) / 1e6, 1), size) for at, size in times] or None,
        open_ports=list(open_ports(event)) if incident.family == "portscan" else None,
        first_seen=timestamp(evidence.start - incident.skew),
        last_seen=timestamp(evidence.last - incident.skew),
        flows=evidence.flows,
        accepted=evidence.accepted,
        packets=evidence.packets,
        bytes=evidence.payload_bytes,
        sources=evidence.sources,
        targets=evidence.targets,
        src_network=_network(evidence.source_network),
        dest_network=_network(evidence.target_network),
        ports=evidence.ports,
        top_sources=_top(evidence.top_sources[:TOP_SHOWN]),
        top_targets=_top(evidence.top_targets[:TOP_SHOWN]),
        top_ports=[
            record.TopPort(port=port, packets=packets)
            for port, packets in evidence.top_ports[:TOP_SHOWN]
        ],
        inputs=[
            record.Input(name=name, value=round(value, 3), weight=round(weight, 2), meaning=meaning)
            for name, value, weight, meaning in incident.inputs
        ],
    )


def _network(network: Network | None) -> str | None:
    return str(network) if network and not is_one_host(network) else None


def _top(ranked: Sequence[tuple[Address, int]]) -> list[record.TopAddress]:
    return [record.TopAddress(ip=address_text(ip), packets=packets) for ip, packets in ranked]
