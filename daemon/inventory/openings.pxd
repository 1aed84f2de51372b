from libc.stdint cimport uint64_t

from nidsd.daemon.inventory.recent cimport Recent
from nidsd.daemon.inventory.shares cimport Shares
from nidsd.features.flows.sightings cimport Sighting
from nidsd.features.packets.batches cimport Host


cdef class Openings:
    cdef Shares shares
    cdef readonly Recent by_flow

    cdef int take(self, Sighting* one) except -1
    cdef bytes find(self, uint64_t flow, Host* client)
    cdef tuple describe(self, uint64_t flow, Host* client)
