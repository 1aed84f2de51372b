"""Traffic summed by a key, in bounded memory."""

from collections.abc import Hashable
from typing import Any

import cython
from cython.cimports.libc.stdint import int64_t

HEADERS = cython.declare(int64_t, 60)  # about the bytes of a packet that are not payload


@cython.final
@cython.cclass
class Total:
    """The traffic of one key. `name` is the one that came with its heaviest part."""

    connections = cython.declare(int64_t, visibility="readonly")
    packets = cython.declare(int64_t, visibility="readonly")
    sent = cython.declare(int64_t, visibility="readonly")  # bytes of payload
    received = cython.declare(int64_t, visibility="readonly")
    weight = cython.declare(int64_t, visibility="readonly")  # about its bytes on the wire
    name = cython.declare(str, visibility="readonly")
    name_weight: int64_t


@cython.final
@cython.cclass
class Totals:
    """A table of totals. When it is full its lighter half is forgotten, and it `is_partial`."""

    is_partial = cython.declare(cython.bint, visibility="readonly")
    weight = cython.declare(int64_t, visibility="readonly")  # of all, the forgotten too
    capacity: cython.Py_ssize_t
    by_key: dict[Any, Total]

    def __init__(self, capacity: int) -> None:
        self.capacity, self.by_key = capacity, {}

    def __len__(self) -> int:
        return len(self.by_key)

    def add(
        self,
        key: Hashable,
        name: str,
        connections: int64_t,
        packets: int64_t,
        sent: int64_t,
        received: int64_t,
    ) -> None:
        total: Total | None = self.by_key.get(key)
        if total is None:
            if len(self.by_key) >= self.capacity:
                self.by_key, self.is_partial = dict(self.top(self.capacity // 2)), True
            total = Total.__new__(Total)
            total.name = ""
            self.by_key[key] = total
        weight: int64_t = sent + received + HEADERS * packets
        total.connections += connections
        total.packets += packets
        total.sent += sent
        total.received += received
        total.weight += weight
        self.weight += weight
        if name and weight > total.name_weight:
            total.name, total.name_weight = name, weight

    def top(self, count: int) -> list[tuple[Any, Total]]:
        keys, totals = list(self.by_key), list(self.by_key.values())
        weights = [cython.cast(Total, total).weight for total in totals]
        order = sorted(range(len(keys)), key=weights.__getitem__, reverse=True)
        return [(keys[at], totals[at]) for at in order[:count]]
