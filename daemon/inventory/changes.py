"""What has changed in an inventory's tables, as records."""

from typing import Any

from nidsd.daemon.inventory.records import DeviceRecord, Records
from nidsd.features.addresses import mac_text


def record_of(device: Any, link: Any, devices: Any) -> DeviceRecord:
    via = link.via_of(device.mac)
    return device.record(devices.label_of(device))._replace(via=mac_text(via) if via else None)


def changes_of(link: Any, devices: Any, peers: Any, servers: Any, now: int, most: int) -> Records:
    """Of each table, the first so many. The routers are left out while `now` is not known."""
    return Records(
        devices=tuple(
            record_of(one, link, devices) for one in devices.unsaved[:most] if not one.is_gone
        ),
        peers=tuple(
            one.record() for one in peers.unsaved[:most] if one.device.peers.get(one.key) is one
        ),
        domains=tuple(servers.take_unsaved(most)),
        routers=tuple((mac_text(mac), now) for mac in link.routers if now),
        gone_devices=tuple(one.id for one in devices.gone),
        gone_peers=tuple((one.device.id, one.server, one.protocol, one.port) for one in peers.gone),
    )
