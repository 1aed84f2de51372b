from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block

cdef enum:
    CLOSED = 1          # by FIN or RST, rather than by age
    WAS_ESTABLISHED = 2

cdef enum:
    WAYS = 8

cdef struct TimeWaitEntry:
    int64_t until
    uint32_t tag
    uint8_t marks
    uint8_t forward     # the direction of the forward side's packets
    uint8_t client      # and of the client's
    uint8_t strays      # packets seen since


cdef class TimeWaitTable:
    cdef readonly Block block
    cdef TimeWaitEntry* entries
    cdef uint64_t mask
    cdef readonly uint64_t forgotten

    cdef TimeWaitEntry* find(self, uint64_t hash, int64_t now) noexcept nogil
    cdef TimeWaitEntry* add(self, uint64_t hash, int64_t now) noexcept nogil


cdef inline TimeWaitEntry* bucket_of(TimeWaitTable table, uint64_t hash) noexcept nogil:
    return table.entries + (hash & table.mask) * WAYS
