from libc.stdint cimport int64_t, uint64_t

from nidsd.daemon.inventory.device cimport Device, Peer
from nidsd.daemon.inventory.server_names cimport Name, ServerNames
from nidsd.features.flows.sightings cimport Sighting


cdef class Peers:
    cdef ServerNames names
    cdef readonly dict by_server
    cdef readonly list unsaved, gone
    cdef readonly Py_ssize_t count
    cdef readonly uint64_t evicted

    cdef Peer of_contact(self, Device device, Sighting* contact, Name name, int end, int64_t now)
    cpdef int touch(self, Peer peer) except -1
