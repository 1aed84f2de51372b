"""The rankings of traffic: services, domains, conversations, hosts and long connections."""

from collections.abc import Callable
from functools import lru_cache

import cython

from nidsd.daemon.inventory.domains import domain_of
from nidsd.features.protocols import WITH_PORTS
from nidsd.features.rows.connections import Connection, Connections
from nidsd.features.rows.totals import Total, Totals
from nidsd.features.units import SECOND

MAX_CONNECTIONS = 65_536  # followed at once
MAX_TOTALS = 65_536  # in each ranking
MAX_LONG = 1000  # past this, the shorter half is forgotten
SEVERAL_MACS = -1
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
    _addresses: Totals
    _macs: dict[bytes, int]
    _long: list[Connection]
    _domain_of: Callable[[str], str]

    def __init__(self) -> None:
        self.connections = Connections(MAX_CONNECTIONS, self._add)
        self.services = Totals(MAX_TOTALS)  # by protocol and port; the clients send
        self.domains = Totals(MAX_TOTALS)
        self.conversations = Totals(MAX_TOTALS)  # by two addresses, joined; the lower sends
        self.hosts = Totals(MAX_TOTALS)  # only what each has sent
        self._addresses = Totals(MAX_TOTALS)  # what each has sent and received
        self._macs = {}  # that each address has sent from
        self.long_count = 0
        self._long = []
        self._domain_of = lru_cache(4096)(domain_of)

    def longest(self, count: int) -> list[Connection]:
        return sorted(self._long, key=lambda one: (-one.duration, one.start))[:count]

    def of_one_host(self) -> dict[bytes, Total]:
        """The totals of the addresses that have not passed from one MAC to another."""
        unknown = 0 if len(self._macs) < MAX_TOTALS else SEVERAL_MACS
        return {
            address: total
            for address, total in self._addresses.top(MAX_TOTALS)
            if self._macs.get(address, unknown) != SEVERAL_MACS
        }

    def _add_end(self, address: bytes, mac: int, sent: int, received: int) -> None:
        if sent or received:
            self._addresses.add(address, "", 0, 0, sent, received)
        if mac and (address in self._macs or len(self._macs) < MAX_TOTALS):
            self._macs[address] = mac if self._macs.get(address, mac) == mac else SEVERAL_MACS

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
        self._add_end(client, one.client_mac, up, down)
        self._add_end(server, one.server_mac, down, up)
        if one.duration > LONG and port is not None and one.packets and one.packets_back:
            self.long_count += 1
            self._long.append(one)
            if len(self._long) > MAX_LONG:
                self._long = self.longest(MAX_LONG // 2)
