from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nidsd.features.packets.batches cimport Address, Tuple

cdef enum:
    MAX_RANGES = 32     # of a side
    MAX_PORTS = 32

cdef enum Match:
    NO_MATCH
    IF_BRIEF            # only if its pair is
    MATCH

cdef struct Record:     # before each frame in the ring
    int64_t time
    uint64_t pair
    uint64_t mac
    Tuple tuple
    uint32_t serial
    uint32_t captured
    uint32_t length
    uint16_t link
    uint8_t is_claim

cdef struct Range:
    Address first, mask
    uint8_t version
    uint8_t match

cdef struct Hit:
    int64_t time
    uint32_t serial
    uint32_t place
    uint32_t size       # in the answer

cdef struct Head:       # as selection.HEAD
    int64_t time
    uint32_t captured, length, link


cdef class Matcher:
    cdef Range ranges[2][<int>MAX_RANGES]
    cdef int counts[2]
    cdef uint16_t ports[<int>MAX_PORTS]
    cdef int port_count, version, protocol
    cdef uint64_t mac

    cdef int match(self, Record* record, uint64_t receiver_mac) noexcept nogil
    cdef int match_from(self, Tuple* ends, int source) noexcept nogil
    cdef int match_side(self, int side, Tuple* ends, int end) noexcept nogil
