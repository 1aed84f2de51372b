"""The domains that each device has asked for in this hour, and that do not exist."""

from typing import Any

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.nidsd.daemon.inventory.device import Device
from cython.cimports.nidsd.daemon.inventory.devices import Devices
from cython.cimports.nidsd.daemon.inventory.lookups import Question
from cython.cimports.nidsd.daemon.inventory.recent import Recent
from cython.cimports.nidsd.daemon.inventory.server_names import ServerNames
from cython.cimports.nidsd.features.native.primitives import scramble

from nidsd.features.units import HOUR

MAX_DOMAINS = 32_768  # of all devices, by their hashes: 2 MB


@cython.final
@cython.cclass
class MissingDomains:
    """It tells them apart, and its user counts them."""

    _asked: Recent

    def __init__(self) -> None:
        self._asked = Recent(MAX_DOMAINS)

    def add(self, question: Question, device: Device, inventory: Any) -> bool:
        """Returns whether it is new. A name that has no domain stands for one."""
        servers: ServerNames = inventory.servers
        domain: uint64_t = question.server.domain_hash if question.domain else question.server.hash
        hour: uint64_t = inventory.now // HOUR
        key: uint64_t = scramble(servers.hash_of(device.id) + hour) ^ domain
        if self._asked.get(key) is not None:
            return False
        forgotten: uint64_t = self._asked.forgotten
        self._asked.put_for(question.share, key, True, 0)
        servers.shares.discards["missing_full"] += self._asked.forgotten - forgotten
        return True


def asker_of(question: Question, devices: Devices) -> Device:
    return devices.known_sender(question.sighting.host, question.sighting.mac[0])
