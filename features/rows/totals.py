"""Traffic summed by a key, in bounded memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cython
import numpy as np
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.nidsd.features.native.primitives import Int64s
from cython.cimports.nidsd.features.packets.batches import Address
from cython.cimports.nidsd.features.rows.ledger import Ledger
from cython.cimports.nidsd.features.rows.totals import Amount, Entry, Key, hash_key
from numpy.typing import NDArray

HEADERS = cython.declare(int64_t, 60)  # about the bytes of a packet that are not payload


class Total(NamedTuple):
    """The traffic of one key."""

    connections: int
    packets: int
    sent: int  # bytes of payload
    received: int
    weight: int  # about its bytes on the wire
    name: str  # that came with its heaviest part


@cython.final
@cython.cclass
class Totals:
    """A table of totals. When it is full its lighter half is forgotten, and it `is_partial`.

    For `top`, `describe` makes something of a key's kind and two numbers, and of its total's name.
    """

    def __init__(self, capacity: int, describe: Callable[[int, int, int, str], Any]) -> None:
        self.ledger, self.describe = Ledger(capacity, cython.sizeof(Entry)), describe
        self.entries = cython.cast(cython.pointer[Entry], self.ledger.entries)
        self.weight, self.is_partial = 0, False

    def __len__(self) -> int:
        return self.ledger.count

    def add(self, key: Key, name: str, amount: Amount) -> cython.int:
        hashed: uint64_t = hash_key(self.ledger.seed, cython.address(key))
        place: cython.Py_ssize_t = self.ledger.find(hashed)
        if place < 0:
            if self.ledger.count == self.ledger.capacity:
                self.forget_lighter_half()
            place = self.ledger.append(hashed)
            self.entries[place].key = key
        entry: cython.pointer[Entry] = self.entries + place
        weight: int64_t = amount.sent + amount.received + HEADERS * amount.packets
        entry.amount.connections += amount.connections
        entry.amount.packets += amount.packets
        entry.amount.sent += amount.sent
        entry.amount.received += amount.received
        entry.weight += weight
        self.weight += weight
        if name and weight > entry.name_weight:
            self.ledger.names[place], entry.name_weight = name, weight
        return 0

    def get(self, key: Key) -> Any:
        place: cython.Py_ssize_t = self.ledger.find(hash_key(self.ledger.seed, cython.address(key)))
        return self.total_at(place) if place >= 0 else None

    def top(self, count: int) -> list[tuple[Any, Total]]:
        rows = []
        place: cython.Py_ssize_t
        for place in np.argsort(-self.weights(), kind="stable")[:count]:
            key: Key = self.entries[place].key
            total, first, second = self.total_at(place), whole(key.first), whole(key.second)
            rows.append((self.describe(key.kind, first, second, total.name), total))
        return rows

    def total_at(self, place: cython.Py_ssize_t) -> Any:
        one: Amount = self.entries[place].amount
        weight, name = self.entries[place].weight, self.ledger.names[place]
        return Total(one.connections, one.packets, one.sent, one.received, weight, name)

    def weights(self) -> NDArray[np.int64]:
        weights: Int64s = np.empty(self.ledger.count, np.int64)
        place: cython.Py_ssize_t
        for place in range(self.ledger.count):
            weights[place] = self.entries[place].weight
        return np.asarray(weights)

    def forget_lighter_half(self) -> None:
        stays = np.ones(self.ledger.count, np.uint8)
        stays[np.argsort(self.weights(), kind="stable")[: (len(stays) + 1) // 2]] = False
        self.ledger.keep(stays)
        self.is_partial = True


@cython.cfunc
def whole(address: Address) -> Any:
    return cython.cast(object, address.high) << 64 | address.low
