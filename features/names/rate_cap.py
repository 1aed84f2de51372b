# cython: legacy_implicit_noexcept=True
"""The cap on the QUIC packets that are decrypted in a second, since anyone can forge them.

An address may use a part of its MAC's allowance, and a MAC a part of the whole. What is refused
counts against neither. So a noisy host leaves room for the others, even if it forges addresses.
"""

import cython
from cython.cimports.libc.stdint import uint32_t, uint64_t
from cython.cimports.nidsd.features.names.rate_cap import SENDERS, Tally
from cython.cimports.nidsd.features.native.primitives import SECOND, scramble
from cython.cimports.nidsd.features.packets.batches import NO_TIME, Address, Packet

OF_AN_ADDRESS = cython.declare(uint32_t, 1000)  # or of a /64; a connection takes about three
OF_A_MAC = cython.declare(uint32_t, 4000)
OF_ALL = cython.declare(uint32_t, 12_000)


@cython.final
@cython.cclass
class RateCap:
    """The counts of this second, in 64 KiB. Senders whose hashes meet share a count."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def allows(self, packet: cython.pointer[Packet]) -> cython.bint:
        """Counts the packet, if so. A file without time stamps has no rate."""
        if packet.time == NO_TIME:
            return True
        sender: Address = packet.tuple.address[0]
        key: uint64_t = scramble(self.seed + packet.mac)
        mac: cython.pointer[Tally] = self.by_mac + key % SENDERS
        key = scramble(key ^ (sender.high or sender.low))
        address: cython.pointer[Tally] = self.by_address + key % SENDERS
        second: uint32_t = packet.time // SECOND
        if (
            count_in(address, second) >= OF_AN_ADDRESS
            or count_in(mac, second) >= OF_A_MAC
            or count_in(cython.address(self.total), second) >= OF_ALL
        ):
            return False
        address.count += 1
        mac.count += 1
        self.total.count += 1
        return True


@cython.cfunc
@cython.inline
@cython.nogil
def count_in(tally: cython.pointer[Tally], second: uint32_t) -> uint32_t:
    if tally.second != second:
        tally[0] = Tally(second, 0)
    return tally.count
