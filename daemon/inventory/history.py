"""Each device's totals with each server, in the present hour of capture time.

A device gets a new row only while it uses less than a share of the memory that is still free, so
no device can use up the others' room. Its further servers are summed in one row with no address.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint32_t, uint64_t
from cython.cimports.libc.string import memset
from cython.cimports.nidsd.daemon.inventory.device import Device
from cython.cimports.nidsd.daemon.inventory.history import Row
from cython.cimports.nidsd.daemon.inventory.server_names import Name
from cython.cimports.nidsd.features.flows.sightings import Sighting
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.packets.batches import Host, hash_host
from cython.cimports.nidsd.features.packets.hosts import text_of

from nidsd.daemon.inventory.records import HistoryHour

HOUR = cython.declare(int64_t, 3600 * cython.cast(int64_t, SECOND))
MAX_BYTES = cython.declare(int64_t, 10_000_000)  # 27,000 to 70,000 rows
ROW_BYTES = cython.declare(cython.int, 140)  # with its place in the dictionary
SERVER_BYTES = cython.declare(cython.int, 180)  # besides its letters
DEVICE_BYTES = cython.declare(cython.int, 160)
FREE_PARTS = cython.declare(cython.int, 8)  # so one device alone may have 3,000 rows or more


@cython.final
@cython.cclass
class History:
    """The hour in hand, and those that have ended since `take`. `lumped` counts contacts."""

    def __init__(self, seed: int) -> None:
        most = MAX_BYTES // ROW_BYTES + 2
        self.seed, self.finished = seed, list[HistoryHour]()
        self.block = Block(most * cython.sizeof(Row))
        self.used_block = Block(most * cython.sizeof(uint32_t))
        self.rows = cython.cast(cython.pointer[Row], self.block.start)
        self.used = cython.cast(cython.pointer[uint32_t], self.used_block.start)
        self.has_changed = False
        self.begin(0)

    def take(self, with_present: bool) -> list[HistoryHour]:
        """The present hour is given whole each time, if it has changed."""
        if with_present and self.has_changed:
            self.has_changed = False
            rows = cython.cast(cython.p_char, self.rows)[: len(self.places) * cython.sizeof(Row)]
            devices, lines = "\n".join(self.devices).encode(), "".join(self.lines).encode()
            self.finished.append(HistoryHour(self.began, rows, devices, lines, self.last_active))
        hours, self.finished = self.finished, []
        return hours

    def begin(self, now: int64_t) -> None:
        self.finished = self.take(True)
        self.began, self.start, self.size = now, now - now % HOUR, 0
        self.places, self.servers = dict[int, int](), dict[int, int]()
        self.devices, self.lines = dict[str, int](), list[str]()

    def add(
        self,
        device: Device,
        contact: cython.pointer[Sighting],
        end: cython.int,
        name: Name,
        now: int64_t,
    ) -> None:
        """`end` is the device's, and `name` the other end's, or None."""
        now = max(now, 0)
        if not (self.size and self.start <= now < self.start + HOUR):
            self.begin(now)
        if (number := self.devices.get(device.id)) is None:
            if self.size > MAX_BYTES or len(self.devices) > 0xFFFF:
                self.lumped += 1
                return
            number = self.devices[device.id] = len(self.devices)
            self.used[number] = 0
            self.size += DEVICE_BYTES
            self.new_row(~cython.cast(uint64_t, number), number, 0, "\t\n")
        row: cython.pointer[Row] = self.row_of(number, contact, end, name)
        row.sent += contact.bytes[end]
        row.received += contact.bytes[1 - end]
        # A long connection is many flows, and is counted once in each hour that it talks in.
        is_opening: cython.bint = contact.opened or contact.protocol != wire.IP_TCP
        row.connections += (contact.is_first and is_opening) or not row.connections
        row.first = min(row.first, max(contact.start - contact.skew - self.start, 0) // SECOND)
        row.last = max(row.last, (now - self.start) // SECOND)
        self.has_changed, self.last_active = True, device.last_active

    def row_of(
        self, number: cython.int, contact: cython.pointer[Sighting], end: cython.int, name: Name
    ) -> cython.pointer[Row]:
        other: cython.pointer[Host] = contact.host + 1 - end
        server: uint64_t = hash_host(self.seed, other) ^ (0 if name is None else name.hash)
        service: uint64_t = end << 24 | contact.protocol << 16 | contact.port[1]
        key: uint64_t = scramble(server + (service << 16 | number))
        if (place := self.places.get(key)) is not None:
            return self.rows + cython.cast(cython.int, place)
        if self.used[number] * FREE_PARTS >= MAX_BYTES - self.size:
            self.lumped += 1
            return self.rows + cython.cast(cython.int, self.places[~cython.cast(uint64_t, number)])
        text = "" if name is None else name.text or name.domain
        row: cython.pointer[Row] = self.new_row(key, number, server, f"{text_of(other)}\t{text}\n")
        row.protocol, row.port, row.is_inbound = contact.protocol, contact.port[1], end
        return row

    def new_row(
        self, key: uint64_t, number: cython.int, server: uint64_t, line: str
    ) -> cython.pointer[Row]:
        size: cython.int = ROW_BYTES
        if server not in self.servers:
            self.servers[server] = len(self.lines)
            self.lines.append(line)
            size += SERVER_BYTES + len(line)
        self.size += size
        self.used[number] += size
        row: cython.pointer[Row] = self.rows + len(self.places)
        self.places[key] = len(self.places)
        memset(row, 0, cython.sizeof(Row))
        row.server, row.device, row.first = self.servers[server], number, 0xFFFF
        return row
