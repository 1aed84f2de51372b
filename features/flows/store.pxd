from libc.stdint cimport uint32_t, uint64_t

from nidsd.features.flows.queues cimport Link, Queue
from nidsd.features.flows.record cimport Flow
from nidsd.features.packets.batches cimport Packet

cdef struct Entry:
    uint32_t hash
    uint32_t slot


cdef class FlowStore:
    cdef list blocks
    cdef Flow* flows
    cdef Entry* index
    cdef Link* links
    cdef Queue unconfirmed, confirmed
    cdef uint32_t mask, first_free, highest_slot
    cdef uint64_t serial
    cdef readonly uint32_t capacity, count

    cdef Flow* find(self, Packet* packet) noexcept nogil
    cdef Flow* add(self, Packet* packet) noexcept nogil
    cdef void confirm(self, Flow* flow) noexcept nogil
    cdef Flow* least_valuable(self) noexcept nogil
    cdef void remove(self, Flow* flow) noexcept nogil
