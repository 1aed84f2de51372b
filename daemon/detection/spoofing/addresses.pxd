from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.inventory.recent cimport Recent
from nidsd.daemon.inventory.stations cimport Stations
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.packets.batches cimport Host


cdef class Addresses:
    cdef Stations stations
    cdef Recent claims, speakers, messages
    cdef uint64_t link          # of the message in hand: a hash of its interface and VLAN
    cdef uint64_t first_link
    cdef bint has_several_links
    cdef int share              # of its sender
    cdef int64_t now
    cdef uint64_t restored      # the MAC to which the latest verdict gave its address back, or 0

    cdef begin(self, Sighting* one)
    cdef object take(self, Sighting* one)
    cdef note_use(self, Host* host, uint64_t mac)
    cdef object own_address(self, uint64_t mac, int version)
    cdef bint is_anothers(self, Host* host, uint64_t mac) except -1
