"""Rows to be written. A later change to a row replaces an earlier."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from nidsd.daemon.findings.record import Record, line_of, microseconds_in
from nidsd.daemon.inventory.records import DeviceRecord, PeerRecord, Records

BULK = "findings", "devices", "peers", "domains"
ROW_BYTES, DEVICE_BYTES = 150, 400  # in the file, usually at most


class FindingRow(NamedTuple):
    """An incident or a lead, as its table has it."""

    id: str
    is_lead: bool
    is_open: bool
    attack: str
    severity: int
    rank: float
    raised: int
    first_seen: int
    last_seen: int
    src_ip: str
    dest_ip: str
    src_device: str | None
    dest_device: str | None
    domain: str | None
    mute: int | None
    record: str
    sensor: str
    last_active: int | None = None  # in run time
    handled: int | None = None
    note: str | None = None


class SensorRow(NamedTuple):
    """A sensor's latest word on its health. In its own state its status is `own`."""

    name: str
    started: int
    last_seen: int
    packets: int
    problems: str
    backlog: int = 0
    status: Literal["own", "hub", "live", "stopped", "silent", "replay"] = "own"


def id_at(sensor: str | None, id: str) -> str:
    """A hub's id for a sensor's finding or device."""
    return f"{id}@{sensor}" if sensor else id


def sensor_in(id: str) -> str | None:
    return id.partition("@")[2] or None


def row_of(record: Record, sensor: str | None = None) -> FindingRow:
    """`sensor` is given at a hub."""
    own, evidence = record.nidsd, record.nidsd.evidence
    return FindingRow(
        id_at(sensor, own.incident_id),
        record.event_type == "lead",
        own.state != "end",
        own.attack,
        record.alert.severity,
        own.rank or 0,
        microseconds_in(record.timestamp),
        microseconds_in(evidence.first_seen),
        microseconds_in(evidence.last_seen),
        record.src_ip,
        record.dest_ip,
        id_at(sensor, own.src_device.id if own.src_device else record.src_ip),
        id_at(sensor, own.dest_device.id if own.dest_device else record.dest_ip),
        own.domain,
        None,
        line_of(record).decode().rstrip(),
        record.host,
    )


@dataclass
class Changes:
    """Rows by their keys. None deletes one; `gone_devices` go first, with their peers."""

    findings: dict[str, FindingRow] = field(default_factory=dict)
    devices: dict[str, DeviceRecord] = field(default_factory=dict)
    peers: dict[tuple[str, str, int, int], PeerRecord | None] = field(default_factory=dict)
    domains: dict[str, tuple[str, str, int]] = field(default_factory=dict)
    routers: dict[str, int] = field(default_factory=dict)
    gone_devices: set[str] = field(default_factory=set)
    sensors: dict[str, SensorRow] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, vars(self).values()))

    @property
    def size(self) -> int:
        """About the most bytes that they will take in the file."""
        return sum(_bytes_of(row) for name in BULK for row in getattr(self, name).values())

    def split(self, size: int) -> tuple["Changes", "Changes"]:
        """The first rows, up to about so many bytes; and the rest."""
        first, rest = replace(self, findings={}, devices={}, peers={}, domains={}), Changes()
        for name in BULK:
            for key, row in getattr(self, name).items():
                getattr(first if size > 0 else rest, name)[key] = row
                size -= _bytes_of(row)
        return first, rest

    def add_finding(self, row: FindingRow) -> None:
        known = self.findings.get(row.id)
        self.findings[row.id] = row._replace(raised=known.raised) if known else row

    def add_records(self, records: Records) -> None:
        if gone := set(records.gone_devices):
            self.gone_devices |= gone
            self.devices = {id: one for id, one in self.devices.items() if id not in gone}
            self.peers = {key: one for key, one in self.peers.items() if key[0] not in gone}
        self.peers |= dict.fromkeys(records.gone_peers)
        self.devices |= {one.id: one for one in records.devices}
        self.peers |= {one[:4]: one for one in records.peers}
        self.domains |= {one[0]: one for one in records.domains}
        self.routers |= dict(records.routers)


def _bytes_of(row: object) -> int:
    if isinstance(row, FindingRow):
        return 3 * len(row.record)
    return DEVICE_BYTES if isinstance(row, DeviceRecord) else ROW_BYTES
