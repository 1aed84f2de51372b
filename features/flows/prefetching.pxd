# The table is far larger than the cache, so what its next steps will touch is fetched ahead.
# A flow starts on a cache line.
from libc.stdint cimport uint32_t, uint64_t

from nidsd.features.flows.store cimport Entry, FlowStore
from nidsd.features.flows.structs cimport Flow, head_size, hot_size, lean_size
from nidsd.features.flows.time_wait cimport WAYS, TimeWaitEntry, TimeWaitTable, bucket_of
from nidsd.features.native.primitives cimport prefetch, prefetch_all

cdef enum:
    NEAR = 8    # packets
    FAR = 16


cdef inline void prefetch_entry(FlowStore store, uint64_t hash) noexcept nogil:
    prefetch(store.index + (hash & store.mask))


cdef inline void prefetch_flow(
    FlowStore store, TimeWaitTable time_wait, uint64_t hash, bint with_details
) noexcept nogil:
    # Some time after prefetch_entry.
    cdef uint32_t at = hash & store.mask
    while store.index[at].slot and store.index[at].hash != <uint32_t>hash:
        at = (at + 1) & store.mask
    cdef Flow* flow = store.flows + store.index[at].slot
    if not store.index[at].slot:
        prefetch_all(bucket_of(time_wait, hash), WAYS * sizeof(TimeWaitEntry))
    elif with_details:
        prefetch_all(flow, hot_size(flow))
    else:
        prefetch_all(flow, lean_size(flow))
        prefetch(&flow.side[1].lengths)
        prefetch(&flow.side[1].spoke)


cdef inline void prefetch_head(FlowStore store, uint32_t slot) noexcept nogil:
    prefetch_all(store.flows + slot, head_size(store.flows + slot))


cdef inline void prefetch_observed(FlowStore store, uint32_t slot) noexcept nogil:
    # Some time after prefetch_head, as is prefetch_end.
    cdef Flow* flow = store.flows + slot
    if flow.packets != flow.observed.packets or flow.observed.holding:
        prefetch_all(flow, sizeof(Flow))
    else:
        prefetch(&flow.conversation)
        prefetch(&flow.conversation.peer[1])


cdef inline void prefetch_end(
    FlowStore store, TimeWaitTable time_wait, uint32_t slot
) noexcept nogil:
    cdef Flow* flow = store.flows + slot
    prefetch_entry(store, flow.hash)
    prefetch(store.links + slot)
    prefetch(&flow.conversation.handshake)
    prefetch_all(bucket_of(time_wait, flow.hash), WAYS * sizeof(TimeWaitEntry))


cdef inline void prefetch_evictions(
    FlowStore store, TimeWaitTable time_wait, uint32_t slot
) noexcept nogil:
    # Of the flows that follow this one in its pool. Slot 0, which ends the pool, is harmless.
    cdef uint32_t near = store.links[store.links[store.links[slot].after].after].after
    cdef uint32_t far = store.links[store.links[store.links[near].after].after].after
    prefetch_head(store, far)
    prefetch_observed(store, near)
    prefetch_end(store, time_wait, near)
