from libc.stdint cimport uint8_t, uint32_t

ctypedef const uint8_t* FrameBytes
# The signature of libpcap's bpf_filter.
ctypedef uint32_t (*Interpreter)(const char*, const uint8_t*, uint32_t, uint32_t) noexcept nogil


cdef class Program:
    cdef readonly bytes code
    cdef Interpreter interpret

    cdef bint accepts(self, FrameBytes data, uint32_t length, uint32_t captured) noexcept
