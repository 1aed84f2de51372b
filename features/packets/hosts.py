"""Addresses, between Python's objects and the tables' structs."""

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
    low: cython.ulonglong = host.address.low
    if host.version == 4:  # which Python's own takes ten times as long for
        return f"{low >> 24}.{low >> 16 & 255}.{low >> 8 & 255}.{low & 255}"
    return str(address_in(host))
