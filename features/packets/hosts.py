"""Addresses, between Python's objects and the tables' structs."""

from socket import AF_INET, AF_INET6, inet_ntop
from typing import Any

import cython
from cython.cimports.nidsd.features.packets.batches import Address, Host

from nidsd.features.addresses import address_of, halves


def host_from(address: object) -> Host:
    given: Any = address
    high, low = halves(given)
    return Host(Address(high, low), given.version)


def address_in(host: cython.pointer[Host]) -> Any:
    return address_of(host.version, host.address.high, host.address.low)


def text_of(host: cython.pointer[Host]) -> str:
    """As Python has it, but several times sooner. Only inet_ntop puts IPv4's dots in some IPv6."""
    high, low = int(host.address.high), int(host.address.low)
    if host.version == 4:
        return inet_ntop(AF_INET, low.to_bytes(4))
    return inet_ntop(AF_INET6, (high << 64 | low).to_bytes(16)) if high else str(address_in(host))
