"""The devices of one replay, and their peers."""

import heapq
from collections.abc import Callable
from typing import Any, TypeVar

from nidsd.daemon.config.schema import Config
from nidsd.daemon.inventory.devices import MAX_ADDRESSES, MAX_DEVICES
from nidsd.daemon.inventory.inventory import Inventory
from nidsd.daemon.inventory.peers import MAX_PEERS
from nidsd.daemon.inventory.records import DeviceRecord, PeerRecord, Records
from nidsd.features.flow_batch import FlowBatch
from nidsd.features.rows.totals import Total

Key = TypeVar("Key")
Row = TypeVar("Row", DeviceRecord, PeerRecord)
TotalOf = Callable[[str], Total | None]  # an address


class Devices:
    """The sum of the replay's inventories: there is one for each labelled capture.

    With a state, the pipeline's inventory also holds earlier runs. Then this keeps one of its own,
    and takes from the pipeline's only the names and labels that it remembers.
    """

    def __init__(self, config: Config) -> None:
        self.is_partial = False
        self._devices: dict[str, DeviceRecord] = {}
        self._peers: dict[tuple[str, str, int, int], PeerRecord] = {}
        self._own = Inventory([], 0) if config.state else None
        if self._own:
            self._own.configure(config.home_networks, dict(config.device_labels))

    def follow(self, inventory: Any) -> None:
        self._followed = inventory

    def add(self, batch: FlowBatch) -> None:
        if self._own:
            self._own.begin(batch, False)
            self._own.advance()
            self._own.end(batch)

    def finish(self) -> None:
        """Add the inventory that has ended."""
        inventory, remembered = self._own or self._followed, self._followed.devices.by_id
        records = inventory.records()
        for device in records.devices:
            known = self._devices.get(device.id)
            name = device.name or (known and known.name)
            label = device.label
            if (same := remembered.get(device.id)) is not None:
                name = name or same.named(None).name
                label = self._followed.devices.label_of(same) or label
            addresses = dict.fromkeys([*device.addresses, *(known.addresses if known else ())])
            self._devices[device.id] = _sum(device, known)._replace(
                label=label, name=name or None, addresses=tuple(addresses)[:MAX_ADDRESSES]
            )
        for peer in records.peers:
            self._peers[peer[:4]] = _sum(peer, self._peers.get(peer[:4]))
        lost = inventory.devices.refused + inventory.devices.evicted + inventory.peers.evicted
        self.is_partial |= lost or len(self._devices) > MAX_DEVICES or len(self._peers) > MAX_PEERS
        self._devices = _busiest(self._devices, MAX_DEVICES)
        self._peers = _busiest(self._peers, MAX_PEERS)

    def records(self, total_of: TotalOf) -> Records:
        devices = [_with_all_payload(device, total_of) for device in self._devices.values()]
        return Records(tuple(devices), tuple(self._peers.values()))


def _with_all_payload(device: DeviceRecord, total_of: TotalOf) -> DeviceRecord:
    """Count as the rankings do: with retransmissions, and with what nobody answered.

    The inventory's counts stand where they are larger, as for a device that has lost an address.
    """
    totals = list(filter(None, map(total_of, device.addresses)))
    return device._replace(
        sent=max(device.sent, sum(total.sent for total in totals)),
        received=max(device.received, sum(total.received for total in totals)),
    )


def _sum(row: Row, earlier: Row | None) -> Row:
    if not earlier:
        return row
    return row._replace(
        first_seen=min(row.first_seen, earlier.first_seen),
        last_seen=max(row.last_seen, earlier.last_seen),
        sent=row.sent + earlier.sent,
        received=row.received + earlier.received,
    )


def _busiest(rows: dict[Key, Row], count: int) -> dict[Key, Row]:
    if len(rows) <= count:
        return rows
    return dict(heapq.nlargest(count, rows.items(), key=lambda one: one[1].sent + one[1].received))
