from libc.stdint cimport int32_t, uint64_t

from nidsd.features.native.primitives cimport Bytes


cdef class Ledger:
    cdef list blocks
    cdef list names         # one for each entry
    cdef char* entries
    cdef uint64_t* keys
    cdef int32_t* index     # one more than an entry's place, or 0
    cdef uint64_t mask, seed
    cdef Py_ssize_t count, capacity, entry_size

    cdef int32_t* slot_of(self, uint64_t key) noexcept
    cdef Py_ssize_t find(self, uint64_t key) noexcept
    cdef Py_ssize_t append(self, uint64_t key) except -1
    cdef int keep(self, Bytes stays) except -1
