# When a flow is worth observing, and the observation itself.
from libc.stdint cimport int64_t, uint32_t

from nidsd.features.flows.record cimport ESTABLISHED, REQUESTED, Flow, Look
from nidsd.features.flows.snapshots cimport Snapshots
from nidsd.features.native cimport SECOND
from nidsd.features.packets.wire cimport TCP_RST

cdef enum:
    BURST_PACKETS = 512     # more than this since the last look bring the next one forward
    TAIL_PACKETS = 32       # more than this after a close are not just its tail
    TELLING_SILENCE = 30    # seconds of a connection's life in which doing nothing is news


cdef inline uint32_t age_of(const Flow* flow, int64_t now) noexcept nogil:
    return now - flow.start


cdef inline bint is_open_connection(const Flow* flow) noexcept nogil:
    return flow.shape.handshake == ESTABLISHED and not flow.shape.closer


cdef inline bint is_refused(const Flow* flow) noexcept nogil:
    return flow.shape.handshake == REQUESTED and flow.shape.voice[1].closed & TCP_RST


cdef inline bint is_bursting(const Flow* flow, int64_t now) noexcept nogil:
    return (
        flow.shape.voice[0].loose - flow.look.loose >= BURST_PACKETS
        and age_of(flow, now) - flow.look.time >= SECOND
    )


cdef inline bint talks_on(const Flow* flow, bint had_tail) noexcept nogil:
    # Whether a flow whose row is done still has something to show.
    cdef uint32_t loose = flow.shape.voice[0].loose - flow.look.loose
    cdef uint32_t packets = loose if had_tail else flow.packets - flow.look.packets
    return packets > TAIL_PACKETS or (flow.shape.turns > 0 and not flow.shape.closer)


cdef inline void observe(Flow* flow, int64_t now, bint final, Snapshots into) noexcept nogil:
    cdef bint changed = flow.packets != flow.look.packets
    cdef bint was_holding = flow.look.holding
    cdef bint holding = not final and (is_open_connection(flow) if changed else was_holding)
    cdef bint news = changed or (holding and age_of(flow, now) < TELLING_SILENCE * SECOND)
    if not news and not final:
        return
    into.add(flow, now, final, news, holding - was_holding)
    if final:
        return
    flow.look = Look(
        flow.side[flow.client].lengths.sum,
        flow.shape.voice[0].loose,
        flow.packets,
        age_of(flow, now),
        holding,
    )
