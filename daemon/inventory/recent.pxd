from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.native.primitives cimport prefetch, prefetch_all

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


cdef inline void prefetch_entry(Recent table, uint64_t key) noexcept:
    prefetch(table.entries + (key >> 1 & table.mask))


cdef inline void prefetch_value(Recent table, uint64_t key, int size) noexcept:
    # Some time after prefetch_entry. It is no use of the entry.
    cdef PyObject* value = table.place_of(key).value
    if value:
        prefetch_all(value, size)
