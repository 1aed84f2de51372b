"""The operator's own networks, which give an attack its direction."""

from collections.abc import Sequence
from typing import Any

from nidsd.daemon.detection.events import Detection, Direction
from nidsd.features.addresses import Address, Network

FROM_HOME = ("outbound", "internal")
_DIRECTIONS: dict[tuple[bool, bool], Direction] = {
    (False, True): "inbound",
    (True, False): "outbound",
    (True, True): "internal",
    (False, False): "external",
}


def direction_of(source: Address, target: Address, home: Sequence[Network]) -> Direction:
    def is_home(address: Address) -> bool:
        return any(address in network for network in home)

    return direction_between(is_home(source), is_home(target))


def direction_between(source_is_home: bool, target_is_home: bool) -> Direction:
    return _DIRECTIONS[source_is_home, target_is_home]


def severity_of(direction: Direction, from_outside: int) -> int:
    """An attack from inside means a compromised host, whatever its kind."""
    return 1 if direction in FROM_HOME else from_outside


def with_names(report: Detection, inventory: Any) -> Detection:
    """The inventory also knows the public IPv6 addresses of the devices at home."""
    flow, is_inside = report.evidence.example, inventory.devices.is_inside
    direction = direction_between(is_inside(flow.client), is_inside(flow.server))
    severity = severity_of(direction, report.severity)
    return report._replace(names=inventory.names_of(flow), direction=direction, severity=severity)
