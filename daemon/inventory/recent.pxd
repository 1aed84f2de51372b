from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t

from nidsd.features.native.memory cimport Block

cdef struct Entry:
    uint64_t key        # its lowest bit is set if it has been used since the last forgetting
    PyObject* value     # NULL in an empty one


cdef class Recent:
    cdef Block block
    cdef Entry* entries
    cdef uint64_t mask, count, used, half

    cdef object get(self, uint64_t key)
    cdef int put(self, uint64_t key, object value) except -1
    cdef int rebuild(self, uint64_t size, bint forgets) except -1
    cdef Entry* place_of(self, uint64_t key) noexcept
