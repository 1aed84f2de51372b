"""One list's entries, as seeded 64-bit hashes: 15 bytes for each, whatever its length."""

from ipaddress import ip_network
from typing import Any

import cython
from cython.cimports.libc.stdint import UINT64_MAX, uint8_t, uint16_t, uint64_t
from cython.cimports.libc.string import strchr
from cython.cimports.nidsd.daemon.inventory.domains import Letters, hash_letters, letters_of
from cython.cimports.nidsd.features.native.memory import Block
from cython.cimports.nidsd.features.native.primitives import be32, be64, scramble
from cython.cimports.nidsd.features.packets.batches import Address, Host, hash_host
from cython.cimports.nidsd.features.packets.hosts import address_in
from cython.cimports.nidsd.features.packets.networks import NetworkSet

from nidsd.daemon.detection.threats import kinds
from nidsd.daemon.detection.threats.kinds import Listing
from nidsd.features.addresses import network_text

MAX_LABELS = 4096  # of one list, in under 1 MB; further entries go without
SLOT_BYTES = 10
# No server on the Internet has these. Those for documentation and benchmarks are left for trials.
BOGONS = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3"),
    *("::/3", "4000::/2", "8000::/1"),
)
_bogons = cython.declare(NetworkSet, NetworkSet(list(map(ip_network, BOGONS))))

NETWORK = cython.declare(cython.int, kinds.NETWORK)
BARE_ADDRESS = cython.declare(cython.int, kinds.BARE_ADDRESS)
NAME = cython.declare(cython.int, kinds.NAME)
SUBDOMAINS = cython.declare(cython.int, kinds.SUBDOMAINS)
ALLOWED_NAME = cython.declare(cython.int, kinds.ALLOWED_NAME)
ALLOWED_SUBDOMAINS = cython.declare(cython.int, kinds.ALLOWED_SUBDOMAINS)
WITH_PORT = cython.declare(cython.int, 8)  # added to a kind, among the bits of `kinds`


