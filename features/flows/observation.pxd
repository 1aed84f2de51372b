# When a flow is worth observing, and the observation itself.
from libc.stdint cimport int64_t, uint32_t

from nidsd.features.flows.snapshots cimport Snapshots
from nidsd.features.flows.structs cimport ESTABLISHED, REQUESTED, Flow, Observed
from nidsd.features.native.primitives cimport SECOND
from nidsd.features.packets.batches cimport is_arp
from nidsd.features.packets.wire cimport TCP_RST

cdef enum:
    BURST_PACKETS = 512     # this many since the last observation bring the next one forward
    TAIL_PACKETS = 32       # more than this after a close are not just its tail
    IDLE_OBSERVED_AGE = 30  # seconds: up to this age, an open connection is observed even if silent


cdef inline uint32_t age_of(const Flow* flow, int64_t now) noexcept nogil:
    return now - flow.start


cdef inline bint is_open_connection(const Flow* flow) noexcept nogil:
    return flow.conversation.handshake == ESTABLISHED and not flow.conversation.closer


cdef inline bint is_refused(const Flow* flow) noexcept nogil:
    return flow.conversation.handshake == REQUESTED and flow.conversation.peer[1].closed & TCP_RST


cdef inline bint is_bursting(const Flow* flow, int64_t now) noexcept nogil:
    return (
        flow.conversation.peer[0].loose - flow.observed.loose >= BURST_PACKETS
        and age_of(flow, now) - flow.observed.time >= SECOND
    )


cdef inline bint is_still_active(const Flow* flow, bint had_tail) noexcept nogil:
    # Whether a flow whose row is done has traffic that is worth observing.
    if is_arp(&flow.tuple):
        return False
    cdef uint32_t loose = flow.conversation.peer[0].loose - flow.observed.loose
    cdef uint32_t packets = loose if had_tail else flow.packets - flow.observed.packets
    return packets > TAIL_PACKETS or (flow.conversation.turns > 0 and not flow.conversation.closer)


cdef inline bint is_settled(const Flow* flow, int64_t now) noexcept nogil:
    # Whether `observe` will give nothing more until its next packet or its end.
    return flow.packets == flow.observed.packets and not (
        flow.observed.holding and age_of(flow, now) < IDLE_OBSERVED_AGE * SECOND
    )


cdef inline void observe(Flow* flow, int64_t now, bint final, Snapshots into) noexcept nogil:
    cdef bint changed = flow.packets != flow.observed.packets and not is_arp(&flow.tuple)
    cdef bint was_holding = flow.observed.holding
    cdef bint holding = not final and (is_open_connection(flow) if changed else was_holding)
    cdef bint describe = changed or (holding and age_of(flow, now) < IDLE_OBSERVED_AGE * SECOND)
    if not describe and not final:
        return
    into.add(flow, now, final, describe, holding - was_holding)
    if final:
        return
    flow.observed = Observed(
        flow.sent[flow.client].bytes,
        flow.conversation.peer[0].loose,
        flow.packets,
        age_of(flow, now),
        min(flow.conversation.turns, 0xFFFF),
        min(flow.conversation.slow_answers, 0xFF),
        holding,
    )
