cdef class Block:
    cdef object mapping
    cdef void* start
    cdef bint is_loaded
