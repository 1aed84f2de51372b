from libc.stdint cimport int64_t, uint32_t, uint64_t

from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.packets.batches cimport Host

cdef enum:
    NOBODY = 0          # the share of what is loaded, and of a table that is not shared
    OWN_SHARES = 256    # a multiple of eight
    POOLS = 64
    SHARES = 321        # all of those

ctypedef uint32_t ByShare[<int>SHARES]


cdef class Shares:
    cdef uint64_t seed
    cdef uint32_t tags[<int>OWN_SHARES]
    cdef int64_t heard[<int>OWN_SHARES]
    cdef int64_t next_turns[<int>SHARES]
    cdef readonly dict discards

    cdef uint64_t origin_of(self, uint64_t sender, Host* host) noexcept
    cdef int of_sender(self, Sighting* one) noexcept
    cdef int claim(self, uint64_t origin, int64_t now) noexcept
    cpdef int find(self, uint64_t origin) noexcept
    cpdef bint may_displace(self, int share, int64_t now) except -1


cdef class Eviction:
    cdef list items
    cdef uint64_t[:, ::1] standings
    cdef ByShare held
    cdef uint64_t total

    cdef int add(self, object item, int share, uint32_t size, uint64_t worth) except -1
    cdef list choose(self, uint64_t excess)


cdef uint32_t fair_level(uint32_t* held, uint64_t room) noexcept
