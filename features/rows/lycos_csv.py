# cython: legacy_implicit_noexcept=True
"""Rows in the layout of LycoSTand's CSV."""

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.nidsd.features.flows.record import Flow
from cython.cimports.nidsd.features.flows.snapshots import Snapshots
from cython.cimports.nidsd.features.native import Doubles
from cython.cimports.nidsd.features.rows.text import (
    MAX_ADDRESS_TEXT,
    MAX_NUMBER_TEXT,
    put_address,
    put_numbers,
    put_whole,
)

from nidsd.features.rows.columns import LYCOS_COLUMNS, LYCOS_FEATURES, LYCOS_WHOLE_NUMBERS
from nidsd.features.rows.lycos import lycos_features

HEADER = (",".join(LYCOS_COLUMNS) + "\n").encode()
WHOLE = bytes([name in LYCOS_WHOLE_NUMBERS for name in LYCOS_FEATURES])
MAX_LINE = 4 * MAX_ADDRESS_TEXT + len(LYCOS_COLUMNS) * (MAX_NUMBER_TEXT + 1)


def lycos_lines(rows: Snapshots) -> bytes:
    features: Doubles = lycos_features(rows)
    buffer = bytearray(rows.count * MAX_LINE)
    start: cython.p_char = buffer
    out: cython.p_char = start
    flags: bytes = WHOLE
    whole: cython.p_char = flags
    index: cython.Py_ssize_t
    with cython.nogil:
        for index in range(rows.count):
            out = put_identity(out, cython.address(rows.items[index].flow))
            # The identity has the first three features: both ports and the protocol.
            values: cython.pointer[cython.double] = cython.address(features[index, 3])
            out = put_numbers(out, values, whole + 3, features.shape[1] - 3)
            memcpy(out, b"NeedLabel\n", 10)
            out += 10
    return start[: out - start]


@cython.cfunc
@cython.nogil
def put_identity(out: cython.p_char, flow: cython.pointer[Flow]) -> cython.p_char:
    source: cython.int = flow.forward
    target: cython.int = 1 - source
    out = then(put_host(out, flow, source), ord("-"))
    out = then(put_host(out, flow, target), ord("-"))
    out = then(put_whole(out, flow.tuple.port[source]), ord("-"))
    out = then(put_whole(out, flow.tuple.port[target]), ord("-"))
    out = then(put_whole(out, flow.tuple.protocol), ord(","))
    out = then(put_host(out, flow, source), ord(","))
    out = then(put_whole(out, flow.tuple.port[source]), ord(","))
    out = then(put_host(out, flow, target), ord(","))
    out = then(put_whole(out, flow.tuple.port[target]), ord(","))
    out = then(put_whole(out, flow.tuple.protocol), ord(","))
    return then(put_whole(out, flow.start - flow.skew), ord(","))


@cython.cfunc
@cython.nogil
def put_host(out: cython.p_char, flow: cython.pointer[Flow], side: cython.int) -> cython.p_char:
    return put_address(out, flow.tuple.version, cython.address(flow.tuple.address[side]))


@cython.cfunc
@cython.nogil
def then(out: cython.p_char, separator: cython.int) -> cython.p_char:
    out[0] = separator
    return out + 1
