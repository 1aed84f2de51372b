from libc.stdint cimport int64_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.native.primitives cimport scramble
from nidsd.features.packets.batches cimport Outer, Packet, Tuple, hash_address

cdef enum:
    MAX_NESTED = 4  # first fragments, one inside the other

ctypedef uint64_t Keys[<int>MAX_NESTED]

cdef struct Datagram:
    uint64_t key
    int64_t until
    Tuple tuple
    Outer outer


cdef class Fragments:
    cdef Block block
    cdef Datagram* datagrams

    cdef void remember(self, uint64_t key, Packet* first) noexcept nogil
    cdef void restore(self, uint64_t key, Packet* later) noexcept nogil


cdef inline uint64_t key_of(uint64_t seed, const Tuple* ends, uint64_t identifier) noexcept nogil:
    seed = hash_address(hash_address(seed, &ends.address[0]), &ends.address[1])
    return scramble(seed ^ (identifier << 8 | ends.protocol))
