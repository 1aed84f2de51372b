# cython: legacy_implicit_noexcept=True
"""What the CICFlowMeter layouts need beyond the Lycos features."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrt
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Flow, Framing, RunningStats, Side
from cython.cimports.nidsd.features.native.primitives import SECOND, Doubles
from cython.cimports.nidsd.features.rows.statistics import mean, merged, ratio, variance
from numpy.typing import NDArray

from nidsd.features.native.columns import MAX_COLUMNS, check_columns

_OF_A_SIDE = ("least_payload", "window", "iat_std_of_all", "ip_header_tot", "ip_header_min")
_OF_FRAMES = tuple(f"frame_{name}" for name in ("tot", "max", "min", "mean", "var", "std"))
EXTRA_FEATURES = (
    *(f"{side}_{name}" for side in ("fwd", "bwd") for name in (*_OF_A_SIDE, *_OF_FRAMES)),
    *_OF_FRAMES,
    *("frame_bytes_per_s", "iat_std_of_all", "active_std_of_all", "idle_std_of_all"),
)


def extra_features(rows: Snapshots) -> NDArray[np.float64]:
    """Those of frames and IP headers are only right if the table `wants_framing`."""
    features = np.empty((rows.count, len(EXTRA_FEATURES)))
    view: Doubles = features
    index: cython.Py_ssize_t
    with cython.nogil:
        for index in range(rows.count):
            put_flow(cython.address(view[index, 0]), rows.items + index)
    return features


@cython.cfunc
@cython.inline
@cython.nogil
def put_flow(
    out: cython.pointer[cython.double], row: cython.pointer[Snapshot]
) -> cython.pointer[cython.double]:
    flow: cython.pointer[Flow] = cython.address(row.flow)
    turn: cython.int
    for turn in range(2):
        side: cython.pointer[Side] = cython.address(row.details.side[turn ^ flow.forward])
        framing: cython.pointer[Framing] = cython.address(row.extension.side[turn ^ flow.forward])
        out[0] = side.lengths.least
        out[1] = side.first_window
        out[2] = sqrt(variance_of_all(cython.address(side.gaps)))
        out[3] = framing.ip_header_bytes
        out[4] = framing.least_ip_header
        out = put_frames(out + 5, cython.address(framing.frames))
    frames: RunningStats = merged(
        cython.address(row.extension.side[0].frames), cython.address(row.extension.side[1].frames)
    )
    out = put_frames(out, cython.address(frames))
    out[0] = ratio(frames.sum, flow.last) * SECOND
    out[1] = sqrt(variance_of_all(cython.address(row.details.gaps)))
    out[2] = sqrt(variance_of_all(cython.address(row.details.active)))
    out[3] = sqrt(variance_of_all(cython.address(row.details.idle)))
    return out + 4


@cython.cfunc
@cython.nogil
def put_frames(
    out: cython.pointer[cython.double], frames: cython.pointer[RunningStats]
) -> cython.pointer[cython.double]:
    out[0] = frames.sum
    out[1] = frames.most
    out[2] = frames.least
    out[3] = mean(frames)
    out[4] = variance_of_all(frames)
    out[5] = sqrt(out[4])
    return out + 6


@cython.cfunc
@cython.nogil
def variance_of_all(stats: cython.pointer[RunningStats]) -> cython.double:
    return variance(stats) * ratio(stats.count - 1.0, stats.count) if stats.count else 0


def _check_names() -> None:
    blank: Snapshots = Snapshots(1)
    row: Doubles = np.empty((1, MAX_COLUMNS))
    start: cython.pointer[cython.double] = cython.address(row[0, 0])
    check_columns("extra", put_flow(start, blank.items) - start, EXTRA_FEATURES)


_check_names()
