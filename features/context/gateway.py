# cython: legacy_implicit_noexcept=True
"""The default model's inputs: an observation's own features, and its hosts' context.

Each `put_` function writes its columns in the order of `GATEWAY_FEATURES`, and returns the place
of the next.
"""

import cython
import numpy as np
from cython.cimports.libc.stdint import uint32_t
from cython.cimports.nidsd.features.context import predicates
from cython.cimports.nidsd.features.flows import structs
from cython.cimports.nidsd.features.flows.snapshots import Snapshot, Snapshots
from cython.cimports.nidsd.features.flows.structs import Conversation, Flow
from cython.cimports.nidsd.features.native.primitives import SECOND, Floats, prefetch_all
from cython.cimports.nidsd.features.packets import wire
from cython.cimports.nidsd.features.rows.statistics import ratio
from numpy.typing import NDArray

from nidsd.features.context.feature_names import (
    CONVERSATION_FEATURES,
    GATEWAY_FEATURES,
    STEADY_LYCOS_FEATURES,
)
from nidsd.features.context.hosts import Context
from nidsd.features.native.columns import MAX_COLUMNS, check_columns

# A batch is larger than the cache, so all steps are taken on so many snapshots at a time.
PIECE = cython.declare(cython.int, 320)
AHEAD = cython.declare(cython.int, 8)  # snapshots, by which the prefetch leads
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
    context.expect_load()
    at: cython.Py_ssize_t
    start: cython.Py_ssize_t
    for start in range(0, observations.count, PIECE):
        stop: cython.Py_ssize_t = min(start + PIECE, observations.count)
        with cython.nogil:
            for at in range(start, stop):
                snapshot: cython.pointer[Snapshot] = observations.items + at
                prefetch_all(snapshot + AHEAD, cython.sizeof(Snapshot))
                if snapshot.row >= 0:
                    flow: cython.pointer[Flow] = cython.address(snapshot.flow)
                    out: cython.pointer[cython.float] = cython.address(view[snapshot.row, 0])
                    out = put_state(put_lycos(out, flow), flow)
                    put_turns(out, flow, snapshot.time - flow.start)
        context.add(observations, start, stop, view)
        context.facts.add(observations, start, stop, view)
    return features


@cython.cfunc
@cython.inline
@cython.nogil
def put_lycos(
    out: cython.pointer[cython.float], flow: cython.pointer[Flow]
) -> cython.pointer[cython.float]:
    out[0] = max(flow.last, SHORTEST_TIME)
    out[1] = max(flow.longest_gap, SHORTEST_TIME)
    out[2] = max(ratio(flow.idle_time, flow.idle_spells), SHORTEST_TIME)
    out[3] = max(ratio(flow.active_time, flow.active_spells), SHORTEST_TIME)
    party: cython.int
    for party in range(2):
        out[4 + party] = min(flow.sent[party ^ flow.client].bytes, MANY_BYTES)
        out[6 + party] = out[4 + party] / (1 + flow.long_gaps)
    out[8] = min(flow.syn, MANY_SYNS)
    return out + 9


@cython.cfunc
@cython.inline
@cython.nogil
def put_state(
    out: cython.pointer[cython.float], flow: cython.pointer[Flow]
) -> cython.pointer[cython.float]:
    conversation: cython.pointer[Conversation] = cython.address(flow.conversation)
    is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
    out[0] = is_tcp
    out[1] = flow.tuple.protocol == wire.IP_UDP
    out[2] = predicates.is_icmp(flow)
    out[3] = predicates.begins_with_answer(flow) != 0
    out[4] = is_tcp and not conversation.first_flags & (wire.TCP_SYN | wire.TCP_ACK)
    out[5] = conversation.bare_syn
    out[6] = conversation.handshake >= structs.REQUESTED
    out[7] = conversation.handshake >= structs.OFFERED
    out[8] = conversation.handshake == structs.ESTABLISHED
    out[9] = predicates.has_failed(flow)
    out[10] = conversation.peer[1].heard
    out[11] = conversation.closer == 1
    out[12] = conversation.closer == 2
    out[13] = conversation.peer[0].closed & wire.TCP_RST != 0
    out[14] = conversation.peer[1].closed & wire.TCP_RST != 0
    out[15] = conversation.window_shut
    return out + 16


@cython.cfunc
@cython.inline
@cython.nogil
def put_turns(
    out: cython.pointer[cython.float], flow: cython.pointer[Flow], age: uint32_t
) -> cython.pointer[cython.float]:
    conversation: cython.pointer[Conversation] = cython.address(flow.conversation)
    is_tcp: cython.bint = flow.tuple.protocol == wire.IP_TCP
    is_open: cython.bint = conversation.handshake == structs.ESTABLISHED and not conversation.closer
    out[0] = seconds(age) if is_open else 0
    out[1] = seconds(age - conversation.last_payload) if is_open else 0
    out[2] = min(conversation.turns, MANY_TURNS)
    out[3] = conversation.first_speaker
    out[4] = conversation.speaker
    party: cython.int
    for party in range(2):
        last_turn: uint32_t = conversation.peer[party].last_turn
        out[5 + party] = min(conversation.peer[party].first_turn, MANY_BYTES)
        out[7 + party] = min(
            conversation.turn_bytes if party == conversation.speaker else last_turn, MANY_BYTES
        )
        out[9 + party] = min(conversation.peer[party].same_turns, MANY_TURNS)
        # A connection's loose packets are repeated ACKs, of which offloads change the number.
        loose: uint32_t = 1 if is_tcp and conversation.turns > 1 else conversation.peer[party].loose
        out[13 + party] = min(loose, MANY_PACKETS)
    out[11] = seconds(conversation.longest_wait)
    out[12] = min(conversation.slow_answers, MANY_TURNS)
    lately: cython.float = conversation.peer[0].loose - flow.observed.loose if out[13] > 1 else 0
    out[15] = min(lately / max(seconds(age - flow.observed.time), 1), MANY_PACKETS)
    return out + 16


@cython.cfunc
@cython.inline
@cython.nogil
def seconds(time: uint32_t) -> cython.float:
    return max(time, SHORTEST_TIME) / SECOND


def _check_names() -> None:
    blank: Snapshots = Snapshots(1)
    flow: cython.pointer[Flow] = cython.address(blank.items.flow)
    row: Floats = np.empty((1, MAX_COLUMNS), dtype=np.float32)
    start: cython.pointer[cython.float] = cython.address(row[0, 0])
    check_columns("steady Lycos", put_lycos(start, flow) - start, STEADY_LYCOS_FEATURES)
    end: cython.pointer[cython.float] = put_turns(put_state(start, flow), flow, 0)
    check_columns("conversation", end - start, CONVERSATION_FEATURES)


_check_names()
