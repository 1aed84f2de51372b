# cython: legacy_implicit_noexcept=True
"""The 78 Lycos features of a flow, LycoSTand's oddities included.

Each `put_` function writes its columns in the order of `LYCOS_FEATURES`, and returns the place
of the next.
"""

import cython
import numpy as np
from cython.cimports.libc.math import sqrt
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Bulk, Details, Flow, RunningStats, Side
from cython.cimports.nidsd.features.native.primitives import SECOND, Doubles
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.rows.statistics import deviation, mean, merged, ratio, variance
from numpy.typing import NDArray

from nidsd.features.native.columns import MAX_COLUMNS, check_columns
from nidsd.features.rows.lycos_names import LYCOS_FEATURES


def lycos_features(snapshots: Snapshots) -> NDArray[np.float64]:
    features = np.empty((snapshots.count, len(LYCOS_FEATURES)))
    view: Doubles = features
    index: cython.Py_ssize_t
    with cython.nogil:
        for index in range(snapshots.count):
            row: cython.pointer[Snapshot] = snapshots.items + index
            put_flow(cython.address(view[index, 0]), cython.address(row.flow), row.details)
    return features


def put_flow(
    out: cython.pointer[cython.double], flow: cython.pointer[Flow], details: cython.pointer[Details]
) -> cython.pointer[cython.double]:
    forward: cython.pointer[Side] = cython.address(details.side[flow.forward])
    backward: cython.pointer[Side] = cython.address(details.side[1 - flow.forward])
    out = put_whole_flow(out, flow, forward, backward)
    out = put_sizes(out, forward, flow.forward == 0)
    out = put_sizes(out, backward, flow.forward == 1)
    out = put_spread(out, cython.address(details.gaps))
    out[0] = forward.gaps.sum
    out = put_spread(out + 1, cython.address(forward.gaps))
    out[0] = backward.gaps.sum
    out = put_spread(out + 1, cython.address(backward.gaps))
    out = put_spread(out, cython.address(details.active))
    out = put_spread(out, cython.address(details.idle))
    out[0] = flow.syn
    out = put_flags(out + 1, details, forward, backward)
    out = put_bulk(out, cython.address(forward.bulk))
    out = put_bulk(out, cython.address(backward.bulk))
    out = put_subflow(out, forward, 1.0 + flow.long_gaps)
    out = put_subflow(out, backward, 1.0 + flow.long_gaps)
    is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
    out[0] = forward.first_window if is_tcp else -1.0
    out[1] = backward.first_window if is_tcp and backward.lengths.count else -1.0
    return out + 2


@cython.cfunc
@cython.nogil
def put_whole_flow(
    out: cython.pointer[cython.double],
    flow: cython.pointer[Flow],
    forward: cython.pointer[Side],
    backward: cython.pointer[Side],
) -> cython.pointer[cython.double]:
    lengths: RunningStats = merged(
        cython.address(forward.lengths), cython.address(backward.lengths)
    )
    per_second: cython.double = ratio(SECOND, flow.last)
    out[0] = flow.tuple.port[flow.forward]
    out[1] = flow.tuple.port[1 - flow.forward]
    out[2] = flow.tuple.protocol
    out[3] = flow.last
    out[4] = ratio(backward.lengths.count, forward.lengths.count)
    out[5] = lengths.most
    out[6] = lengths.least
    out[7] = mean(cython.address(lengths))
    out[8] = variance(cython.address(lengths))
    out[9] = sqrt(out[8])
    out[10] = lengths.sum * per_second
    out[11] = lengths.count * per_second
    out[12] = forward.lengths.count * per_second
    out[13] = backward.lengths.count * per_second
    return out + 14


@cython.cfunc
@cython.nogil
def put_spread(
    out: cython.pointer[cython.double], stats: cython.pointer[RunningStats]
) -> cython.pointer[cython.double]:
    out[0] = stats.most
    out[1] = stats.least
    out[2] = mean(stats)
    out[3] = deviation(stats)
    return out + 4


@cython.cfunc
@cython.nogil
def put_sizes(
    out: cython.pointer[cython.double], side: cython.pointer[Side], sent_first: cython.bint
) -> cython.pointer[cython.double]:
    out[0] = side.lengths.count
    out[1] = side.lengths.sum
    put_spread(out + 2, cython.address(side.lengths))
    if not sent_first:
        out[3] = 0  # as LycoSTand has it, and so every model trained on its rows
    out[6] = side.header_bytes
    out[7] = side.least_header
    out[8] = side.non_empty
    return out + 9


@cython.cfunc
@cython.nogil
def put_flags(
    out: cython.pointer[cython.double],
    details: cython.pointer[Details],
    forward: cython.pointer[Side],
    backward: cython.pointer[Side],
) -> cython.pointer[cython.double]:
    out[0] = details.fin
    out[1] = details.rst
    out[2] = details.ack
    out[3] = forward.psh + backward.psh
    out[4] = forward.psh
    out[5] = backward.psh
    out[6] = forward.urg + backward.urg
    out[7] = forward.urg
    out[8] = backward.urg
    out[9] = details.cwr
    out[10] = details.ece
    return out + 11


@cython.cfunc
@cython.nogil
def put_bulk(
    out: cython.pointer[cython.double], bulk: cython.pointer[Bulk]
) -> cython.pointer[cython.double]:
    out[0] = ratio(bulk.bytes, bulk.count)
    out[1] = ratio(bulk.packets, bulk.count)
    out[2] = ratio(bulk.bytes, bulk.duration) * SECOND
    return out + 3


@cython.cfunc
@cython.nogil
def put_subflow(
    out: cython.pointer[cython.double], side: cython.pointer[Side], subflows: cython.double
) -> cython.pointer[cython.double]:
    out[0] = side.lengths.sum / subflows
    out[1] = side.lengths.count / subflows
    return out + 2


def _check_names() -> None:
    blank: Snapshots = Snapshots(1)
    row: Doubles = np.empty((1, MAX_COLUMNS))
    start: cython.pointer[cython.double] = cython.address(row[0, 0])
    end = put_flow(start, cython.address(blank.items.flow), blank.items.details)
    check_columns("Lycos", end - start, LYCOS_FEATURES)


_check_names()
