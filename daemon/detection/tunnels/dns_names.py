"""What the part of a name below its domain is made of."""

import re
from functools import lru_cache
from typing import NamedTuple

from nidsd.daemon.inventory.domains import is_top_level

# In letters.
LEAST_ENCODED = 24  # of a name; the ids in ordinary host names are shorter
MOST_IN_A_REFERENCE = 63  # a block list is asked about a host, and that holds no more
SHORTEST_ENCODED_LABEL = 8  # shorter ones are regions and counters
LONGEST_WORD = 19
LONGEST_TOP_LEVEL = 3  # such as com; the longer ones are ordinary words too
LETTERS_PER_HYPHEN = 12  # a machine's name has hyphens more often than this, and base64 less
_REVERSED_ADDRESS = re.compile(r"(\d{1,3}\.){3}\d{1,3}(\.|$)|([0-9a-f]\.){31}")
_HASH = re.compile(r"[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}|[a-z2-7]{26}|[a-z2-7]{32}|[a-z2-7]{52}")
_SERVICE = re.compile(r"_[a-z0-9-]{1,15}")


class Shape(NamedTuple):
    """The kind of a subdomain."""

    encoded: str  # its labels that are no words, if they are enough to hold data
    is_reference: bool  # to an address, a host or a service, as block lists and search domains have

    @property
    def is_hash(self) -> bool:
        return bool(_HASH.fullmatch(self.encoded))


@lru_cache(4096)
def shape_of(subdomain: str) -> Shape:
    labels = subdomain.split(".")
    encoded = "".join(filter(_is_encoded, labels))
    is_reference = bool(_REVERSED_ADDRESS.match(subdomain)) or any(map(_SERVICE.fullmatch, labels))
    if not is_reference and len(encoded) <= MOST_IN_A_REFERENCE:
        is_reference = any(len(x) <= LONGEST_TOP_LEVEL and is_top_level(x) for x in labels[1:])
    return Shape(encoded if len(encoded) >= LEAST_ENCODED else "", is_reference)


def _is_encoded(label: str) -> bool:
    """Machines' names are long too, but are made of parts with hyphens between them."""
    if len(label) < SHORTEST_ENCODED_LABEL or LETTERS_PER_HYPHEN * label.count("-") > len(label):
        return False
    return len(label) > LONGEST_WORD or not label.isalpha()
