# cython: legacy_implicit_noexcept=True
"""Numbers and addresses as text. printf would cost more than all the other stages together.

Each function writes at `out`, which must have room, and returns the end of what it wrote.
"""

import cython
from cython.cimports.libc.stdint import uint32_t, uint64_t
from cython.cimports.libc.string import memcpy, strlen
from cython.cimports.nidsd.features.native import Octets
from cython.cimports.nidsd.features.packets.batches import Address
from cython.cimports.nidsd.features.rows.text import AF_INET6, MAX_ADDRESS_TEXT, inet_ntop


def put_whole(out: cython.p_char, value: uint64_t) -> cython.p_char:
    digits: cython.int = 1
    rest: uint64_t = value
    while rest >= 10:
        rest //= 10
        digits += 1
    place: cython.int
    for place in range(digits - 1, -1, -1):
        out[place] = ord("0") + value % 10
        value //= 10
    return out + digits


def put_numbers(
    out: cython.p_char,
    values: cython.pointer[cython.double],
    whole: cython.p_char,
    count: cython.int,
) -> cython.p_char:
    """Each value with a comma after it; with six decimals unless its flag in `whole` is set."""
    index: cython.int
    for index in range(count):
        value: cython.double = values[index]
        if value < 0:
            out[0] = ord("-")
            out += 1
        value = min(abs(value), 1e19)  # the most that 64 bits hold
        out = put_whole(out, cython.cast(uint64_t, value)) if whole[index] else put_real(out, value)
        out[0] = ord(",")
        out += 1
    return out


@cython.cfunc
@cython.nogil
def put_real(out: cython.p_char, value: cython.double) -> cython.p_char:
    units: uint64_t = cython.cast(uint64_t, value)
    millionths: uint32_t = cython.cast(uint32_t, (value - units) * 1e6 + 0.5)
    out = put_whole(out, units + millionths // 1_000_000)
    memcpy(out, b".000000", 7)
    millionths %= 1_000_000
    place: cython.int = 6
    while millionths:
        out[place] = ord("0") + millionths % 10
        millionths //= 10
        place -= 1
    return out + 7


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
