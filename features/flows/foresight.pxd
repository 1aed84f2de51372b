# The table is far larger than the cache, so what its next steps will touch is fetched ahead.
from libc.stdint cimport uint32_t, uint64_t

from nidsd.features.flows.record cimport Flow, head_size, hot_size
from nidsd.features.flows.retired cimport WAYS, Retired, RetiredTuples, bucket_of
from nidsd.features.flows.store cimport Entry, FlowStore
from nidsd.features.native cimport CACHE_LINE, prefetch, prefetch_all

cdef enum:
    NEAR = 8    # packets
    FAR = 16


cdef inline void foresee_entry(FlowStore store, uint64_t hash) noexcept nogil:
    prefetch(store.index + (hash & store.mask))


cdef inline void foresee_flow(FlowStore store, RetiredTuples retired, uint64_t hash) noexcept nogil:
    # Some time after foresee_entry.
    cdef uint32_t at = hash & store.mask
    while store.index[at].slot and store.index[at].hash != <uint32_t>hash:
        at = (at + 1) & store.mask
    cdef Flow* flow = store.flows + store.index[at].slot
    if store.index[at].slot:
        prefetch_all(flow, hot_size(flow) + CACHE_LINE)
    else:
        prefetch_all(bucket_of(retired, hash), WAYS * sizeof(Retired))


cdef inline void foresee_head(FlowStore store, uint32_t slot) noexcept nogil:
    prefetch_all(store.flows + slot, head_size(store.flows + slot) + CACHE_LINE)


cdef inline void foresee_look(FlowStore store, uint32_t slot) noexcept nogil:
    # Some time after foresee_head, as is foresee_end.
    cdef Flow* flow = store.flows + slot
    if flow.packets != flow.look.packets or flow.look.holding:
        prefetch_all(flow, sizeof(Flow) + CACHE_LINE)


cdef inline void foresee_end(FlowStore store, RetiredTuples retired, uint32_t slot) noexcept nogil:
    cdef Flow* flow = store.flows + slot
    foresee_entry(store, flow.hash)
    prefetch(store.links + slot)
    prefetch(&flow.shape.handshake)
    prefetch_all(bucket_of(retired, flow.hash), WAYS * sizeof(Retired))


cdef inline void foresee_evictions(FlowStore store, RetiredTuples retired, uint32_t slot) noexcept nogil:
    # Of the flows that follow this one in its pool. Slot 0, which ends the pool, is harmless.
    cdef uint32_t near = store.links[store.links[store.links[slot].after].after].after
    cdef uint32_t far = store.links[store.links[store.links[near].after].after].after
    foresee_head(store, far)
    foresee_look(store, near)
    foresee_end(store, retired, near)
