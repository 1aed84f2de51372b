from libc.stdint cimport int64_t, uint32_t

cdef enum:
    MAX_STAGES = 8

cdef struct Timer:
    int64_t deadline
    uint32_t slot       # 0 once it is cancelled

cdef struct Stage:      # its timers are those from `first` up to `end`
    Timer* timers
    int64_t delay
    uint32_t first
    uint32_t end
    uint32_t limit      # of `end`, at which they are packed together again


cdef class Timers:
    cdef list blocks
    cdef uint32_t* places   # by slot: its timer's index, times MAX_STAGES, plus its stage
    cdef Stage stages[MAX_STAGES]
    cdef int64_t first_deadlines[MAX_STAGES]
    cdef int64_t earliest   # no timer is due before this
    cdef int soonest        # the stage that has it

    cdef void start(self, uint32_t slot, int stage, int64_t now) noexcept nogil
    cdef void cancel(self, uint32_t slot) noexcept nogil
    cdef uint32_t take_earliest(self) noexcept nogil
    cdef void pack(self, int stage) noexcept nogil
    cdef void find_earliest(self) noexcept nogil
