"""The maker that a MAC address belongs to."""

import re
from functools import cache
from types import ModuleType

from nidsd.features.addresses import parse_mac

LOCAL_BIT = 1 << 41  # chosen by software, often at random, so it names no vendor
SHARED_PREFIX = "IEEE Registration Authority"  # it is split into smaller blocks, of many vendors
UNDISCLOSED = "Private"


def vendor_of(mac: str | None) -> str | None:
    if not mac or (parse_mac(mac) or 0) & LOCAL_BIT:
        return None
    vendor = _vendors().get_vendor(mac)
    if vendor == SHARED_PREFIX:
        vendor = _vendor_of_block(mac.upper())
    return None if vendor in (SHARED_PREFIX, UNDISCLOSED) else vendor


def _vendor_of_block(mac: str) -> str | None:
    """By the first 36 or 28 bits."""
    blocks = _small_blocks()
    return blocks.get(f"{mac[:13]}0/36") or blocks.get(f"{mac[:10]}0/28")


@cache
def _small_blocks() -> dict[str, str]:
    from scapy.libs.manuf import DATA

    return dict(re.findall(r"^(\S+/\d+)\s*\t.*\t(.+)$", DATA, re.MULTILINE))


@cache
def _vendors() -> ModuleType:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    import aiooui

    with ThreadPoolExecutor(1) as elsewhere:  # this thread may have a loop running
        elsewhere.submit(asyncio.run, aiooui.async_load()).result()
    return aiooui
