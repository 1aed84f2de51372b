from libc.stdint cimport uint64_t

from nidsd.features.packets.batches cimport Address

cdef extern from "<arpa/inet.h>" nogil:
    enum: AF_INET6
    const char* inet_ntop(int family, const void* address, char* text, unsigned size)

cdef enum:
    MAX_ADDRESS_TEXT = 46

cdef char* put_whole(char* out, uint64_t value) noexcept nogil
cdef char* put_number(char* out, double value, int decimals) noexcept nogil
cdef char* put_address(char* out, int version, Address* address) noexcept nogil
