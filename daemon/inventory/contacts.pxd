from libc.stdint cimport int64_t

from nidsd.daemon.inventory.device cimport Device
from nidsd.daemon.inventory.devices cimport Devices
from nidsd.daemon.inventory.peers cimport Peers
from nidsd.daemon.inventory.server_names cimport ServerNames
from nidsd.features.flows.sightings cimport Sighting

cdef enum:
    RUN = 8  # sightings that are fetched ahead together


cdef class Contacts:
    cdef Devices devices
    cdef Peers peers
    cdef ServerNames servers
    cdef list listeners

    cdef void orient(self, Sighting* contact) noexcept
    cdef void prefetch(self, Sighting* sightings, Py_ssize_t count) noexcept
    cdef take(self, Sighting* contact, int64_t now)
    cdef add_contact(self, Device device, Sighting* contact, int end, bint is_outside, int64_t now)
    cdef bint seems_reversed(self, Sighting* contact) noexcept
