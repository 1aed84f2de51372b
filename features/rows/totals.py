"""Traffic summed by a key, in bounded memory."""

import heapq
from collections.abc import Hashable
from typing import Any

import cython
import numpy as np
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
                self.forget_lighter_half()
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
        return heapq.nlargest(count, self.by_key.items(), key=lambda item: item[1].weight)

    def forget_lighter_half(self) -> None:
        keys = list(self.by_key)
        weights = np.array([cython.cast(Total, total).weight for total in self.by_key.values()])
        for at in np.argsort(weights, kind="stable")[: (len(keys) + 1) // 2].tolist():
            del self.by_key[keys[at]]
        self.is_partial = True
