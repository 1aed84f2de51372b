"""How much an incident matters to this operator, and whether there is room to say so."""

from typing import Literal

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.events import Address, Conversation
from nidsd.models.info import Family

Direction = Literal["inbound", "outbound", "internal", "external"]

MINUTE = 60_000_000
_DIRECTIONS: dict[tuple[bool, bool], Direction] = {
    (False, True): "inbound",
    (True, False): "outbound",
    (True, True): "internal",
    (False, False): "external",
}


class Policy:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._allowances: dict[int, tuple[float, int]] = {}

    def direction(self, flow: Conversation) -> Direction:
        return _DIRECTIONS[self._is_home(flow.source), self._is_home(flow.target)]

    def severity(self, flow: Conversation, family: Family) -> int:
        """An attack from inside means a compromised host, whatever its kind."""
        return 1 if self._is_home(flow.source) else family.severity

    def allows_alert(self, severity: int, now: int) -> bool:
        """Each severity has its own allowance, so routine alerts cannot crowd out grave ones."""
        most = self.config.max_alerts_per_minute
        left, since = self._allowances.get(severity, (most, now))
        left = min(most, left + (now - since) * most / MINUTE)
        self._allowances[severity] = (left - (left >= 1), now)
        return left >= 1

    def _is_home(self, address: Address) -> bool:
        return any(address in network for network in self.config.home_networks)
