# The table is far larger than the cache, so what its next steps will touch is fetched ahead. That is
# done for a run of steps at once, and without branches, so that the CPU waits for all together.
from libc.stdint cimport uint32_t, uint64_t

from nidsd.features.flows.rules cimport closes
from nidsd.features.flows.store cimport Entry, FlowStore
from nidsd.features.flows.structs cimport Details, Flow
from nidsd.features.flows.time_wait cimport WAYS, TimeWaitEntry, TimeWaitTable, bucket_of
from nidsd.features.flows.timers cimport Stage, Timer, Timers
from nidsd.features.native.primitives cimport choose, prefetch, prefetch_all
from nidsd.features.packets.batches cimport Packet

cdef enum:
    PACKET_RUN = 32
    TIMER_RUN = 8


cdef inline void prefetch_entry(FlowStore store, uint64_t hash) noexcept nogil:
    prefetch(store.index + (hash & store.mask))


cdef inline void prefetch_time_wait(TimeWaitTable time_wait, uint64_t hash) noexcept nogil:
    prefetch_all(bucket_of(time_wait, hash), WAYS * sizeof(TimeWaitEntry))


cdef inline uint32_t likely_slot(FlowStore store, uint32_t hash) noexcept nogil:
    cdef Entry first = store.index[hash & store.mask]
    cdef Entry second = store.index[hash + 1 & store.mask]
    return choose(first.hash == hash, first.slot, choose(second.hash == hash, second.slot, 0))


cdef inline void prefetch_packets(
    FlowStore store,
    TimeWaitTable time_wait,
    Timers timers,
    const Details* details,
    const Packet* packets,
    int count,
) noexcept nogil:
    # The flows of the next run, and the entries of the run after. Slot 0 and hash 0 stand for none.
    cdef uint32_t slot
    cdef int at
    for at in range(PACKET_RUN, min(2 * PACKET_RUN, count)):
        slot = likely_slot(store, packets[at].hash)
        prefetch_all(store.flows + slot, sizeof(Flow))
        if details:
            prefetch_all(details + slot, sizeof(Details))
        prefetch_time_wait(time_wait, choose((not slot) | closes(packets + at), packets[at].hash, 0))
        slot = choose(closes(packets + at), slot, 0)
        prefetch(store.links + slot)
        prefetch(timers.places + slot)
    for at in range(2 * PACKET_RUN, min(3 * PACKET_RUN, count)):
        prefetch_entry(store, packets[at].hash)


cdef inline void prefetch_timers(
    FlowStore store, TimeWaitTable time_wait, Timers timers, int stage, bint may_end
) noexcept nogil:
    cdef Stage* queue = &timers.stages[stage]
    # Cancelled timers are skipped, so `first` may be past `next_run`.
    cdef uint32_t near = queue.first + TIMER_RUN, far = near + TIMER_RUN, at, slot
    cdef uint32_t skipped = min(queue.first - queue.next_run, <uint32_t>TIMER_RUN)
    queue.next_run = near
    prefetch_all(queue.timers + far + TIMER_RUN, 4 * TIMER_RUN * sizeof(Timer))
    for at in range(far - skipped, min(far + TIMER_RUN, queue.end)):
        slot = queue.timers[at].slot
        prefetch(timers.places + slot)
        prefetch_all(store.flows + choose(may_end | (not store.is_idle[slot]), slot, 0), sizeof(Flow))
    for at in range(near - skipped, min(far, queue.end) if may_end else 0):
        prefetch_end(store, time_wait, queue.timers[at].slot)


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
