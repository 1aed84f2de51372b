cdef class Block:
    cdef object mapping
    cdef void* start
