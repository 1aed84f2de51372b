from libc.stdint cimport int64_t


cdef class Timers:
    cdef readonly int64_t deadline
    cdef list heap
