from libc.stdint cimport int64_t

from nidsd.daemon.inventory.device cimport Device
from nidsd.daemon.inventory.devices cimport Devices
from nidsd.daemon.inventory.history cimport History
from nidsd.daemon.inventory.peers cimport Peers
from nidsd.daemon.inventory.server_names cimport ServerNames
from nidsd.features.flows.sightings cimport Sighting


cdef class Contacts:
    cdef Devices devices
    cdef Peers peers
    cdef ServerNames servers
    cdef History history    # None unless it is kept
    cdef list listeners, triggers, on_new_peer

    cdef take(self, Sighting* contact, int64_t now)
    cdef take_ending(self, Sighting* one)
    cdef add_contact(self, Device device, Sighting* contact, int end, bint is_outside, int64_t now)
    cdef bint seems_reversed(self, Sighting* contact) noexcept
