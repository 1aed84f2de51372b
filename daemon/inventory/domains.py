"""Names as text, and the domain that each belongs to."""

import re
from functools import cache
from typing import Any

from nidsd.daemon.escaping import strictly_printable

MAX_DEVICE_NAME = 63
_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_PLAIN_DOMAIN = re.compile(r"[a-z0-9_-]{1,23}\.[a-z][a-z0-9-]{0,15}")
_SERIAL = re.compile(r"([0-9a-f]{2}[-_:]?){6}", re.IGNORECASE)
_ONE_TIME_NAME = re.compile(r"[0-9a-f-]{36}")  # a browser's, for one call


def server_text(name: bytes) -> str:
    """Bytes that no host name has are escaped. An address is no name, and gives nothing."""
    text = strictly_printable(name.decode("ascii", "backslashreplace")).removesuffix(".")
    return "" if _ADDRESS.fullmatch(text) else text


def device_text(name: bytes) -> str:
    text = name.rstrip(b"\0").removesuffix(b".local").decode("utf-8", "replace")
    shown = strictly_printable(text[:MAX_DEVICE_NAME]).strip()
    return "" if _ONE_TIME_NAME.fullmatch(text) else shown


def is_serial(name: str) -> bool:
    """Whether a program has made it from a MAC or a random number."""
    return bool(_SERIAL.search(name))


def domain_of(name: str) -> str:
    """The registered domain; under an ending that is not public, two plain labels; or nothing."""
    if domain := _suffixes().privatesuffix(name):
        return domain
    if _suffixes().publicsuffix(name):
        return name
    last_two = ".".join(name.rsplit(".", 2)[-2:])
    return last_two if _PLAIN_DOMAIN.fullmatch(last_two) else ""


def is_top_level(label: str) -> bool:
    return _suffixes().publicsuffix(f"x.{label}") is not None


@cache
def _suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False)
