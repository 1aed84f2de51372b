# cython: legacy_implicit_noexcept=True
"""Numbers and addresses as text. printf would cost more than all the other stages together.

Each function writes at `out`, which must have room, and returns the end of what it wrote.
"""

import cython
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memcpy, strlen
from cython.cimports.nidsd.features.native.primitives import Octets
from cython.cimports.nidsd.features.packets.batches import Address
from cython.cimports.nidsd.features.rows.text import AF_INET6, MAX_ADDRESS_TEXT, inet_ntop

MILLION = cython.declare(int64_t, 1_000_000)
PAIRS_TEXT = cython.declare(bytes, "".join([f"{pair:02}" for pair in range(100)]).encode())
PAIRS = cython.declare(cython.p_char, PAIRS_TEXT)


def put_whole(out: cython.p_char, value: uint64_t) -> cython.p_char:
    if value < 10:
        out[0] = ord("0") + value
        return out + 1
    digits: cython.int = 2
    bound: uint64_t = 100
    while digits < 20 and value >= bound:
        bound *= 10
        digits += 1
    put_digits(out, value, digits)
    return out + digits


def put_number(out: cython.p_char, value: cython.double, decimals: cython.int) -> cython.p_char:
    """With 0, 6 or 12 decimals."""
    if value == 0:  # most are
        memcpy(out, b"0.000000000000", 14)
        return out + (decimals + 2 if decimals else 1)
    if value < 0:
        out[0] = ord("-")
        out += 1
    value = min(abs(value), 9e18)  # the most that 63 bits hold
    units: int64_t = cython.cast(int64_t, value)
    if not decimals:
        return put_whole(out, units)
    scale: int64_t = MILLION if decimals == 6 else MILLION * MILLION
    fraction: int64_t = cython.cast(int64_t, (value - units) * scale + 0.5)
    out = put_whole(out, units + (fraction == scale))
    out[0] = ord(".")
    put_digits(out + 1, fraction, decimals)
    return out + 1 + decimals


@cython.cfunc
@cython.inline
@cython.nogil
def put_digits(out: cython.p_char, value: uint64_t, digits: cython.int) -> cython.void:
    """The last `digits` digits."""
    while digits > 1:
        digits -= 2
        memcpy(out + digits, PAIRS + 2 * (value % 100), 2)
        value //= 100
    if digits:
        out[0] = ord("0") + value % 10


def put_address(
    out: cython.p_char, version: cython.int, address: cython.pointer[Address]
) -> cython.p_char:
    index: cython.int
    if version == 4:
        for index in range(4):
            out = put_whole(out, address.low >> (24 - 8 * index) & 0xFF)
            out[0] = ord(".")
            out += 1
        return out - 1
    octets = cython.declare(Octets)
    for index in range(8):
        octets[index] = address.high >> (56 - 8 * index)
        octets[8 + index] = address.low >> (56 - 8 * index)
    return out + strlen(inet_ntop(AF_INET6, octets, out, MAX_ADDRESS_TEXT))
