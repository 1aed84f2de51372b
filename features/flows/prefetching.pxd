# The table is far larger than the cache, so what its next steps will touch is prefetched. That is
# done for a run of steps at once, and without branches, so that the CPU waits for all together.
from libc.stdint cimport uint32_t, uint64_t

from nidsd.features.flows.exchanges cimport Exchanges
from nidsd.features.flows.rules cimport closes
from nidsd.features.flows.store cimport Entry, FlowStore
from nidsd.features.flows.structs cimport Details, Flow
from nidsd.features.flows.time_wait cimport WAYS, TimeWaitEntry, TimeWaitTable, bucket_of
from nidsd.features.flows.timers cimport Stage, Timers
from nidsd.features.native.primitives cimport choose, prefetch, prefetch_all
from nidsd.features.packets.batches cimport Packet

cdef enum:
    PACKET_RUN = 16
    TIMERS_AHEAD = 3

cdef struct Detailed:   # what is kept beside the flows
    const Exchanges* exchanges
    const Details* details
    uint64_t slots      # that have details


cdef inline void prefetch_details(Detailed detailed, uint32_t slot) noexcept nogil:
    prefetch(detailed.exchanges + slot)
    prefetch_all(detailed.details + choose(slot < detailed.slots, slot, 0), sizeof(Details))


cdef inline void prefetch_entry(FlowStore store, uint64_t hash) noexcept nogil:
    prefetch(store.index + (hash & store.mask))
    prefetch(store.index + (hash & store.mask) + 1)  # which may be in the next cache line


cdef inline void prefetch_time_wait(TimeWaitTable time_wait, uint64_t hash) noexcept nogil:
    prefetch_all(bucket_of(time_wait, hash), WAYS * sizeof(TimeWaitEntry))


cdef inline uint32_t likely_slot(FlowStore store, uint32_t hash) noexcept nogil:
    cdef Entry first = store.index[hash & store.mask]
    cdef Entry second = store.index[hash + 1 & store.mask]
    return choose(first.hash == hash, first.slot, choose(second.hash == hash, second.slot, 0))


cdef inline void prefetch_entries(FlowStore store, const Packet* packets, int count) noexcept nogil:
    cdef int at
    if count >= PACKET_RUN:  # so that the usual loop has no tests
        for at in range(PACKET_RUN):
            prefetch_entry(store, packets[at].hash)


cdef inline void prefetch_flows(
    FlowStore store, TimeWaitTable time_wait, Detailed detailed, const Packet* packets, int count
) noexcept nogil:
    # Of a run of packets, some time after their entries. Slot 0 stands for none.
    cdef uint64_t hashes[<int>PACKET_RUN]  # of those that may begin or end a flow
    cdef uint32_t slot
    cdef int at, found = 0
    for at in range(min(count, PACKET_RUN)):
        slot = likely_slot(store, packets[at].hash)
        prefetch_all(store.flows + slot, sizeof(Flow))
        prefetch_details(detailed, slot)
        hashes[found] = packets[at].hash
        found += (not slot) | closes(packets + at)
    for at in range(found):
        prefetch_time_wait(time_wait, hashes[at])


cdef inline void prefetch_packets(
    FlowStore store,
    TimeWaitTable time_wait,
    Detailed detailed,
    const Packet* packets,
    int count,
    bint is_first,
) noexcept nogil:
    # Before each run: the flows of the next, and the entries of the one after.
    if is_first:
        prefetch_entries(store, packets, count)
        prefetch_entries(store, packets + PACKET_RUN, count - PACKET_RUN)
        prefetch_flows(store, time_wait, detailed, packets, count)
    prefetch_flows(store, time_wait, detailed, packets + PACKET_RUN, count - PACKET_RUN)
    prefetch_entries(store, packets + 2 * PACKET_RUN, count - 2 * PACKET_RUN)


cdef inline void prefetch_timers(
    FlowStore store, TimeWaitTable time_wait, Detailed detailed, Timers timers, int stage, bint may_end
) noexcept nogil:
    # Before each timer of the stage: for those that follow it.
    cdef const Stage* queue = &timers.stages[stage]
    cdef uint32_t slot = queue.timers[min(queue.first + 2 * TIMERS_AHEAD, queue.end - 1)].slot
    prefetch(queue.timers + queue.first + 6 * TIMERS_AHEAD)
    prefetch(store.is_idle + queue.timers[min(queue.first + 3 * TIMERS_AHEAD, queue.end - 1)].slot)
    prefetch(timers.places + slot)
    prefetch_all(store.flows + choose(may_end | (not store.is_idle[slot]), slot, 0), sizeof(Flow))
    if may_end:
        prefetch_details(detailed, slot)
        slot = queue.timers[min(queue.first + TIMERS_AHEAD, queue.end - 1)].slot
        prefetch_end(store, time_wait, slot)


cdef inline void prefetch_end(
    FlowStore store, TimeWaitTable time_wait, uint32_t slot
) noexcept nogil:
    # Some time after the flow's head.
    prefetch_entry(store, store.flows[slot].hash)
    prefetch(store.links + slot)
    prefetch_time_wait(time_wait, store.flows[slot].hash)


cdef inline void prefetch_evictions(
    FlowStore store, TimeWaitTable time_wait, uint32_t slot
) noexcept nogil:
    # Of the flows that follow this one in its pool. Slot 0, which ends the pool, is harmless.
    cdef uint32_t near = store.links[store.links[store.links[slot].after].after].after
    cdef uint32_t far = store.links[store.links[store.links[near].after].after].after
    prefetch_all(store.flows + far, sizeof(Flow))
    prefetch_end(store, time_wait, near)
