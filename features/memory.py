"""Memory for the tables and batches of the compiled stages."""

import mmap

import cython
from cython.cimports.nidsd.features.native import WritableBytes


@cython.final
@cython.cclass
class Block:
    """Zeroed and page-aligned. A page costs memory only once it has been written."""

    def __init__(self, size: int) -> None:
        self.mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        view: WritableBytes = self.mapping
        self.start = cython.address(view[0])


def power_of_two_above(least: int) -> int:
    return 1 << (least - 1).bit_length()
