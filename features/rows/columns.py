"""A flow file's columns as arrays, with the very values that its text would have."""

import cython
import numpy as np
from cython.cimports.libc.math import fabs, trunc
from cython.cimports.libc.stdint import int64_t
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.native.primitives import Doubles, Int32s, Int64s, WritableBytes
from cython.cimports.nidsd.features.rows import cells
from numpy.typing import NDArray

EXACT = cython.declare(cython.double, 2.0**53)  # a double holds every whole number below this


def feature_columns(features: Doubles, decimals: list[int]) -> NDArray[np.float64]:
    """The transpose, each column rounded as `text.put_number` does."""
    if features.shape[1] != len(decimals):
        raise ValueError("the features do not fit the layout")
    columns = np.empty((features.shape[1], features.shape[0]))
    view: Doubles = columns
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    for column in range(features.shape[1]):
        scale: cython.double = 10 ** decimals[column]
        for row in range(features.shape[0]):
            view[column, row] = rounded(features[row, column], scale)
    return columns


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def rounded(value: cython.double, scale: cython.double) -> cython.double:
    size: cython.double = fabs(value)
    if size * scale >= EXACT:
        return trunc(value) if scale == 1 else value
    units: int64_t = cython.cast(int64_t, size)
    fraction: int64_t = cython.cast(int64_t, (size - units) * scale + 0.5) if scale > 1 else 0
    size = (units * scale + fraction) / scale
    return -size if value < 0 else size


def number_column(snapshots: Snapshots, cell: cython.int, client_first: bool) -> NDArray[np.int64]:
    column = np.empty(snapshots.described, dtype=np.int64)
    view: Int64s = column
    index: cython.Py_ssize_t
    for index in range(snapshots.count):
        snapshot: cython.pointer[Snapshot] = snapshots.items + index
        if snapshot.row >= 0:
            view[snapshot.row] = cells.identity_number(snapshot, cell, client_first)
    return column


def text_column(
    snapshots: Snapshots, cell: cython.int, client_first: bool
) -> tuple[NDArray[np.int32], bytes]:
    """As Arrow lays strings out: where each begins and the last ends, and all their bytes."""
    offsets = np.zeros(snapshots.described + 1, dtype=np.int32)
    ends: Int32s = offsets
    buffer: WritableBytes = np.empty(len(offsets) * cells.MAX_CELL, dtype=np.uint8)
    start: cython.p_char = cython.cast(cython.p_char, cython.address(buffer[0]))
    out: cython.p_char = start
    index: cython.Py_ssize_t
    for index in range(snapshots.count):
        snapshot: cython.pointer[Snapshot] = snapshots.items + index
        if snapshot.row >= 0:
            out = cells.put_identity(out, snapshot, cell, client_first)
            ends[snapshot.row + 1] = out - start
    return offsets, start[: out - start]
