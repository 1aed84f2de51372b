"""What the part of a name below its domain is made of."""

import re

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.nidsd.daemon.detection.tunnels.dns_names import Shape
from cython.cimports.nidsd.daemon.inventory.domains import (
    Letters,
    Text,
    hash_letters,
    is_top_level,
    letters_of,
)

# In letters.
LEAST_ENCODED = cython.declare(cython.int, 24)  # of a name; the ids in host names are shorter
MOST_IN_A_REFERENCE = cython.declare(cython.int, 63)  # a host that a block list is asked about
SHORTEST_ENCODED_LABEL = cython.declare(cython.int, 8)  # shorter ones are regions and counters
LONGEST_WORD = cython.declare(cython.int, 19)
LONGEST_TOP_LEVEL = cython.declare(cython.int, 3)  # such as com; the longer ones are words too
LONGEST_SERVICE = cython.declare(cython.int, 16)  # such as _domainkey
LONGEST_HASH = cython.declare(cython.int, 64)
# A machine's name has hyphens more often than this, and base64 less.
LETTERS_PER_HYPHEN = cython.declare(cython.int, 12)
_REVERSED_ADDRESS = re.compile(r"(\d{1,3}\.){3}\d{1,3}(\.|$)|([0-9a-f]\.){31}")
_HASH = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[a-z2-7]{26}|[a-z2-7]{32}|[a-z2-7]{52}")


def shape_of(name: str, size: cython.int) -> Shape:
    """Of its first `size` letters."""
    letters: Letters = letters_of(name)
    shape: Shape = Shape(size, False, 0, False, False)
    encoded = cython.declare(Text)
    count: cython.int = 0
    names_a_host: cython.bint = False
    start: cython.int = 0
    while start < size:
        label: Letters = letters + start
        length: cython.int = 0
        while start + length < size and label[length] != ord("."):
            length += 1
        if is_encoded(label, length):
            memcpy(cython.address(encoded[count]), label, length)
            count += length
        shape.is_reference |= is_service(label, length)
        if not start and length <= 3 and not shape.is_reference:
            shape.is_reference = _REVERSED_ADDRESS.match(name, 0, size) is not None
        if start and length <= LONGEST_TOP_LEVEL and not names_a_host:
            names_a_host = is_top_level(label, length)
        start += length + 1
    shape.is_reference |= names_a_host and count <= MOST_IN_A_REFERENCE
    if count >= LEAST_ENCODED:
        shape.is_encoded, shape.encoded = True, hash_letters(0, encoded, count)
        shape.is_hash = count <= LONGEST_HASH and bool(_HASH.fullmatch(encoded[:count].decode()))
    return shape


@cython.cfunc
@cython.exceptval(check=False)
def is_encoded(label: Letters, size: cython.int) -> cython.bint:
    """Machines' names are long too, but are made of parts with hyphens between them."""
    if size < SHORTEST_ENCODED_LABEL:
        return False
    hyphens: cython.int = 0
    alphabetic: cython.int = 0
    at: cython.int
    for at in range(size):
        hyphens += label[at] == ord("-")
        alphabetic += (label[at] >= ord("a")) & (label[at] <= ord("z"))
    return LETTERS_PER_HYPHEN * hyphens <= size and (size > LONGEST_WORD or alphabetic < size)


@cython.cfunc
@cython.exceptval(check=False)
def is_service(label: Letters, size: cython.int) -> cython.bint:
    if not 1 < size <= LONGEST_SERVICE or label[0] != ord("_"):
        return False
    at: cython.int
    for at in range(1, size):
        letter: cython.int = label[at]
        if not (
            ord("a") <= letter <= ord("z") or ord("0") <= letter <= ord("9") or letter == ord("-")
        ):
            return False
    return True
