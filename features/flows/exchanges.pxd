# The latest turns of a connection, and the HTTP statuses of its answers. They are kept beside the
# flow, and are touched only when the speaker changes.
from libc.stdint cimport uint16_t, uint32_t

from nidsd.features.flows.structs cimport Conversation, Flow
from nidsd.features.packets.batches cimport STATUSES, Packet
from nidsd.features.packets.wire cimport IP_TCP

cdef enum:
    KEPT_TURNS = 24
    KERBEROS_PORT = 88

cdef struct Exchanges:                  # one cache line
    uint16_t sizes[<int>KEPT_TURNS]     # a ring of the turns that have ended, each at most 65,535
    uint16_t statuses[<int>STATUSES]    # answers since the last observation, by their Status
    uint16_t padding[2]


cdef inline bint keeps_exchanges(const Flow* flow) noexcept nogil:
    # Kerberos is the one service on UDP at which passwords are commonly guessed.
    return flow.conversation.turns > 1 and (
        flow.tuple.protocol == IP_TCP or flow.tuple.port[1 - flow.client] == KERBEROS_PORT
    )


cdef inline void begin_turn(Exchanges* exchanges, const Flow* flow, const Packet* packet) noexcept nogil:
    # Call it when the packet has begun a turn after the first.
    cdef const Conversation* talk = &flow.conversation
    exchanges.sizes[(talk.turns - 1) % KEPT_TURNS] = min(talk.peer[1 - talk.speaker].last_turn, 0xFFFF)
    cdef int status = packet.status
    if talk.speaker and exchanges.statuses[status] < 0xFFFF:
        exchanges.statuses[status] += 1


cdef inline int size_of_turn(const Exchanges* exchanges, const Conversation* talk, uint32_t turn) noexcept nogil:
    # Turns count from 1. It must be the present turn, or one of those that are kept.
    if turn == talk.turns:
        return min(talk.turn_bytes, 0xFFFF)
    return exchanges.sizes[turn % KEPT_TURNS] if turn else 0
