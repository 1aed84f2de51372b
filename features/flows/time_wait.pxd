from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block

cdef enum:
    CLOSED = 1          # by FIN or RST, rather than by age
    WAS_ESTABLISHED = 2
    FORWARD = 4         # the direction of the forward side's packets is 1
    CLIENT = 8          # and that of the client's

cdef enum:
    WAYS = 8
    FIRST_BUCKETS = 512

cdef struct TimeWaitEntry:
    int64_t until
    uint32_t tag
    uint16_t place      # the bits of the hash that choose its bucket as the table grows
    uint8_t marks
    uint8_t strays      # packets seen since


cdef class TimeWaitTable:
    cdef readonly Block block
    cdef TimeWaitEntry* entries
    cdef uint64_t mask, widest_mask
    cdef readonly uint64_t forgotten

    cdef TimeWaitEntry* find(self, uint64_t hash, int64_t now) noexcept nogil
    cdef TimeWaitEntry* add(self, uint64_t hash, int64_t now) noexcept nogil
    cdef void grow(self) noexcept nogil


cdef inline TimeWaitEntry* bucket_of(TimeWaitTable table, uint64_t hash) noexcept nogil:
    return table.entries + (hash & table.mask) * WAYS


cdef inline bint client_direction(const TimeWaitEntry* entry) noexcept nogil:
    return entry.marks & CLIENT != 0
