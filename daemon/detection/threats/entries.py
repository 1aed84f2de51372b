"""Reads the text of single entries into a list's table."""

import re
from collections import Counter
from contextlib import suppress
from ipaddress import ip_address, summarize_address_range
from socket import AF_INET, AF_INET6, inet_pton
from typing import Any

from nidsd.daemon.detection.threats import kinds
from nidsd.daemon.detection.threats.table import Table
from nidsd.daemon.escaping import strictly_printable

MAX_LABEL, MAX_NAME = 40, 253
SHORTEST_PREFIXES = {4: 8, 16: 16}  # by an address's bytes; a wider network is a slip, or a bogon
# A list of bogons names the range for benchmarks as a whole. A lab may list its own servers in it.
BENCHMARKS = bytes([198, 18, 0, 0]), 15
MAPPED_IPV4 = bytes(10) + b"\xff\xff"
LOCAL_ENDINGS = ".local", ".localdomain", ".localhost", ".home.arpa"
URL_PORTS = {"http": (80,), "https": (443,), "ftp": (21,), "tftp": (69,), "": (80, 443)}
# Why an entry that was understood is left out.
PRIVATE, WIDE = "private, reserved or local", "too wide"
PAGE, OTHER_KIND = "URLs of one page on a named host", "of other kinds"

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}")
_WITH_PORT = re.compile(r"(?:\[([^\]]+)\]|([^:|]+))(?:[:|](\d{1,5}))?", re.ASCII)
_URL = re.compile(r"(?:([a-z]+)://(?:[^/?#@]*@)?)?([^/?#]+)(.*)")
_DEFANGED = re.compile(r"[\[({](\.|:|://|dot)[\])}]|^hxxp")


class Entries:
    """The builder of a table. Each `add` returns whether it understood the text."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.left_out: Counter[str] = Counter()  # by reason

    def add(self, text: str, label: str = "", port: int = kinds.EVERY_PORT) -> bool:
        """An address, a network, a range, a name, `*.` and a name, or a URL; with any port."""
        text = text.lower()
        label = label and strictly_printable(label[:MAX_LABEL])[:MAX_LABEL]
        if self._add_host(text, label, port):
            return True
        text = _DEFANGED.sub(_fanged, text)
        first, slash, length = text.partition("/")
        if slash:
            if (packed := packed_address(first)) and length.isdecimal():
                return len(length) <= 3 and self._add_network(packed, int(length), label)
            return not (packed and packed_address(length)) and self._add_url(text, label)
        if text.startswith("*."):
            return self.add_name(text[2:], kinds.SUBDOMAINS, label)
        host, own_port = _host_and_port(text)
        return self._add_host(host, label, own_port or port) or self._add_range(text, label)

    def add_name(
        self, text: str, kind: int = kinds.NAME, label: str = "", port: int = kinds.EVERY_PORT
    ) -> bool:
        if not (name := name_in(text)):
            return False
        if name.endswith(LOCAL_ENDINGS):
            return self.leave_out(PRIVATE)
        self.table.add_name(kind, name, port, label)
        if port:
            self.table.add_name(kind, name, kinds.LOOK_UP, label)
        return True

    def leave_out(self, reason: str) -> bool:
        self.left_out[reason] += 1
        return True

    def _add_host(self, text: str, label: str, port: int) -> bool:
        if packed := packed_address(text):
            return self._add_address(kinds.NETWORK, packed, port, label)
        return self.add_name(text, kinds.NAME, label, port)

    def _add_address(self, kind: int, packed: bytes, port: int, label: str) -> bool:
        packed = packed.removeprefix(MAPPED_IPV4)
        is_public = self.table.add_network(kind, packed, 8 * len(packed), port, label)
        return is_public or self.leave_out(PRIVATE)

    def _add_network(self, packed: bytes, bits: int, label: str) -> bool:
        if bits > 8 * len(packed):
            return False
        if bits < SHORTEST_PREFIXES[len(packed)]:
            return self.leave_out(WIDE)
        if (packed, bits) == BENCHMARKS:
            return self.leave_out(PRIVATE)
        is_public = self.table.add_network(kinds.NETWORK, packed, bits, kinds.EVERY_PORT, label)
        return is_public or self.leave_out(PRIVATE)

    def _add_range(self, text: str, label: str) -> bool:
        try:
            first, last = map(ip_address, text.split("-"))
            networks: list[Any] = list(summarize_address_range(first, last))
        except (ValueError, TypeError):
            return False
        if int(last) - int(first) >> first.max_prefixlen - SHORTEST_PREFIXES[len(first.packed)]:
            return self.leave_out(WIDE)
        for network in networks:
            self._add_network(network.network_address.packed, network.prefixlen, label)
        return True

    def _add_url(self, text: str, label: str) -> bool:
        """nidsd reads no paths, and a name may serve many people's pages. So only a URL that is a
        whole site lists a name. One with an address lists that, for those who use no name."""
        if not (url := _URL.fullmatch(text)):
            return False
        scheme, (host, own_port), path = url[1] or "", _host_and_port(url[2]), url[3]
        packed = packed_address(host)
        if not packed and not name_in(host):
            return False
        if not packed and path not in ("", "/"):
            return self.leave_out(PAGE)
        if not (ports := (own_port,) if own_port else URL_PORTS.get(scheme)):
            return self.leave_out(OTHER_KIND)
        for port in ports:
            if packed:
                self._add_address(kinds.BARE_ADDRESS, packed, port, label)
            else:
                self.add_name(host, kinds.NAME, label, port)
        return True


def packed_address(text: str) -> bytes | None:
    if not (text[-1:].isdigit() or ":" in text):
        return None
    try:
        return inet_pton(AF_INET6 if ":" in text else AF_INET, text)
    except (OSError, ValueError):
        return None


def name_in(text: str) -> str | None:
    """As packets have it. It has two labels at least."""
    name = text.lower().removesuffix(".")
    if len(name) > MAX_NAME:
        return None
    if not name.isascii():
        with suppress(UnicodeError):
            name = name.encode("idna").decode()
    return name if _NAME.fullmatch(name) else None


def port_in(text: str) -> int | None:
    return int(text) if len(text) <= 5 and text.isdecimal() and 0 < int(text) < 1 << 16 else None


def _host_and_port(text: str) -> tuple[str, int]:
    """No host, if its port is wrong."""
    if not (parts := _WITH_PORT.fullmatch(text)):
        return text, kinds.EVERY_PORT
    port = port_in(parts[3]) if parts[3] else kinds.EVERY_PORT
    return ("", 0) if port is None else (parts[1] or parts[2], port)


def _fanged(part: re.Match[str]) -> str:
    return {None: "http", "dot": "."}.get(part[1], part[1])
