"""The rankings of traffic: services, domains, conversations, hosts and long connections."""

from collections.abc import Callable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.packets.batches import Address, Host, host_of
from cython.cimports.nidsd.features.packets.hosts import host_from, text_of
from cython.cimports.nidsd.features.rows.connections import Connection, Connections
from cython.cimports.nidsd.features.rows.ledger import Ledger
from cython.cimports.nidsd.features.rows.totals import Amount, Key, Totals, hash_key

from nidsd.daemon.inventory.domains import domain_of
from nidsd.features.protocols import WITH_PORTS
from nidsd.features.rows.totals import Total

MAX_CONNECTIONS = 65_536  # followed at once: 22 MB, without their names
MAX_TOTALS = 65_536  # in each ranking: 7 MB likewise
MAX_LONG = 1000  # past this, the shorter half is forgotten
SEVERAL_MACS = cython.declare(int64_t, -1)
LONG = cython.declare(int64_t, 120 * SECOND)  # the most that one flow lasts
NONE = cython.declare(Address, Address(0, 0))


class LongConnection(NamedTuple):
    """An answered connection that has outlasted a flow."""

    protocol: int
    client: str
    client_port: int
    server: str
    server_port: int
    name: str  # the server's, or nothing
    start: int  # as the capture has it
    duration: int
    packets: int
    payload: int  # the client's
    payload_back: int


@cython.final
@cython.cclass
class Traffic(Connections):  # type: ignore[misc]
    """The totals of the connections that have ended."""

    services = cython.declare(Totals, visibility="readonly")
    domains = cython.declare(Totals, visibility="readonly")
    conversations = cython.declare(Totals, visibility="readonly")
    hosts = cython.declare(Totals, visibility="readonly")
    long_count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    _addresses: Totals
    _macs: Ledger
    _long: list[LongConnection]
    _domain_of: Callable[[str], str]

    def __init__(self) -> None:
        super().__init__(MAX_CONNECTIONS)
        self.services = Totals(MAX_TOTALS, _service)  # the clients send
        self.domains = Totals(MAX_TOTALS, lambda kind, first, second, name: _domain(name))
        self.conversations = Totals(MAX_TOTALS, _pair)  # the lower address sends
        self.hosts = Totals(MAX_TOTALS, _host)  # only what each has sent
        self._addresses = Totals(MAX_TOTALS, _host)  # what each has sent and received
        self._macs = Ledger(MAX_TOTALS, cython.sizeof(int64_t))  # that each address has sent from
        self.long_count = 0
        self._long = []
        self._domain_of = lru_cache(MAX_TOTALS // 4)(_domain)

    def longest(self, count: int) -> list[LongConnection]:
        return sorted(self._long, key=lambda one: (-one.duration, one.start))[:count]

    def of_one_host(self, address: str) -> Total | None:
        """An address's total, unless it may have passed from one MAC to another."""
        host: Host = host_from(ip_address(address))
        key: Key = Key(host.address, NONE, host.version)
        mac: cython.pointer[int64_t] = self._mac_of(key)
        return self._addresses.get(key) if mac and mac[0] != SEVERAL_MACS else None

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def on_end(self, one: cython.pointer[Connection], name: str) -> cython.int:
        count: int64_t = one.has_flows
        packets: int64_t = one.packets[0] + one.packets[1]
        up: Amount = Amount(count, packets, one.payload[0], one.payload[1])
        has_ports: cython.bint = one.ends.protocol in WITH_PORTS
        port: Address = Address(0, one.ends.port[1] * has_ports)
        self.services.add(Key(Address(0, one.ends.protocol), port, has_ports), "", up)
        if name:
            domain: int64_t = hash(self._domain_of(name))
            self.domains.add(Key(Address(0, domain), NONE, 0), name, up)
        client: Address = one.ends.address[0]
        server: Address = one.ends.address[1]
        if client.low <= server.low if client.high == server.high else client.high < server.high:
            self.conversations.add(Key(client, server, one.ends.version), name, up)
        else:
            down: Amount = Amount(count, packets, up.received, up.sent)
            self.conversations.add(Key(server, client, one.ends.version), name, down)
        self._add_end(one, 0, "")
        self._add_end(one, 1, name)
        if one.duration > LONG and has_ports and one.packets[0] and one.packets[1]:
            self._add_long(one, name)
        return 0

    @cython.cfunc
    def _add_end(self, one: cython.pointer[Connection], end: cython.int, name: str) -> cython.int:
        key: Key = Key(one.ends.address[end], NONE, one.ends.version)
        sent: int64_t = one.payload[end]
        if one.packets[end]:
            self.hosts.add(key, name, Amount(one.has_flows, one.packets[end], sent, 0))
        if sent or one.payload[1 - end]:
            self._addresses.add(key, "", Amount(0, 0, sent, one.payload[1 - end]))
        mac: int64_t = one.mac[end]
        known: cython.pointer[int64_t] = self._mac_of(key) if mac else cython.NULL
        if known:
            known[0] = mac if known[0] in (0, mac) else SEVERAL_MACS
        return 0

    @cython.cfunc
    def _mac_of(self, key: Key) -> cython.pointer[int64_t]:
        """Where its MAC is kept, which is 0 at first. NULL if there is no room."""
        hashed: uint64_t = hash_key(self._macs.seed, cython.address(key))
        place: cython.Py_ssize_t = self._macs.find(hashed)
        if place < 0 and self._macs.count < self._macs.capacity:
            place = self._macs.append(hashed)
        macs: cython.pointer[int64_t] = cython.cast(cython.pointer[int64_t], self._macs.entries)
        return macs + place if place >= 0 else cython.NULL

    @cython.cfunc
    def _add_long(self, one: cython.pointer[Connection], name: str) -> cython.int:
        client: Host = host_of(cython.address(one.ends), 0)
        server: Host = host_of(cython.address(one.ends), 1)
        self.long_count += 1
        self._long.append(
            LongConnection(
                one.ends.protocol,
                text_of(cython.address(client)),
                one.ends.port[0],
                text_of(cython.address(server)),
                one.ends.port[1],
                name,
                one.start - one.skew,
                one.duration,
                one.packets[0] + one.packets[1],
                one.payload[0],
                one.payload[1],
            )
        )
        if len(self._long) > MAX_LONG:
            self._long = self.longest(MAX_LONG // 2)
        return 0


def _domain(name: str) -> str:
    return domain_of(name) or name


def _service(has_ports: int, protocol: int, port: int, name: str) -> tuple[int, int | None]:
    return protocol, port if has_ports else None


def _host(version: int, address: int, *unused: object) -> str:
    return str(IPv4Address(address) if version == 4 else IPv6Address(address))


def _pair(version: int, first: int, second: int, name: str) -> tuple[str, str]:
    return _host(version, first), _host(version, second)
