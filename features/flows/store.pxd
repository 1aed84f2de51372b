from libc.stdint cimport uint8_t, uint32_t, uint64_t

from nidsd.features.flows.queues cimport Link, Queue
from nidsd.features.flows.structs cimport Flow
from nidsd.features.packets.batches cimport Packet, Tuple, same_address

cdef enum Pool:
    UNCONFIRMED
    CONFIRMED   # the client has sent again after an answer, which a spoofer cannot
    ROWLESS     # its row is done, or it never had one; only the detector reads on
    POOLS

cdef enum:
    LOW_SLOTS = 16384   # are taken before any other. They alone keep details, unless rows are wanted.

cdef struct Entry:
    uint32_t hash
    uint32_t slot


cdef class FlowStore:
    cdef readonly list blocks
    cdef Flow* flows
    cdef Entry* index
    cdef Link* links
    cdef uint8_t* is_idle   # by slot: its timer has nothing to do, so need not fetch the flow
    cdef Queue pools[<int>POOLS]
    cdef uint32_t mask, widest_mask
    cdef uint32_t first_free[2]     # of the low slots, and of the others
    cdef readonly uint64_t serial
    cdef readonly uint32_t capacity, spare, highest_slot

    cdef Flow* add(self, Packet* packet, int pool) noexcept nogil
    cdef void enter(self, uint32_t hash, uint32_t slot) noexcept nogil
    cdef void grow_index(self) noexcept nogil
    cdef void move(self, Flow* flow, int pool) noexcept nogil
    cdef Flow* next_to_evict(self, int pool) noexcept nogil
    cdef void remove(self, Flow* flow) noexcept nogil


cdef inline bint belongs(const Packet* packet, const Flow* flow) noexcept nogil:
    cdef size_t sender = packet.direction ^ flow.direction
    cdef const Tuple* ours = &packet.tuple
    cdef const Tuple* its = &flow.tuple
    return (
        same_address(&ours.address[0], &its.address[sender])
        and same_address(&ours.address[1], &its.address[sender ^ 1])
        and ours.port[0] == its.port[sender]
        and ours.port[1] == its.port[sender ^ 1]
        and ours.protocol == its.protocol
        and ours.version == its.version
    )


cdef inline Flow* find_flow(FlowStore store, const Packet* packet) noexcept nogil:
    cdef uint32_t at = packet.hash & store.mask
    while store.index[at].slot:
        if store.index[at].hash == <uint32_t>packet.hash:
            if belongs(packet, store.flows + store.index[at].slot):
                return store.flows + store.index[at].slot
        at = (at + 1) & store.mask
    return NULL
