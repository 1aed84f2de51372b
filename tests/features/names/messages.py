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


def _vector(data, width=2):
    return len(data).to_bytes(width) + data


def _codes(text):
    return bytes.fromhex(text.replace(",", ""))


def offering(
    ciphers="1301,1302,1303,c02b,c02f,c02c,c030,cca9,cca8,c013,c014,009c,009d,002f,0035",
    extensions="001b,0000,0033,0010,4469,0017,002d,000d,0005,0023,0012,002b,ff01,000b,000a,0015",
    algorithms="0403,0804,0401,0503,0805,0501,0806,0601",
    versions="0303,0304",
    protocol=b"h2",
    name=b"example.com",
):
    """A hello with these lists. The defaults are the example in JA4's specification."""
    bodies = {
        "0000": _vector(b"\0" + _vector(name)),
        "000d": _vector(_codes(algorithms)),
        "0010": _vector(_vector(protocol, 1) + _vector(b"other", 1)),
        "002b": _vector(_codes(versions), 1),
    }
    listed = [_codes(one) + _vector(bodies.get(one, b"")) for one in extensions.split(",") if one]
    body = b"\3\3" + bytes(33) + _vector(_codes(ciphers)) + b"\1\0"
    body += _vector(b"".join(listed)) if listed else b""
    return b"\x16\3\1" + _vector(b"\1" + _vector(body, 3))
