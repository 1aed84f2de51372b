# First-in, first-out queues of slots, from which any slot can leave at once. Slot 0 means none.
from libc.stdint cimport uint32_t

cdef struct Link:
    uint32_t before
    uint32_t after

cdef struct Queue:
    uint32_t first
    uint32_t last
    uint32_t length


cdef inline void join(Queue* queue, Link* links, uint32_t slot) noexcept nogil:
    links[slot].before = queue.last
    links[slot].after = 0
    if queue.last:
        links[queue.last].after = slot
    else:
        queue.first = slot
    queue.last = slot
    queue.length += 1


cdef inline void leave(Queue* queue, Link* links, uint32_t slot) noexcept nogil:
    cdef Link link = links[slot]
    if link.before:
        links[link.before].after = link.after
    else:
        queue.first = link.after
    if link.after:
        links[link.after].before = link.before
    else:
        queue.last = link.before
    queue.length -= 1
