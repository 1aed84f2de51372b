"""Finds what no one sensor can: an outside source, or a rare server, that several sites have seen.

Each is a lead. The sites' own findings have already woken whoever they should.
"""

import hashlib
from ipaddress import ip_address
from sqlite3 import Connection
from typing import NamedTuple

from nidsd.daemon.config.schema import PRIVATE_RANGES
from nidsd.daemon.findings.classes import attack_class
from nidsd.daemon.findings.eve import signature_of
from nidsd.daemon.findings.record import ModelFields, Record, Signature, timestamp
from nidsd.daemon.state.changes import FindingRow
from nidsd.daemon.wording import counted
from nidsd.features.addresses import parse_network
from nidsd.features.units import DAY

WINDOW = 7 * DAY
SENSORS_KEPT, SENSORS_NAMED = 32, 5
SOURCE, SERVER = "shared_source", "shared_server"
# The same address in these is another host at another site.
LOCAL = [*PRIVATE_RANGES, "100.64.0.0/10", "169.254.0.0/16", "127.0.0.0/8", "0.0.0.0/8", "::/127"]
LOCAL_NETWORKS = list(map(parse_network, [*LOCAL, "224.0.0.0/3", "ff00::/8"]))
DOUBTS = {
    SOURCE: "many scanners try the whole Internet, and each site has its own finding",
    SERVER: "one product at several sites looks like this too",
}


class Suspect(NamedTuple):
    """The class of lead that it would make, and its address or domain."""

    attack: str
    name: str


def suspect_in(record: Record) -> Suspect | None:
    own = record.nidsd
    suspect = attack_class(own.attack).suspect
    if suspect == "server":
        is_by_dns = own.evidence.facts == "dns"  # whose address is only a resolver's
        if own.domain and (is_by_dns or own.direction == "outbound"):
            return Suspect(SERVER, own.domain)
        if own.direction == "outbound" and not is_by_dns and _is_public(record.dest_ip):
            return Suspect(SERVER, record.dest_ip)
    is_attack = suspect == "source" and record.event_type != "lead"
    is_one_outsider = own.direction in ("inbound", "external") and own.evidence.sources == 1
    if is_attack and is_one_outsider and _is_public(record.src_ip):
        return Suspect(SOURCE, record.src_ip)
    return None


def note(state: Connection, suspect: Suspect, row: FindingRow, record: Record) -> None:
    evidence = record.nidsd.evidence
    rank = row.rank + 0.1 if row.is_lead else 0.95
    if suspect.attack == SOURCE:
        rank = 0.7 if record.nidsd.verified else 0.5
    hosts = evidence.targets if suspect.attack == SOURCE else evidence.sources
    counts = evidence.flows, evidence.accepted, evidence.refused, evidence.packets, evidence.bytes
    state.execute(
        f"REPLACE INTO suspects VALUES ({', '.join('?' * 13)})",
        [*suspect, row.sensor, row.id, row.first_seen, row.last_seen, rank, hosts, *counts],
    )


def lead_of(
    state: Connection, suspect: Suspect, latest: FindingRow, record: Record, hub: str
) -> Record | None:
    """From each site's latest finding within a week of this one, whose flow is the example."""
    rows = "suspects WHERE (class, suspect) = (?, ?) AND abs(last_seen - ?) <= ?"
    values = *suspect, latest.last_seen, WINDOW
    sites, first, last, rank, hosts, *counts = state.execute(
        "SELECT count(*), min(first_seen), max(last_seen), max(rank), sum(hosts), sum(flows),"
        f" sum(accepted), sum(refused), sum(packets), sum(bytes) FROM {rows}",
        values,
    ).fetchone()
    if sites < 2:
        return None
    query = f"SELECT sensor FROM {rows} ORDER BY last_seen DESC, sensor LIMIT {SENSORS_KEPT}"
    sensors = [sensor for (sensor,) in state.execute(query, values)]
    more = f" and {sites - SENSORS_NAMED:,} more" * (sites > SENSORS_NAMED)
    did = "attacked" if suspect.attack == SOURCE else "had beacons or tunnels from"
    digest = hashlib.sha256(" ".join(suspect).encode()).hexdigest()
    evidence = {
        "summary": f"{suspect.name} {did} {counted(sites, 'site')} within a week:"
        f" {', '.join(sensors[:SENSORS_NAMED])}{more}",
        "first_seen": timestamp(first),
        "last_seen": timestamp(last),
        "targets" if suspect.attack == SOURCE else "sources": hosts,
        **dict(zip(("flows", "accepted", "refused", "packets", "bytes"), counts, strict=True)),
        **dict.fromkeys(
            ("facts", "tries", "open_ports", "check_ins", "src_network", "dest_network")
        ),
        **{key: list[object]() for key in ("top_sources", "top_targets", "top_ports", "inputs")},
        "ports": 0,
    }
    own = {
        "attack": suspect.attack,
        "incident_id": digest[:12],
        "state": "end",
        "suspect": suspect.name,
        "sensors": sensors,
        **dict.fromkeys(("score", "rank"), round(min(rank, 1), 4)),
        "doubt": DOUBTS[suspect.attack],
        **dict.fromkeys(("end_reason", "src_device", "dest_device")),
        **dict.fromkeys(("domain", "server_name") if suspect.attack == SOURCE else ()),
        "model": ModelFields(name="none", hash=""),
        "evidence": record.nidsd.evidence.model_copy(update=evidence),
    }
    signature = signature_of(suspect.attack, record.alert.severity, record.nidsd.direction)
    return record.model_copy(
        update={
            "flow_id": int(digest[:12], 16),
            "host": hub,
            "event_type": "lead",
            "alert": Signature(**signature),
            "nidsd": record.nidsd.model_copy(update=own),
        }
    )


def _is_public(text: str) -> bool:
    address = ip_address(text)
    return not any(address in network for network in LOCAL_NETWORKS)
