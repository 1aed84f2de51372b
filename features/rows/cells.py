# cython: legacy_implicit_noexcept=True
"""The cells of a flow file that say which flow a row is of. cells.pxd lists all kinds of cell."""

import cython
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.time import strftime, time_t, tm
from cython.cimports.nidsd.features.flows.snapshots import Snapshot
from cython.cimports.nidsd.features.flows.structs import Flow
from cython.cimports.nidsd.features.native.primitives import SECOND
from cython.cimports.nidsd.features.rows import cells
from cython.cimports.nidsd.features.rows.text import put_address, put_whole


def identity_number(
    snapshot: cython.pointer[Snapshot], cell: cython.int, client_first: cython.bint
) -> int64_t:
    flow: cython.pointer[Flow] = cython.address(snapshot.flow)
    first: cython.int = flow.client if client_first else flow.forward
    if cell == cells.MICROSECONDS:
        return flow.start - flow.skew
    elif cell == cells.OBSERVED_AT:
        return snapshot.time - flow.skew
    elif cell == cells.SOLICITED:
        return snapshot.solicited
    elif cell == cells.PROTOCOL:
        return flow.tuple.protocol
    return flow.tuple.port[first if cell == cells.FIRST_PORT else 1 - first]


def put_identity(
    out: cython.p_char,
    snapshot: cython.pointer[Snapshot],
    cell: cython.int,
    client_first: cython.bint,
) -> cython.p_char:
    """Writes at most MAX_CELL bytes, and returns their end."""
    flow: cython.pointer[Flow] = cython.address(snapshot.flow)
    first: cython.int = flow.client if client_first else flow.forward
    if cell < cells.JAVA_TIME:
        return put_whole(out, identity_number(snapshot, cell, client_first))
    if cell == cells.FLOW_ID:
        out = then_dash(put_host(out, flow, first))
        out = then_dash(put_host(out, flow, 1 - first))
        out = then_dash(put_whole(out, flow.tuple.port[first]))
        out = then_dash(put_whole(out, flow.tuple.port[1 - first]))
        return put_whole(out, flow.tuple.protocol)
    if cell in (cells.FIRST_ADDRESS, cells.SECOND_ADDRESS):
        return put_host(out, flow, first if cell == cells.FIRST_ADDRESS else 1 - first)
    seconds: time_t = (flow.start - flow.skew) // SECOND
    parts = cython.declare(tm)
    cells.localtime_r(cython.address(seconds), cython.address(parts))
    if cell == cells.JAVA_TIME:
        return put_java_time(out, cython.address(parts))
    return out + strftime(out, cells.MAX_CELL, "%Y-%m-%d %H:%M:%S", cython.address(parts))


@cython.cfunc
@cython.nogil
def put_java_time(out: cython.p_char, parts: cython.pointer[tm]) -> cython.p_char:
    # Not %p, which follows the locale of a program that uses nidsd as a library.
    out += strftime(out, cells.MAX_CELL, "%d/%m/%Y %I:%M:%S AM", parts)
    out[-2] = ord("P") if parts.tm_hour >= 12 else ord("A")
    return out


@cython.cfunc
@cython.nogil
def put_host(out: cython.p_char, flow: cython.pointer[Flow], side: cython.int) -> cython.p_char:
    return put_address(out, flow.tuple.version, cython.address(flow.tuple.address[side]))


@cython.cfunc
@cython.nogil
def then_dash(out: cython.p_char) -> cython.p_char:
    out[0] = ord("-")
    return out + 1
