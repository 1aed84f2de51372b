"""Gives frames other interface numbers. Their taps stay, so the same copies are removed."""

from collections.abc import Callable

import cython
from cython.cimports.nidsd.features.packets.batches import Frames


def renumber(frames: Frames, new_number: Callable[[int], int]) -> None:
    old: cython.int = -1
    new: cython.int = 0
    index: cython.Py_ssize_t
    for index in range(frames.count):
        if frames.items[index].interface != old:
            old = frames.items[index].interface
            new = new_number(old)
        frames.items[index].interface = new
