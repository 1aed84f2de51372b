"""The rankings of traffic: services, domains, conversations, hosts and long connections."""

from collections.abc import Callable
from functools import lru_cache

import cython

from nidsd.daemon.inventory.domains import domain_of
from nidsd.features.protocols import WITH_PORTS
from nidsd.features.rows.connections import Connection, Connections
from nidsd.features.rows.totals import Totals
from nidsd.features.units import SECOND

MAX_CONNECTIONS = 65_536  # followed at once
MAX_TOTALS = 65_536  # in each ranking
MAX_LONG = 1000  # past this, the shorter half is forgotten
LONG = 120 * SECOND  # the most that one flow lasts


@cython.final
@cython.cclass
class Traffic:
    """The totals of the connections that have ended. Addresses are packed."""

    connections = cython.declare(object, visibility="readonly")
    services = cython.declare(object, visibility="readonly")
    domains = cython.declare(object, visibility="readonly")
    conversations = cython.declare(object, visibility="readonly")
    hosts = cython.declare(object, visibility="readonly")
    long_count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    _long: list[Connection]
    _domain_of: Callable[[str], str]

    def __init__(self) -> None:
        self.connections = Connections(MAX_CONNECTIONS, self._add)
        self.services = Totals(MAX_TOTALS)  # by protocol and port; the clients send
        self.domains = Totals(MAX_TOTALS)
        self.conversations = Totals(MAX_TOTALS)  # by two addresses, joined; the lower sends
        self.hosts = Totals(MAX_TOTALS)  # only what each has sent
        self.long_count = 0
        self._long = []
        self._domain_of = lru_cache(4096)(domain_of)

    def longest(self, count: int) -> list[Connection]:
        return sorted(self._long, key=lambda one: (-one.duration, one.start))[:count]

    def _add(self, one: Connection) -> None:
        client, server, name, count = one.client, one.server, one.name, one.flows > 0
        packets, up, down = one.packets + one.packets_back, one.payload, one.payload_back
        port = one.server_port if one.protocol in WITH_PORTS else None
        self.services.add((one.protocol, port), "", count, packets, up, down)
        if name:
            self.domains.add(self._domain_of(name) or name, name, count, packets, up, down)
        if client <= server:
            self.conversations.add(client + server, name, count, packets, up, down)
        else:
            self.conversations.add(server + client, name, count, packets, down, up)
        if one.packets:
            self.hosts.add(client, "", count, one.packets, up, 0)
        if one.packets_back:
            self.hosts.add(server, name, count, one.packets_back, down, 0)
        if one.duration > LONG and port is not None and one.packets and one.packets_back:
            self.long_count += 1
            self._long.append(one)
            if len(self._long) > MAX_LONG:
                self._long = self.longest(MAX_LONG // 2)