@cython.final
@cython.cclass
class Table:
    """Add up to `room` entries, then `seal` it. From then on it only matches, on any thread."""

    def __init__(self, name: str, room: int, seed: int) -> None:
        self.name, self.seed, self.count, self.kinds = name, seed, 0, 0
        self.lengths: Any = [[0] * 130] * 2
        self.numbers, self.labels, self.all_lengths = {"": 0}, [""], set[tuple[int, int]]()
        self.allocate(room)

    def add_network(
        self, kind: cython.int, packed: bytes, bits: cython.int, port: cython.int, label: str
    ) -> bool:
        """False if it lies among the bogons. Raises OverflowError when there is no room."""
        host: Host = host_in(packed)
        first: Host = masked(cython.address(host), bits, 0)
        last: Host = masked(cython.address(host), bits, UINT64_MAX)
        if _bogons.covers(cython.address(first)) and _bogons.covers(cython.address(last)):
            return False
        self.all_lengths.add((bits, host.version))
        self.add(kind, hash_host(self.seed + (bits << 8), cython.address(first)), port, label)
        return True

    def add_name(self, kind: cython.int, name: str, port: cython.int, label: str) -> None:
        """The name is lower-case ASCII. Raises OverflowError when there is no room."""
        self.add(kind, hash_letters(self.seed, letters_of(name), len(name)), port, label)

    def seal(self) -> None:
        """Turn the entries so far into a hash table, without the GIL, and drop any repeats."""
        added: Block = self.block  # noqa: F841  (it holds the memory of these)
        keys: cython.pointer[uint64_t] = self.keys
        numbers: cython.pointer[uint16_t] = self.label_numbers
        count: cython.Py_ssize_t = self.count
        self.allocate(count + count // 2 + 1)
        self.count = 0
        at: cython.Py_ssize_t
        with cython.nogil:
            for at in range(count):
                slot: uint64_t = slot_of(self.keys, self.slots, keys[at])
                if not self.keys[slot]:
                    self.keys[slot], self.label_numbers[slot] = keys[at], numbers[at]
                    self.count += 1
        for version in 4, 6:
            found = [bits for bits, its in sorted(self.all_lengths) if its == version]
            for at, bits in enumerate(reversed(found)):
                self.lengths[version == 6][at] = bits

    def allocate(self, slots: uint64_t) -> cython.int:
        self.slots, self.block = slots, Block(slots * SLOT_BYTES + 1)
        self.keys = cython.cast(cython.pointer[uint64_t], self.block.start)
        self.label_numbers = cython.cast(cython.pointer[uint16_t], self.keys + slots)
        return 0

    def add(self, kind: cython.int, server: uint64_t, port: cython.int, label: str) -> cython.int:
        if self.count == self.slots:
            raise OverflowError
        if label not in self.numbers and len(self.labels) < MAX_LABELS:
            self.numbers[label] = len(self.labels)
            self.labels.append(label)
        self.keys[self.count] = key_of(kind, server, port)
        self.label_numbers[self.count] = self.numbers.get(label, 0)
        self.kinds |= 1 << (kind + WITH_PORT * (port > 0))
        self.count += 1
        return 0

    def find(self, kind: cython.int, server: uint64_t, port: cython.int) -> str | None:
        """The entry's label, if there is such an entry."""
        if not self.kinds >> (kind + WITH_PORT * (port > 0)) & 1:
            return None
        slot: uint64_t = slot_of(self.keys, self.slots, key_of(kind, server, port))
        return self.labels[self.label_numbers[slot]] if self.keys[slot] else None

    def match_host(
        self, host: cython.pointer[Host], port: cython.int, is_bare: cython.bint
    ) -> object:
        """The Listing of its narrowest entry, or None. `is_bare` if no name led to it."""
        lengths: cython.pointer[uint8_t] = self.lengths[host.version == 6]
        at: cython.int = 0
        while lengths[at]:
            bits: cython.int = lengths[at]
            first: Host = masked(host, bits, 0)
            server: uint64_t = hash_host(self.seed + (bits << 8), cython.address(first))
            label = self.find(NETWORK, server, port) if port and not at else None
            if label is None and is_bare and not at:
                label = self.find(BARE_ADDRESS, server, port)
            has_port: cython.bint = label is not None
            label = label if has_port else self.find(NETWORK, server, 0)
            if label is not None and not _bogons.covers(host):
                entry = network_text(ip_network((address_in(cython.address(first)), bits)))
                return Listing(self.name, entry, False, has_port, label)
            at += 1
        return None

    def match_name(self, name: str, port: cython.int) -> object:
        """The Listing of the name, or of a name above it whose subdomains are listed; or None."""
        letters: Letters = letters_of(name)
        size: cython.int = len(name)
        server: uint64_t = hash_letters(self.seed, letters, size)
        label = self.find(NAME, server, port) if port else None
        has_port: cython.bint = label is not None
        label = label if has_port else self.find(NAME, server, 0)
        entry: str = name
        dot: Letters = strchr(letters, ord(".")) if self.kinds >> SUBDOMAINS & 0xF else cython.NULL
        while dot:
            above: uint64_t = hash_letters(self.seed, dot + 1, size - (dot + 1 - letters))
            if self.find(ALLOWED_SUBDOMAINS, above, 0) is not None:
                return None
            if label is None and (label := self.find(SUBDOMAINS, above, 0)) is not None:
                entry = "*" + name[dot - letters :]
            dot = strchr(dot + 1, ord("."))
        if label is None or self.find(ALLOWED_NAME, server, 0) is not None:
            return None
        return Listing(self.name, entry, True, has_port, label)


def is_bogon(packed: bytes) -> bool:
    host: Host = host_in(packed)
    return _bogons.covers(cython.address(host))


@cython.cfunc
def host_in(packed: bytes) -> Host:
    octets: cython.pointer[uint8_t] = cython.cast(cython.pointer[uint8_t], packed)
    if len(packed) == 16:
        return Host(Address(be64(octets), be64(octets + 8)), 6)
    return Host(Address(0, be32(octets)), 4)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def key_of(kind: cython.int, server: uint64_t, port: cython.int) -> uint64_t:
    return scramble(server + (kind << 20 | port)) or 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def slot_of(keys: cython.pointer[uint64_t], slots: uint64_t, key: uint64_t) -> uint64_t:
    """The key's slot, or the empty one that it would take."""
    slot: uint64_t = (key >> 32) * slots >> 32
    while keys[slot] and keys[slot] != key:
        slot = slot + 1 if slot + 1 < slots else 0
    return slot


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def masked(host: cython.pointer[Host], bits: cython.int, filling: uint64_t) -> Host:
    """The host with `filling` in place of all that follows its prefix."""
    rest: cython.int = (128 if host.version == 6 else 32) - bits
    ones: uint64_t = UINT64_MAX
    low: uint64_t = ones if rest >= 64 else ~(ones << rest)
    high: uint64_t = ~(ones << (rest - 64)) if rest > 64 else 0
    result: Host = host[0]
    result.address.high = host.address.high & ~high | filling & high
    result.address.low = host.address.low & ~low | filling & low
    return result
