from libc.stdint cimport int64_t, uint64_t

from nidsd.features.names.notes cimport Note
from nidsd.features.packets cimport wire
from nidsd.features.packets.cursor cimport Cursor

cdef int read_echo(Cursor cursor, Note* note) noexcept nogil
cdef void take_bytes(Cursor cursor, Note* note) noexcept nogil
cdef uint64_t hash_bytes(Cursor cursor, int64_t size, uint64_t hashed) noexcept nogil


cdef inline bint is_echo_request(int protocol, int icmp_type) noexcept nogil:
    return icmp_type == 8 if protocol == wire.IP_ICMP else protocol == wire.IP_ICMPV6 and icmp_type == 128


cdef inline bint is_echo(int protocol, int icmp_type) noexcept nogil:
    if protocol == wire.IP_ICMP:
        return icmp_type in (0, 8)
    return protocol == wire.IP_ICMPV6 and icmp_type in (128, 129)
