"""Events as alert records, in plain dictionaries: pydantic is slow to import.

The keys, their order and the values' types are those of `record.Record`.
"""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from nidsd.daemon.detection.events import IncidentEvent, Input, Withheld
from nidsd.daemon.detection.wording import describe, doubt, open_ports
from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.findings.wireshark import filter_of
from nidsd.daemon.inventory.records import DeviceName
from nidsd.daemon.inventory.vendors import vendor_of
from nidsd.features import protocols
from nidsd.features.addresses import Address, Network, address_text, is_one_host
from nidsd.features.facts.patterns import Pattern

TOP_SHOWN = 5
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)

Fields = dict[str, Any]  # a record or a part of one, as its line has it


def fields_of(event: IncidentEvent) -> Fields:
    incident, flow = event.incident, event.flow
    community = flow.community_id
    seed = f"{community} {incident.opened} {incident.serial}"
    seed += f" {event.attack} {event.evidence.account.facts}" if event.evidence.account else ""
    number = int.from_bytes(hashlib.sha256(seed.encode()).digest()[:6])
    has_ports, is_icmp = flow.protocol in protocols.WITH_PORTS, flow.protocol in protocols.ICMPS
    ends, is_arp = list(map(str, flow.tunnel)), event.evidence.pattern is Pattern.ARP
    fields = {
        "timestamp": timestamp(event.time),
        "flow_id": number,
        "host": event.sensor,
        "in_iface": event.interface,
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
        "alert": _signature(event),
        "nidsd": _finding(event, f"{number:012x}"),
    }
    return _present(fields)


def line_of(record: Fields) -> bytes:
    """ASCII alone, so that no name can break the line or steer a terminal."""
    return _ENCODER.encode(record).encode() + b"\n"


def ended_by_crash(record: Fields, last_seen: int) -> Fields:
    """The end of a finding that a crash has left open, from its latest record."""
    own: Fields = {}
    for key, value in record["nidsd"].items():
        own |= {"state": "end", "end_reason": "crash"} if key == "state" else {key: value}
    return record | {
        "timestamp": max(record["timestamp"], timestamp(last_seen)),
        "event_type": "lead" if record["event_type"] == "lead" else "incident",
        "nidsd": own,
    }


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


def _present(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def _finding(event: IncidentEvent, incident_id: str) -> Fields:
    evidence, is_lead = event.evidence, event.incident.is_lead
    fields = {
        "class": event.attack,
        "score": _rounded(evidence.score, 4),
        "incident_id": incident_id,
        "state": "end" if event.state == "withheld" else event.state,
        "end_reason": "muted" if event.is_muted else None,
        "direction": event.direction,
        "verified": bool(evidence.verified),
        "src_device": _device(event.names.source),
        "dest_device": _device(event.names.target),
        "domain": event.names.domain,
        "server_name": event.names.server_name,
        "rank": _rounded(evidence.rank, 4) if is_lead else None,
        "doubt": doubt(evidence) if is_lead else None,
        "withheld": _withheld(event.withheld) if event.withheld else None,
        "model": {"name": event.model.name, "hash": event.model.hash},
        "evidence": _evidence(event),
    }
    return _present(fields)


def _device(device: DeviceName | None) -> Fields | None:
    if not device or not (device.label or device.name or device.mac):
        return None
    return _present(device._asdict() | {"vendor": vendor_of(device.mac)})


def _withheld(total: Withheld) -> Fields:
    return {
        "incidents": total.incidents,
        "packets": total.packets,
        "top_sources": _top(total.top_sources),
        "votes_lost": total.votes_lost,
    }


def _signature(event: IncidentEvent) -> Fields:
    kind = attack_class(event.attack)
    return {
        "action": "allowed",
        "gid": 1,
        "signature_id": kind.signature_id,
        "rev": 1,
        "signature": f"nidsd: {kind.title}",
        "category": kind.category,
        "severity": event.severity,
        "metadata": {"class": [event.attack], "direction": [event.direction]},
    }


def _evidence(event: IncidentEvent) -> Fields:
    evidence, incident = event.evidence, event.incident
    times = evidence.account.check_ins if evidence.account else []
    pattern = evidence.pattern.name.lower() if evidence.pattern else None
    fields = {
        "summary": describe(event),
        "facts": evidence.account.facts if evidence.account else pattern,
        "filter": filter_of(event),
        "first_seen": timestamp(evidence.start - incident.skew),
        "last_seen": timestamp(evidence.last - incident.skew),
        "flows": evidence.flows,
        "accepted": evidence.accepted,
        "refused": evidence.refused,
        "tries": evidence.tries or None,
        "open_ports": list(open_ports(event)) if incident.family == "portscan" else None,
        "check_ins": [(round((at - times[0][0]) / 1e6, 1), size) for at, size in times] or None,
        "packets": evidence.packets,
        "bytes": evidence.payload_bytes,
        "sources": evidence.sources,
        "targets": evidence.targets,
        "src_network": _network(evidence.source_network),
        "dest_network": _network(evidence.target_network),
        "ports": evidence.ports,
        "top_sources": _top(evidence.top_sources[:TOP_SHOWN]),
        "top_targets": _top(evidence.top_targets[:TOP_SHOWN]),
        "top_ports": [
            {"port": port, "packets": packets} for port, packets in evidence.top_ports[:TOP_SHOWN]
        ],
        "inputs": list(map(_input, incident.inputs)),
    }
    return _present(fields)


def _input(one: Input) -> Fields:
    value, weight = _rounded(one.value, 3), _rounded(one.weight, 2)
    return {"name": one.name, "value": value, "weight": weight, "meaning": one.meaning}


def _rounded(number: float, digits: int) -> float:
    """A float even from an int, so that 1 is written as 1.0."""
    return float(round(number, digits))


def _network(network: Network | None) -> str | None:
    return str(network) if network and not is_one_host(network) else None


def _top(ranked: Sequence[tuple[Address, int]]) -> list[Fields]:
    return [{"ip": address_text(ip), "packets": packets} for ip, packets in ranked]
