from cpython.ref cimport PyObject
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from nidsd.daemon.inventory.shares cimport ByShare
from nidsd.features.native.memory cimport Block
from nidsd.features.native.primitives cimport prefetch

cdef struct Entry:
    uint64_t key
    PyObject* value     # NULL in an empty one
    uint32_t used       # its share's clock, when it was last used
    uint16_t share
    uint16_t size       # in bytes, with its value


cdef class Recent:
    cdef Block block
    cdef Entry* entries
    cdef uint64_t mask, count, size, room
    cdef readonly uint64_t forgotten
    cdef int share              # of the entry that `get` has found last
    cdef ByShare held, clocks   # a share's clock counts the bytes that it has used

    cdef object get(self, uint64_t key)
    cdef int put(self, uint64_t key, object value) except -1
    cdef int put_for(self, int share, uint64_t key, object value, int size) except -1
    cdef void use(self, Entry* entry) noexcept
    cdef void forget(self) noexcept
    cdef int grow(self) except -1
    cdef Entry* place_of(self, uint64_t key) noexcept


cdef inline void expect(Recent table, uint64_t key) noexcept:
    # That key will soon be looked for.
    prefetch(table.entries + (key & table.mask))
    prefetch(table.entries + (key & table.mask) + 2)
