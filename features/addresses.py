"""IP and MAC addresses, between Python's objects or text and the numbers that the tables hold."""

import re
from collections.abc import Collection
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from socket import inet_ntoa
from typing import TypeGuard

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network
_MAC = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", re.IGNORECASE)


@lru_cache(4096)  # the reviews of open findings ask for the same ones again
def address_of(version: int, high: int, low: int) -> Address:
    return IPv4Address(low) if version == 4 else IPv6Address(high << 64 | low)


@lru_cache(4096)
def network_around(version: int, high: int, low: int, host_bits: int) -> Network:
    if version == 4:
        return IPv4Network((low, 32 - host_bits), strict=False)
    return IPv6Network((high << 64 | low, 128 - host_bits), strict=False)


def network_of(host: Address) -> Network:
    return network_around(host.version, *halves(host), 0)


def least_network(hosts: Collection[Address]) -> Network | None:
    """The least that holds them all. None if they are of both versions."""
    first, *others = hosts
    if any(one.version != first.version for one in others):
        return None
    host_bits = max((int(one) ^ int(first)).bit_length() for one in hosts)
    return network_around(first.version, *halves(first), host_bits)


def halves(address: Address) -> tuple[int, int]:
    return divmod(int(address), 1 << 64)


def parse_network(text: object) -> Network:
    """An address is a network of one, and host bits are ignored."""
    return ip_network(str(text).strip(), strict=False)


def is_narrow(network: Network | None) -> TypeGuard[Network]:
    """Whether it is no wider than one site's: a /16, or a /48."""
    return network is not None and network.prefixlen >= (16 if network.version == 4 else 48)


def is_one_host(network: Network) -> bool:
    return network.prefixlen == network.max_prefixlen


def address_text(address: Address) -> str:
    """As `str`, but sooner."""
    return inet_ntoa(address.packed) if isinstance(address, IPv4Address) else str(address)


def network_text(network: Network) -> str:
    """A network of one is written as its address."""
    return address_text(network.network_address) if is_one_host(network) else str(network)


def mac_text(mac: int) -> str:
    return mac.to_bytes(6).hex(":")


def parse_mac(text: str) -> int | None:
    return int(re.sub("[:-]", "", text), 16) if _MAC.fullmatch(text) else None


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
