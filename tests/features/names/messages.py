"""Hellos and DNS records in their less usual shapes."""

import struct
from ipaddress import ip_address

from tests.messages import AAAA, A, labels, record

SVCB, HTTPS = 64, 65


def in_records(hello, size):
    parts = [hello[at : at + size] for at in range(5, len(hello), size)]
    return b"".join(hello[:3] + len(part).to_bytes(2) + part for part in parts)


def with_encrypted_hello(hello):
    """A `long_hello`, with that extension after its name."""
    extensions = hello[52:] + struct.pack("!HH", 0xFE0D, 200) + bytes(200)
    body = hello[9:50] + len(extensions).to_bytes(2) + extensions
    return hello[:3] + (len(body) + 4).to_bytes(2) + b"\1" + len(body).to_bytes(3) + body


def binding(*hints):
    """The data of an HTTPS or SVCB record."""
    packed = [ip_address(hint).packed for hint in hints]
    values = {1: b"\2h2"} | {
        key: b"".join(one for one in packed if len(one) == size) for key, size in ((4, 4), (6, 16))
    }
    parameters = [struct.pack("!HH", key, len(value)) + value for key, value in values.items()]
    return b"\0\1\0" + b"".join(parameters)


def announcement(*hosts):
    """An mDNS response, for pairs of a name and an address."""
    records = [record(AAAA if ":" in to else A, to, labels(name)) for name, to in hosts]
    return struct.pack("!6H", 0, 0x8400, 0, len(records), 0, 0) + b"".join(records)
