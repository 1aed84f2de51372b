# cython: legacy_implicit_noexcept=True
"""The default model's inputs: an observation's own features, and its hosts' context.

Each `put_` function writes its columns in the order of `GATEWAY_FEATURES`, and returns the place
of the next.
"""

import cython
import numpy as np
from cython.cimports.libc.stdint import uint32_t
from cython.cimports.nidsd.features.context import traits
from cython.cimports.nidsd.features.flows import record
from cython.cimports.nidsd.features.flows.record import Flow, Shape
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.native import SECOND, Floats
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.rows.statistics import mean
from numpy.typing import NDArray

from nidsd.features.context.columns import GATEWAY_FEATURES
from nidsd.features.context.hosts import Context

# Shorter times tell the distance between two hosts, not what they do.
SHORTEST_TIME = cython.declare(cython.float, SECOND // 4)
# Beyond these, more is just more of the same.
MANY_BYTES = cython.declare(cython.float, 1e6)
MANY_TURNS = cython.declare(cython.float, 60)
MANY_PACKETS = cython.declare(cython.float, 10_000)
MANY_SYNS = cython.declare(cython.float, 8)


def gateway_features(observations: Snapshots, context: Context) -> NDArray[np.float32]:
    """Give each batch to the same context, once and in order."""
    features = np.empty((observations.described, len(GATEWAY_FEATURES)), dtype=np.float32)
    view: Floats = features
    at: cython.Py_ssize_t
    with cython.nogil:
        for at in range(observations.count):
            snapshot: cython.pointer[Snapshot] = observations.items + at
            if snapshot.row >= 0:
                flow: cython.pointer[Flow] = cython.address(snapshot.flow)
                out: cython.pointer[cython.float] = cython.address(view[snapshot.row, 0])
                out = put_state(put_lycos(out, flow), flow)
                put_course(out, flow, snapshot.time - flow.start)
    context.add(observations, features)
    return features


@cython.cfunc
@cython.nogil
def put_lycos(
    out: cython.pointer[cython.float], flow: cython.pointer[Flow]
) -> cython.pointer[cython.float]:
    out[0] = max(flow.last, SHORTEST_TIME)
    out[1] = max(flow.gaps.most, SHORTEST_TIME)
    out[2] = max(mean(cython.address(flow.idle)), SHORTEST_TIME)
    out[3] = max(mean(cython.address(flow.active)), SHORTEST_TIME)
    party: cython.int
    for party in range(2):
        out[4 + party] = min(flow.side[party ^ flow.client].lengths.sum, MANY_BYTES)
        out[6 + party] = out[4 + party] / (1 + flow.long_gaps)
    out[8] = min(flow.syn, MANY_SYNS)
    return out + 9


@cython.cfunc
@cython.nogil
def put_state(
    out: cython.pointer[cython.float], flow: cython.pointer[Flow]
) -> cython.pointer[cython.float]:
    shape: cython.pointer[Shape] = cython.address(flow.shape)
    is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
    out[0] = is_tcp
    out[1] = flow.tuple.protocol == wire.IP_UDP
    out[2] = traits.is_icmp(flow)
    out[3] = traits.begins_with_answer(flow) != 0
    out[4] = is_tcp and not shape.first_flags & (wire.TCP_SYN | wire.TCP_ACK)
    out[5] = shape.bare_syn
    out[6] = shape.handshake >= record.REQUESTED
    out[7] = shape.handshake >= record.OFFERED
    out[8] = shape.handshake == record.ESTABLISHED
    out[9] = traits.has_failed(flow)
    out[10] = shape.voice[1].heard
    out[11] = shape.closer == 1
    out[12] = shape.closer == 2
    out[13] = shape.voice[0].closed & wire.TCP_RST != 0
    out[14] = shape.voice[1].closed & wire.TCP_RST != 0
    out[15] = shape.window_shut
    return out + 16


@cython.cfunc
@cython.nogil
def put_course(
    out: cython.pointer[cython.float], flow: cython.pointer[Flow], age: uint32_t
) -> cython.void:
    shape: cython.pointer[Shape] = cython.address(flow.shape)
    is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
    is_open: cython.bint = shape.handshake == record.ESTABLISHED and not shape.closer
    out[0] = seconds(age) if is_open else 0
    out[1] = seconds(age - shape.last_payload) if is_open else 0
    out[2] = min(shape.turns, MANY_TURNS)
    out[3] = shape.first_speaker
    out[4] = shape.speaker
    party: cython.int
    for party in range(2):
        last_turn: uint32_t = shape.voice[party].last_turn
        out[5 + party] = min(shape.voice[party].first_turn, MANY_BYTES)
        out[7 + party] = min(shape.turn_bytes if party == shape.speaker else last_turn, MANY_BYTES)
        out[9 + party] = min(shape.voice[party].same_turns, MANY_TURNS)
        # A connection's loose packets are repeated ACKs, of which offloads change the number.
        loose: uint32_t = 1 if is_tcp and shape.turns > 1 else shape.voice[party].loose
        out[13 + party] = min(loose, MANY_PACKETS)
    out[11] = seconds(shape.longest_wait)
    out[12] = min(shape.slow_answers, MANY_TURNS)
    lately: cython.float = shape.voice[0].loose - flow.look.loose if out[13] > 1 else 0
    out[15] = min(lately / max(seconds(age - flow.look.time), 1), MANY_PACKETS)


@cython.cfunc
@cython.inline
@cython.nogil
def seconds(time: uint32_t) -> cython.float:
    return max(time, SHORTEST_TIME) / SECOND
