from libc.stdint cimport int64_t, uint8_t, uint32_t

from nidsd.features.flows.queues cimport Link, Queue

cdef enum:
    MAX_STAGES = 16


cdef class Timers:
    cdef readonly list blocks
    cdef Link* links
    cdef int64_t* deadlines
    cdef uint8_t* stages
    cdef Queue queues[MAX_STAGES]
    cdef int64_t delays[MAX_STAGES]
    cdef int64_t first_deadlines[MAX_STAGES]
    cdef int stage_count
    cdef int64_t earliest  # no timer is due before this

    cdef void start(self, uint32_t slot, int stage, int64_t now) noexcept nogil
    cdef void cancel(self, uint32_t slot) noexcept nogil
    cdef uint32_t due(self, int64_t now) noexcept nogil
