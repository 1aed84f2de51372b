from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from nidsd.features.native.memory cimport Block

cdef enum:
    CHUNK = 1024    # bytes
    GROUPS = 256
    LANES = 32      # in a group

cdef struct Chunk:  # number 0 stands for none
    int64_t latest  # the time of the records that begin in it
    int32_t next
    uint16_t first  # where the first of them begins, or CHUNK
    uint16_t used

cdef struct Lane:
    int32_t head, tail, size


cdef class Lanes:
    cdef Block data_block, chunk_block
    cdef uint8_t* data
    cdef Chunk* chunks
    cdef Lane lanes[<int>GROUPS * <int>LANES]
    cdef int32_t sizes[<int>GROUPS]
    cdef int32_t capacity, count, most_of_a_group, level, hand

    cdef void begin(self, int number, int64_t time) noexcept nogil
    cdef void write(self, int number, uint8_t* source, uint32_t size) noexcept nogil
    cdef void read(self, uint32_t place, uint32_t skip, uint8_t* out, uint32_t size) noexcept nogil
    cdef Chunk* open_chunk(self, int number) noexcept nogil
    cdef int largest_group(self, int growing) noexcept nogil
    cdef int32_t take_from(self, int group) noexcept nogil
