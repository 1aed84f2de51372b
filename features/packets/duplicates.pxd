from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t

from nidsd.features.native.memory cimport Block
from nidsd.features.packets.batches cimport Packet

cdef struct Sighting:
    int64_t time
    uint32_t tag
    uint16_t tap


cdef class Duplicates:
    cdef Block block
    cdef Sighting* sightings
    cdef public bint expected
    cdef readonly uint64_t count
    cdef readonly uint64_t quick_repeats

    cdef bint seen_elsewhere(self, Packet* packet) noexcept nogil
