"""Notices as alert records."""

import base64
import hashlib
import json
import struct
import zlib
from datetime import UTC, datetime, timedelta

from nidsd.daemon.detection.classifier.incidents import Notice
from nidsd.daemon.detection.events import Address, Conversation
from nidsd.daemon.detection.wording import describe
from nidsd.daemon.outputs.alerts import record
from nidsd.models.model import Model

TOP_SHOWN = 5
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
PROTOCOLS = {1: "ICMP", 2: "IGMP", 6: "TCP", 17: "UDP", 47: "GRE", 58: "IPv6-ICMP", 132: "SCTP"}
WITH_PORTS = {6, 17, 132}
ICMP = {1, 58}
# Signature id, name, and the nearest of Suricata's classifications.
SIGNATURES = {
    "portscan": (1_900_001, "port scan", "Detection of a Network Scan"),
    "dos": (1_900_002, "denial of service", "Attempted Denial of Service"),
    "ddos": (1_900_003, "distributed denial of service", "Attempted Denial of Service"),
    "bruteforce": (1_900_004, "password guessing", "Attempted User Privilege Gain"),
}


def record_of(notice: Notice, model: Model, interface: str) -> record.Record:
    incident, flow = notice.incident, notice.flow
    community = community_id(flow)
    seed = f"{community} {incident.passed.time} {incident.serial}"
    number = int.from_bytes(hashlib.sha256(seed.encode()).digest()[:6])
    has_ports, is_icmp = flow.protocol in WITH_PORTS, flow.protocol in ICMP
    ends = list(map(str, flow.tunnel))
    return record.Record(
        timestamp=timestamp(notice.time),
        flow_id=number,
        in_iface=interface,
        event_type="alert" if notice.event == "start" else "incident",
        src_ip=str(flow.source),
        src_port=flow.source_port if has_ports else None,
        dest_ip=str(flow.target),
        dest_port=flow.target_port if has_ports else None,
        proto=PROTOCOLS.get(flow.protocol, f"{flow.protocol:03}"),
        icmp_type=flow.icmp_type if is_icmp else None,
        icmp_code=flow.icmp_code if is_icmp else None,
        community_id=community,
        tunnel=record.Tunnel(src_ip=ends[0], dest_ip=ends[1]) if ends else None,
        alert=_signature(notice),
        nidsd=record.Finding(
            attack=incident.attack,
            score=round(notice.evidence.score, 4),
            incident_id=f"{number:012x}",
            state=notice.event,
            direction=incident.direction,
            model=record.ModelName(name=model.info.name, hash=model.hash),
            evidence=_evidence(notice),
        ),
    )


def line_of(alert: record.Record) -> bytes:
    """ASCII alone, so that no name can break the line or steer a terminal."""
    fields = alert.model_dump(by_alias=True, exclude_none=True)
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def timestamp(microseconds: int) -> str:
    return f"{EPOCH + timedelta(microseconds=microseconds):%Y-%m-%dT%H:%M:%S.%f}+0000"


def community_id(flow: Conversation) -> str:
    """The package takes 60 microseconds for one, so it is only asked about the hard cases."""
    if flow.protocol in WITH_PORTS:
        ends = (flow.source.packed, flow.source_port), (flow.target.packed, flow.target_port)
        (low, low_port), (high, high_port) = sorted(ends)
        text = bytes(2) + low + high + struct.pack("!BxHH", flow.protocol, low_port, high_port)
        return "1:" + base64.b64encode(hashlib.sha1(text).digest()).decode()
    from communityid import CommunityID, FlowTuple

    kinds = (flow.icmp_type, flow.icmp_code) if flow.protocol in ICMP else ()
    return str(
        CommunityID().calc(FlowTuple(flow.protocol, str(flow.source), str(flow.target), *kinds))
    )


def _signature(notice: Notice) -> record.Signature:
    attack = notice.incident.attack
    own = (1_000_000 + zlib.crc32(attack.encode()) % 900_000, attack, "Misc Attack")
    number, name, category = SIGNATURES.get(attack, own)
    return record.Signature(
        action="allowed",
        gid=1,
        signature_id=number,
        rev=1,
        signature=f"nidsd: {name}",
        category=category,
        severity=notice.incident.severity,
        metadata={"class": [attack], "direction": [notice.incident.direction]},
    )


def _evidence(notice: Notice) -> record.Evidence:
    evidence, incident = notice.evidence, notice.incident
    return record.Evidence(
        summary=describe(evidence, incident.family),
        first_seen=timestamp(evidence.start - incident.passed.skew),
        last_seen=timestamp(evidence.last - incident.passed.skew),
        flows=evidence.flows,
        accepted=evidence.accepted,
        packets=evidence.packets,
        bytes=evidence.payload_bytes,
        sources=evidence.sources,
        targets=evidence.targets,
        ports=evidence.ports,
        top_sources=_top(evidence.top_sources),
        top_targets=_top(evidence.top_targets),
        top_ports=[
            record.TopPort(port=port, packets=packets)
            for port, packets in evidence.top_ports[:TOP_SHOWN]
        ],
        inputs=[
            record.Input(name=name, value=round(value, 3), weight=round(weight, 2))
            for name, value, weight in incident.inputs
        ],
    )


def _top(ranked: list[tuple[Address, int]]) -> list[record.TopAddress]:
    return [record.TopAddress(ip=str(ip), packets=packets) for ip, packets in ranked[:TOP_SHOWN]]
