"""The snapshot of counters that the metrics, the summary and the report read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nidsd.daemon.detection.detector import ModelStats as ModelStats
from nidsd.daemon.detection.detector import PeerModelStats as PeerModelStats
from nidsd.daemon.findings.policy import AlertStats
from nidsd.daemon.inventory.inventory import Inventory
from nidsd.daemon.wording import counted
from nidsd.features.meter import FlowMeter


class PacketStats(NamedTuple):
    """Packets, from the decoder to the flow table."""

    read: int
    bytes: int  # on the wire
    used: int
    skipped: Mapping[str, int]  # by reason
    clock_anomalies: Mapping[str, int]


class FlowStats(NamedTuple):
    """The flow table."""

    open: int
    capacity: int
    finished: int
    evicted: int
    forgotten: int  # before their time-wait was over


class InventoryStats(NamedTuple):
    """Names, devices and peers."""

    messages: Mapping[str, int]  # that may hold a name, by what came of them
    devices: int
    peers: int
    discards: Mapping[str, int]  # by reason


class TimelineStats(NamedTuple):
    """Packets and bytes in bins of equal width. Times are steady."""

    start: int
    last: int
    skew: int
    width: int
    packets: tuple[int, ...]
    bytes: tuple[int, ...]


class InterfaceStats(NamedTuple):
    """One interface of a live capture."""

    up: bool
    packets: int
    ring_drops: int
    interface_drops: int


class OutputStats(NamedTuple):
    """One output."""

    written_lines: int
    lost_lines: int
    queued_bytes: int


class StateStats(NamedTuple):
    """The database."""

    is_up: bool
    bytes: int
    errors: Mapping[str, int]  # by reason
    lost: int  # rows
    displaced: int  # findings, by the cap on its size


class KeptPacketStats(NamedTuple):
    """The files of alerts' packets."""

    files: int
    bytes: int
    left_out: int  # packets, by the cap for each alert
    cut_short: int  # alerts, by the bounds on all of them
    displaced: int  # files
    lost: int  # files that were not written


class NotifyStats(NamedTuple):
    """One service that is notified."""

    sent: int  # messages
    failures: int  # tries
    waiting: int  # alerts
    is_failing: bool
    given_up: int = 0  # alerts


class PublishStats(NamedTuple):
    """The way to a hub. It counts findings and devices."""

    is_up: bool
    fault: str | None
    sent: int
    backlog: int
    lost: int


@dataclass(frozen=True)
class Stats:
    """Every counter at one moment. The driver adds those from `outputs` on."""

    packets: PacketStats
    flows: FlowStats
    timeline: TimelineStats | None
    model: ModelStats | None
    peer_model: PeerModelStats | None
    incidents_evicted: int
    alerts: AlertStats
    inventory: InventoryStats
    outputs: Mapping[str, OutputStats] = field(default_factory=dict)
    unlabelled_flows: int = 0
    state: StateStats | None = None
    kept_packets: KeptPacketStats | None = None
    notify: Mapping[str, NotifyStats] = field(default_factory=dict)
    publish: PublishStats | None = None
    interfaces: Mapping[str, InterfaceStats] = field(default_factory=dict)
    reloads: Mapping[str, int] = field(default_factory=dict)

    @property
    def crowding(self) -> str | None:
        """What a full table of incidents has cost, in words."""
        evicted, lost = self.incidents_evicted, self.model.votes_lost if self.model else 0
        costs = (
            f"{counted(evicted, 'incident')} ended early, and {counted(lost, 'vote')} opened none"
        )
        return f"too many incidents were open at once: {costs}" if evicted or lost else None


def meter_stats(meter: FlowMeter) -> tuple[PacketStats, FlowStats, TimelineStats | None]:
    decoder, table, line = meter.decoder, meter.table, meter.timeline
    store, anomalies = table.store, meter.clock.anomalies()
    timeline = None
    if line:
        packets, sizes = map(tuple, line.totals())
        timeline = TimelineStats(line.start, line.last, line.skew, line.width, packets, sizes)
    return (
        PacketStats(decoder.frames, decoder.bytes, table.packets, meter.skips(), anomalies),
        FlowStats(
            store.count, store.capacity, table.finished, table.evicted, table.time_wait.forgotten
        ),
        timeline,
    )


def inventory_stats(meter: FlowMeter, inventory: Inventory) -> InventoryStats:
    devices, peers = inventory.devices, inventory.peers
    discards = {
        "too_many_new": devices.refused + inventory.link.stations.refused,
        "devices_full": devices.evicted,
        "peers_full": peers.evicted,
        "link_full": inventory.link.stations.evicted,
        "names_full": inventory.servers.forgotten,
        "openings_full": inventory.openings.by_flow.forgotten,
        "history_full": inventory.history.lumped if inventory.history else 0,
        **inventory.servers.shares.discards,
    }
    return InventoryStats(meter.decoder.names.counts(), len(devices.by_id), peers.count, discards)
