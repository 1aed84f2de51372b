# A small table of what has been seen lately. Each hash has one place, which a later one may take.
from libc.stdint cimport uint16_t, uint64_t

ctypedef uint16_t Tag


cdef inline bint is_new(Tag* table, unsigned int places, uint64_t value) noexcept:
    # It is seen from then on.
    cdef uint64_t mixed = (value ^ value >> 29) * 0x9E37_79B9_7F4A_7C15ULL
    cdef Tag* place = table + (mixed >> 56) % places
    cdef Tag tag = mixed >> 40 | 1, former = place[0]
    place[0] = tag
    return former != tag
