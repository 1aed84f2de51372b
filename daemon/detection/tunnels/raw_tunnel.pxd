from libc.stdint cimport int64_t, uint8_t, uint64_t

from nidsd.daemon.detection.tunnels.seen cimport Tag
from nidsd.daemon.inventory.lookups cimport Payload
from nidsd.features.flows.sightings cimport Sighting


cdef class Pair:
    cdef Sighting example               # the client's, unless only the server has been heard
    cdef bint has_client, is_due
    cdef int share
    cdef int64_t start, last
    cdef uint64_t packets[2]            # that were new
    cdef uint64_t size                  # of those
    cdef uint64_t copies                # the server's packets that were not new
    cdef uint64_t uneven, uneven_size   # the pings of bursts whose replies had other sizes
    cdef tuple reply_sizes              # a server that cuts its replies short gives only one
    cdef Tag contents[64]
    cdef uint8_t sizes[256]             # a bit for each that has been seen
    cdef int last_size[2]
    cdef bint is_growing[2]

    cdef bint is_news(self, Payload payload, int end) noexcept
