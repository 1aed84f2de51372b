from libc.stdint cimport uint32_t, uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.native.primitives cimport Bytes


cdef class Ledger:
    cdef Block block
    cdef list names         # one for each entry
    cdef char* entries
    cdef uint64_t* keys
    cdef uint32_t* index    # 0; or one more than an entry's place, and above that, bits of its hash
    cdef uint64_t mask, seed
    cdef Py_ssize_t count, capacity, entry_size

    cdef uint32_t* slot_of(self, uint64_t key) noexcept
    cdef void point_to(self, Py_ssize_t place) noexcept
    cdef void expect(self, uint64_t key) noexcept
    cdef Py_ssize_t find(self, uint64_t key) noexcept
    cdef Py_ssize_t append(self, uint64_t key) except -1
    cdef int keep(self, Bytes stays) except -1
