"""Memory for the tables and batches of the compiled stages."""

import mmap
import sys
from contextlib import suppress

import cython
from cython.cimports.nidsd.features.native.primitives import WritableBytes

HUGE_PAGE = 2 << 20
COLLAPSE = 25  # madvise(2), since Linux 6.1


@cython.final
@cython.cclass
class Block:
    """A block of zeroed, page-aligned memory. A page costs nothing until it is written."""

    def __init__(self, size: int) -> None:
        size += -size % HUGE_PAGE if size > HUGE_PAGE else 0  # the kernel then aligns it
        self.mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        view: WritableBytes = self.mapping
        self.start, self.is_loaded = cython.address(view[0]), False

    def expect_load(self, records: int = sys.maxsize) -> None:
        """Ask for huge pages, which make random access much faster but cost memory at once.

        It waits until so many `records`, each at a random place, would have touched most pages.
        """
        if self.is_loaded or records < len(self.mapping) // mmap.PAGESIZE:
            return
        self.is_loaded = True
        with suppress(OSError, AttributeError):
            self.mapping.madvise(mmap.MADV_HUGEPAGE)
            self.mapping.madvise(COLLAPSE)


def power_of_two_above(least: int) -> int:
    return 1 << (least - 1).bit_length()
