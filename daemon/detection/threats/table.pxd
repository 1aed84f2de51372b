from libc.stdint cimport uint8_t, uint16_t, uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.packets.batches cimport Host


cdef class Table:
    cdef readonly str name
    cdef readonly Py_ssize_t count
    cdef uint64_t seed, slots
    cdef Block block
    cdef uint64_t* keys             # 0 in an empty slot
    cdef uint16_t* label_numbers    # of each key
    cdef dict numbers
    cdef list labels
    cdef int kinds                  # a bit for each kind that it has
    cdef uint8_t lengths[2][130]    # of its IPv4 and IPv6 prefixes, the longest first; then 0
    cdef set all_lengths

    cdef int allocate(self, uint64_t slots) except -1
    cdef int add(self, int kind, uint64_t server, int port, str label) except -1
    cdef str find(self, int kind, uint64_t server, int port)
    cdef object match_host(self, Host* host, int port, bint is_bare)
    cpdef object match_name(self, str name, int port)
