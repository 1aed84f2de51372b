"""The maker that a MAC address belongs to."""

from functools import cache
from types import ModuleType

from nidsd.features.addresses import parse_mac

LOCAL_BIT = 1 << 41  # chosen by software, often at random, so it names no vendor


def vendor_of(mac: str | None) -> str | None:
    if not mac or (parse_mac(mac) or 0) & LOCAL_BIT:
        return None
    return _vendors().get_vendor(mac)


@cache
def _vendors() -> ModuleType:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    import aiooui

    with ThreadPoolExecutor(1) as elsewhere:  # this thread may have a loop running
        elsewhere.submit(asyncio.run, aiooui.async_load()).result()
    return aiooui
