"""The DNS look-ups that failed, by who asked."""

import heapq
from collections import Counter
from dataclasses import dataclass, field

from nidsd.daemon.inventory.questions import Asked

MAX_CLIENTS = 2048  # past this, the half with fewer failures is forgotten
MAX_NAMES = 32_768  # of all clients, 40 MB at most; past this, each keeps only its most asked
NAMES_KEPT = 5


@dataclass
class Client:
    """A host's failed look-ups."""

    address: str  # the latest that it asked from
    outcomes: Counter[str] = field(default_factory=Counter)
    names: Counter[str] = field(default_factory=Counter)
    has_lost_names: bool = False


class Failures:
    """The clients, by their devices' ids or else by their addresses."""

    def __init__(self) -> None:
        self.count, self.is_partial = 0, False
        self._clients: dict[str, Client] = {}
        self._name_count = 0

    def __len__(self) -> int:
        return len(self._clients)

    def add(self, asked: Asked) -> None:
        if len(self._clients) > MAX_CLIENTS or self._name_count > MAX_NAMES:
            self._make_room()
        key = asked.device or asked.client
        client = self._clients.get(key) or self._clients.setdefault(key, Client(asked.client))
        # IPv4's is the one that people know a device by.
        if ":" in client.address or ":" not in asked.client:
            client.address = asked.client
        self.count += 1
        self._name_count += asked.name not in client.names
        client.outcomes[asked.outcome] += 1
        client.names[asked.name] += 1

    def top(self, count: int) -> list[tuple[str, Client]]:
        return heapq.nlargest(count, self._clients.items(), key=lambda one: one[1].outcomes.total())

    def _make_room(self) -> None:
        if len(self._clients) > MAX_CLIENTS:
            self._clients, self.is_partial = dict(self.top(MAX_CLIENTS // 2)), True
        if self._name_count > MAX_NAMES:
            for client in self._clients.values():
                client.has_lost_names |= len(client.names) > NAMES_KEPT
                client.names = Counter(dict(client.names.most_common(NAMES_KEPT)))
        self._name_count = sum(len(client.names) for client in self._clients.values())
